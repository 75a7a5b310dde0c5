const forget = () => {};

/** Returns a function that starts each piece of work once the one before has ended, however that ended. */
export function oneAtATime() {
  let last = Promise.resolve();
  return <Result>(work: () => Result | Promise<Result>): Promise<Result> => {
    const turn = last.then(work);
    // The chain must not keep the result in memory, since it may be large or be an opened vault.
    last = turn.then(forget, forget);
    return turn;
  };
}

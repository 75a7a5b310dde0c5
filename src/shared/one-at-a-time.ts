const forget = () => {};

/** Gives a function that starts each piece of work once the one before has ended, however that ended. */
export function oneAtATime() {
  let last = Promise.resolve();
  return <Result>(work: () => Promise<Result>): Promise<Result> => {
    const turn = last.then(work);
    // It must not hold on to the result, which may be large, or an opened vault.
    last = turn.then(forget, forget);
    return turn;
  };
}

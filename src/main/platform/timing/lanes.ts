/** A lock for each key, granted in the order of the requests. Callers must limit how many can wait. */
export function createLanes() {
  const lastIn = new Map<string, Promise<void>>();

  /** Resolves to the function that releases the lock. */
  return async function enter(lane: string): Promise<() => void> {
    const ahead = lastIn.get(lane);
    const { promise, resolve } = Promise.withResolvers<void>();
    lastIn.set(lane, promise);
    await ahead;
    return () => {
      if (lastIn.get(lane) === promise) lastIn.delete(lane);
      resolve();
    };
  };
}

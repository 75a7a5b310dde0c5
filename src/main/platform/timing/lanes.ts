/** Lets one caller at a time into each lane, in the order that they came. Callers bound how many can wait. */
export function createLanes() {
  const lastIn = new Map<string, Promise<void>>();

  /** Resolves to the function that leaves the lane. */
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

/** A lock for each key, granted in the order of the requests. Callers must limit how many can wait. */
export function createKeyedLock() {
  const lastFor = new Map<string, Promise<void>>();

  /** Resolves to the function that releases the lock. */
  return async function acquire(key: string): Promise<() => void> {
    const ahead = lastFor.get(key);
    const { promise, resolve } = Promise.withResolvers<void>();
    lastFor.set(key, promise);
    await ahead;
    return () => {
      if (lastFor.get(key) === promise) lastFor.delete(key);
      resolve();
    };
  };
}

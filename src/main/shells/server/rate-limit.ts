/** This only stops a runaway client. It is far above what one machine's agents can send. */
export const REQUESTS_PER_SECOND = 50_000;

/**
 * Counts each caller's requests in the current second. Only authenticated callers are counted, so the map stays
 * small.
 */
export function createRateLimit(
  perSecond: number,
  now: () => number = Date.now,
): (caller: string) => boolean {
  const counts = new Map<string, number>();
  let second = 0;

  return (caller) => {
    const current = Math.floor(now() / 1000);
    if (current !== second) counts.clear();
    second = current;
    const count = (counts.get(caller) ?? 0) + 1;
    counts.set(caller, count);
    return count <= perSecond;
  };
}

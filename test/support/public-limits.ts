// The rate limits of Solana's public endpoints, which every stand-in for a public network enforces.
import { systemClock } from '../../src/main/platform/timing/clock.ts';

const WINDOW_MS = 10_000;
const MOST_IN_ALL = 100;
const mostFor = (method: string) =>
  ['getTransaction', 'getSignaturesForAddress'].includes(method) ? 10 : 40;

export const TOO_MANY_REQUESTS = { status: 429, headers: { 'retry-after': '10' } } as const;

let skippedMs = 0;

/** A `sleep` that takes no real time. The stand-ins count it as time passed, so a test can wait out their limits. */
export const skipWait = async (ms: number) => void (skippedMs += ms);

/** Gives a function that counts a call, or says that it is one too many. */
export function createPublicLimits(now = () => systemClock.now() + skippedMs) {
  let recent: { method: string; at: number }[] = [];
  return (method: string): boolean => {
    recent = recent.filter(({ at }) => Math.abs(now() - at) < WINDOW_MS);
    const ofMethod = recent.filter((call) => call.method === method);
    if (recent.length >= MOST_IN_ALL || ofMethod.length >= mostFor(method)) return false;
    recent.push({ method, at: now() });
    return true;
  };
}

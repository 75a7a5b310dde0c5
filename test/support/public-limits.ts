// The rate limits of public endpoints, which every stand-in for a public network enforces.
import { systemClock } from '../../src/main/platform/timing/clock.ts';

const SOLANA_LIMITS = {
  windowMs: 10_000,
  inAll: 100,
  ofMethod: (method: string): number =>
    ['getTransaction', 'getSignaturesForAddress'].includes(method) ? 10 : 40,
};

export const TOO_MANY_REQUESTS = { status: 429, headers: { 'retry-after': '10' } } as const;

let skippedMs = 0;

/** A `sleep` that takes no real time. The stand-ins count it as time passed, so a test can wait out their limits. */
export const skipWait = async (ms: number) => void (skippedMs += ms);

/** Gives a function that counts a call, or says that it is one too many. */
export function createPublicLimits(now = () => systemClock.now() + skippedMs, limits = SOLANA_LIMITS) {
  let recent: { method: string; at: number }[] = [];
  return (method: string): boolean => {
    recent = recent.filter(({ at }) => Math.abs(now() - at) < limits.windowMs);
    const ofMethod = recent.filter((call) => call.method === method);
    if (recent.length >= limits.inAll || ofMethod.length >= limits.ofMethod(method)) return false;
    recent.push({ method, at: now() });
    return true;
  };
}

import { once } from 'node:events';

/** Returns undefined once the time is up. The work goes on. */
export function waitAtMost<Result>(limitMs: number, work: Result): Promise<Awaited<Result> | undefined> {
  const limit = Promise.withResolvers<undefined>();
  const timer = setTimeout(() => limit.resolve(undefined), limitMs);
  return Promise.race([work, limit.promise]).finally(() => clearTimeout(timer));
}

export async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort');
}

/** Stops waiting when the signal says so, whether or not the work listens to it. */
export async function unlessAborted<Result>(
  signal: AbortSignal,
  work: () => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const aborted = Promise.withResolvers<never>();
  const giveUp = () => aborted.reject(signal.reason);
  signal.addEventListener('abort', giveUp);
  try {
    return await Promise.race([work(), aborted.promise]);
  } finally {
    signal.removeEventListener('abort', giveUp);
  }
}

/** As `AbortSignal.timeout`, with a way to allow more time. */
export function timeLimit(limitMs: number) {
  const limit = new AbortController();
  let extraMs = 0;
  function onTime(): void {
    if (extraMs === 0) return limit.abort(new DOMException('The time is up.', 'TimeoutError'));
    setTimeout(onTime, extraMs).unref();
    extraMs = 0;
  }
  setTimeout(onTime, limitMs).unref();
  return { signal: limit.signal, extend: (ms: number) => void (extraMs += ms) };
}

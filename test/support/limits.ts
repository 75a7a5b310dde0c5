// Each limit that the docs state works at its edge, and one past it is refused with the cause.
// SLOW_LIMITS=1 adds those that take seconds to reach.
import { describe, expect, onTestFinished, test, vi } from 'vitest';

/** The last is the limit's own figure, unless given. */
export type Row<Parts> = [
  name: string,
  most: number,
  attempt: (count: number, parts: Parts) => unknown,
  cause?: RegExp,
];

export const KIB = 1024;
export const x = (length: number) => 'x'.repeat(length);
export const list = <Item>(length: number, item: (index: number) => Item) =>
  Array.from({ length }, (_, index) => item(index));
export const nested = (levels: number): any => (levels === 0 ? 1 : { a: nested(levels - 1) });
/** What `make` gives, with its text as long as brings its JSON to this length. */
export const sized = <Value>(length: number, make: (text: string) => Value) =>
  make(x(length - JSON.stringify(make('')).length));

export function refuse(message: string): never {
  throw new Error(message);
}
export const dataOf = (reply) => (reply.ok ? reply.data : refuse(`${reply.code}: ${reply.message}`));

/** A row passes if `most` works, and one more is refused with the cause. */
export function tryEach<Parts>(
  title: string,
  open: () => Parts | Promise<Parts>,
  rows: Row<Parts>[],
  slow: Row<Parts>[] = [],
) {
  describe.skipIf(rows.length === 0 && !process.env.SLOW_LIMITS)(title, () => {
    for (const [name, most, attempt, cause] of [
      ...rows,
      ...(process.env.SLOW_LIMITS || rows.length === 0 ? slow : []),
    ]) {
      test(`${name}: ${most}`, { timeout: process.env.SLOW_LIMITS ? 600_000 : undefined }, async () => {
        const parts = await open();
        await attempt(most, parts);
        await expect(async () => attempt(most + 1, parts)).rejects.toThrow(
          cause ?? new RegExp(`\\b${most}\\b`),
        );
      });
    }
  });
}

/** Gives what adds things until there are so many. */
export function counter() {
  let made = 0;
  return async (count: number, add: (index: number, many: number) => unknown, step = 1) => {
    for (let many; (many = Math.min(step, count - made)) > 0; made += many) await add(made, many);
  };
}

/** For a limit past which something is dropped, cut or left waiting, rather than refused. */
export const LEFT_OUT = /^It was left out$/;
export const kept = (found: unknown) => found || refuse('It was left out');

/** `AbortSignal.timeout` too, which the runner leaves alone. */
export function fakeTimers(): () => void {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const timeouts = vi.spyOn(AbortSignal, 'timeout').mockImplementation((ms) => {
    const timer = new AbortController();
    setTimeout(() => timer.abort(new DOMException('Timed out', 'TimeoutError')), ms);
    return timer.signal;
  });
  function restore(): void {
    vi.useRealTimers();
    timeouts.mockRestore();
  }
  onTestFinished(restore);
  return restore;
}

/** Makes a call whose server awaits `delay`, which ends a millisecond short of so many seconds on fake timers. */
export async function answeredIn<Result>(
  seconds: number,
  call: (delay: () => Promise<void>) => Promise<Result>,
): Promise<Result> {
  const restore = fakeTimers();
  const [asked, due] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const result = call(() => (asked.resolve(), due.promise));
  await Promise.race([asked.promise, result.then(() => refuse('The server was never asked'))]);
  await vi.advanceTimersByTimeAsync(seconds * 1000 - 1);
  restore();
  due.resolve();
  return result;
}

/** A clock that moves only when it is told to. */
export function stillClock() {
  let time = Date.now();
  return { now: () => time, skip: (ms: number) => void (time += ms) };
}

import { messageOf } from '../../../shared/errors.ts';
import { withoutRepeats } from '../without-repeats.ts';
import { waitAtMost } from './waiting.ts';

const WAKE_DELAY_MS = 250;
const AFTER_FAILURE_MS = 30_000;
const CLOSE_WAIT_MS = 2_000;

export interface Repeater {
  /** Runs it soon, or once more if it is running now. */
  wake(): void;
  close(): Promise<void>;
}

/** Runs `work` after `firstPauseMs` and then again after the pause that it gives, never twice at once. A failure is logged once. */
export function repeat(
  name: string,
  work: () => Promise<number>,
  log: (message: string) => void,
  firstPauseMs = 0,
): Repeater {
  let timer: NodeJS.Timeout | undefined;
  let running: Promise<void> | null = null;
  let woken = false;
  let closed = false;
  const logOnce = withoutRepeats(log);

  function schedule(pauseMs: number): void {
    clearTimeout(timer);
    if (!closed) timer = setTimeout(() => void (running = run()), pauseMs).unref();
  }

  async function run(): Promise<void> {
    woken = false;
    let pauseMs = AFTER_FAILURE_MS;
    try {
      pauseMs = await work();
      logOnce.forget();
    } catch (error) {
      if (!closed) logOnce(`${name} failed, and will be tried again: ${messageOf(error)}`);
    }
    running = null;
    schedule(woken ? WAKE_DELAY_MS : pauseMs);
  }

  schedule(firstPauseMs);
  return {
    wake() {
      if (!woken && !running) schedule(WAKE_DELAY_MS);
      woken = true;
    },
    async close() {
      closed = true;
      clearTimeout(timer);
      // A slow node must not hold up quitting. Whatever is cut short is done again at the next start.
      await waitAtMost(CLOSE_WAIT_MS, running);
    },
  };
}

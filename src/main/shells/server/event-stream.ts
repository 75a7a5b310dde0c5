// Server-sent event streams. They share one loop, which waits for a change and keeps the connection alive.
import { setTimeout as sleep } from 'node:timers/promises';
import type { SSEStreamingApi } from 'hono/streaming';
import type { Governor } from '../../governor.ts';
import { viewEvent } from '../../core/ledger/event-view.ts';
import type { Slot } from '../../platform/operations/operation.ts';

const PAGE = 500;
/** Proxies close a stream that has been silent for about a minute. */
const KEEP_ALIVE_MS = 15_000;
const CHANGE_INTERVAL_MS = 250;

export interface EventStream {
  stream: SSEStreamingApi;
  slot?: Slot;
  /** Checked before each write, so that a revoked token receives nothing more. */
  isStillAllowed: () => Promise<boolean>;
  closing: AbortSignal;
}

/** Calls `write` at the start and after each change, until the client leaves or the server closes. */
export async function writeOnChange(
  { stream, slot, isStillAllowed, closing }: EventStream,
  subscribe: (onChange: () => void) => () => void,
  write: (cause: 'start' | 'change' | 'idle') => Promise<unknown>,
): Promise<void> {
  // Each commit wakes every stream, so waking one must cost next to nothing.
  let woken = Promise.withResolvers<void>();
  let hasChanged = false;
  let aliveAt = performance.now();
  function wake(): void {
    hasChanged = true;
    woken.resolve();
  }
  const keepAlive = setInterval(() => woken.resolve(), KEEP_ALIVE_MS);
  const isOpen = () => !stream.aborted && !closing.aborted;
  const unsubscribe = subscribe(wake);
  stream.onAbort(wake);
  closing.addEventListener('abort', wake);

  try {
    await write('start');
    while (isOpen()) {
      await woken.promise;
      await slot?.pause();
      const isIdle = !hasChanged;
      [woken, hasChanged] = [Promise.withResolvers(), false];
      if (!isOpen() || !(await isStillAllowed())) return;
      if (performance.now() - aliveAt > KEEP_ALIVE_MS / 2) {
        aliveAt = performance.now();
        await stream.write(': alive\n\n');
      }
      await write(isIdle ? 'idle' : 'change');
    }
  } finally {
    unsubscribe();
    clearInterval(keepAlive);
    closing.removeEventListener('abort', wake);
  }
}

/**
 * Reads the journal only as fast as the client receives it, so a slow client misses nothing and costs no memory.
 * `agentId` is null for the operator, who sees every entry.
 */
export function streamEvents(
  events: EventStream,
  journal: Governor['journal'],
  after: number,
  agentId: string | null,
): Promise<void> {
  let wake: () => void;
  return writeOnChange(
    events,
    (onChange) => journal.subscribe((wake = onChange)),
    async (cause) => {
      if (cause === 'start') await events.stream.write(': connected\n\n');
      const page = await journal.entries({ after, limit: PAGE });
      after = page.at(-1)?.seq ?? after;
      // JSON holds no line break, so no text in an entry can start an event of its own.
      const messages = page
        .filter((entry) => agentId === null || entry.agent_id === agentId)
        .map((entry) => `id: ${entry.seq}\ndata: ${JSON.stringify(viewEvent(entry))}\n\n`);
      const text = messages.join('');
      // A client that does not read leaves its largest page in memory.
      events.slot?.holdPeak(2 * text.length);
      if (text) await events.stream.write(text);
      // The next page waits a turn, so that a long history does not hold up other requests.
      if (page.length === PAGE) setImmediate(wake);
    },
  );
}

/** Tells a remote control room to refresh. The journal is not enough, because windows also show other state. */
export const streamChanges = (events: EventStream, governor: Governor) =>
  writeOnChange(
    events,
    (onChange) => governor.onChange((side) => side === 'buyer' && onChange()),
    async (cause) => {
      if (cause === 'idle') return;
      await events.stream.write('data: changed\n\n');
      await sleep(CHANGE_INTERVAL_MS);
    },
  );

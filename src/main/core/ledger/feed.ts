import type { Ledger } from './ledger.ts';
import type { Range } from './store.ts';

const OTHER_PROCESSES_MS = 500;

/** Replaces the last entry's number while the ledger cannot be read, so that listeners hear of the failure and of its end. */
const UNREADABLE = -1;

export type Feed = ReturnType<typeof createFeed>;

/** Says when the journal has grown. This process's commits are heard at once; another's are looked for. */
export function createFeed(ledger: Ledger) {
  const listeners = new Set<() => void>();
  let seen = 0;
  let timer: NodeJS.Timeout | undefined;

  function announce(seq: number): void {
    if (seq === seen) return;
    seen = seq;
    for (const listener of listeners) listener();
  }
  ledger.onCommit((entries) => announce(entries.at(-1)?.seq ?? seen));

  const look = () =>
    void ledger.head().then(
      ({ seq }) => announce(seq),
      () => announce(UNREADABLE),
    );

  return {
    entries: (range: Range) => ledger.lists.entries({}, range),
    subscribe(listener: () => void): () => void {
      listeners.add(listener);
      timer ??= setInterval(look, OTHER_PROCESSES_MS).unref();
      return () => {
        listeners.delete(listener);
        if (listeners.size > 0) return;
        clearInterval(timer);
        timer = undefined;
      };
    },
  };
}

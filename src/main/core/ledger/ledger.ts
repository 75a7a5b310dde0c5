import { GovernorError, isStorageFailure, shuttingDown } from '../../../shared/errors.ts';
import { isDiskFull } from '../../platform/storage/reserve.ts';
import type { Books } from './rules/books.ts';
import { countStored, diskRefusal } from './rules/disk-shares.ts';
import { expireContent, retentionOf } from './rules/retention.ts';
import { Draft, type RowWrite, viewOf } from './rules/draft.ts';
import { bindCommands, type Commands, type Commit } from './commands.ts';
import type { FundsOn } from './funds.ts';
import type { Seal } from './inputs.ts';
import type { Entry, Head, Subject } from './journal.ts';
import { bindQueries, type Queries, type Read } from './queries.ts';
import type { Snapshot, Store } from './store.ts';

export type LedgerSnapshot = Snapshot & Queries;

export interface Ledger
  extends Commands, Queries, Pick<Store, 'lists' | 'projections' | 'checkIntegrity' | 'close'> {
  /** A state that stays as it is for a long read. Close it when done. */
  snapshot(): Promise<LedgerSnapshot>;

  /** Writes rows with no journal entry, to bring them back to what the journal gave at `head`. For the audit alone. */
  repair(head: Head, rows: RowWrite[]): Promise<void>;
  /** Journals history that nothing waits for. It joins the next commit, so a crash may lose the last moments. It is dropped if its agent has no disk left. */
  note(kind: Uppercase<string>, data: object, subject: Subject): void;
  /** Counts bytes that were stored outside the journal against an agent's share. It too joins the next commit. */
  noteStored(agentId: string, bytes: number): void;
  /** Removes the goods and inputs of the next few entries that are old enough. False once there are none. */
  removeOldContent(): Promise<boolean>;
  /** Hears what this process commits, in order. */
  onCommit(listener: (entries: readonly Entry[]) => void): () => void;
}

/** For the core alone, where a restore runs several rules in one commit. */
export interface CoreLedger extends Ledger {
  commit: Commit;
  read: Read;
}

const MOST_PER_COMMIT = 1024;
/** Nothing waits for a note, so only this bounds them while the store is stalled. */
const MOST_WAITING = 50_000;
const NOTE_DELAY_MS = 50;
/** Each may have megabytes of goods to digest, and purchases wait meanwhile. */
const REVIEWED_PER_COMMIT = 50;

interface Command {
  /** Runs the rule, and gives what to do once the commit is durable. */
  run(draft: Draft): () => void;
  fail(error: unknown): void;
  /** It stops spending, so it must get through on a full disk. */
  isStop?: boolean;
}

const readerOf =
  ({ view, projections }: Snapshot, fundsOn: FundsOn | undefined): Read =>
  (question) =>
    view((source) => question(viewOf(source, projections, fundsOn)));

export const createLedger = (store: Store, fundsOn?: FundsOn): Ledger => createCoreLedger(store, fundsOn);

export function createCoreLedger(store: Store, fundsOn?: FundsOn): CoreLedger {
  const listeners = new Set<(entries: readonly Entry[]) => void>();
  const waiting: Command[] = [];
  let draining: Promise<void> | null = null;
  let noteTimer: NodeJS.Timeout | undefined;
  let closed = false;

  async function commitTogether(commands: Command[], mayUseReserve = false): Promise<void> {
    let answers: (() => void)[] = [];
    let entries: Entry[] = [];
    try {
      await store.transact(
        (source) => {
          const draft = new Draft(source, store.projections, fundsOn);
          answers = commands.map((command) => command.run(draft));
          const writes = draft.writes();
          entries = writes.entries;
          return writes;
        },
        { mayUseReserve },
      );
    } catch (error) {
      const stops = !mayUseReserve && isDiskFull(error) ? commands.filter(({ isStop }) => isStop) : [];
      for (const command of commands) if (!stops.includes(command)) command.fail(error);
      if (stops.length > 0) await commitTogether(stops, true);
      return;
    }
    for (const answer of answers) answer();
    if (entries.length > 0) for (const listener of listeners) listener(entries);
  }

  async function drain(): Promise<void> {
    while (waiting.length > 0) {
      // Lets everything that is ready in this turn of the event loop join the commit.
      await new Promise((resume) => setImmediate(resume));
      await commitTogether(waiting.splice(0, MOST_PER_COMMIT));
    }
    draining = null;
  }

  function drainSoon(): void {
    if (waiting.length > 0) draining ??= drain();
  }

  function commit<Result>(rule: (books: Books) => Result, seal?: Seal, isStop = false): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (closed) throw shuttingDown();
      waiting.push({
        fail: reject,
        isStop,
        run(draft) {
          try {
            const result = draft.run(rule, seal);
            return () => resolve(result);
          } catch (error) {
            // A store's own failure spoils the whole transaction. A rule's spoils only its command.
            if (isStorageFailure(error)) throw error;
            return () => reject(error);
          }
        },
      });
      drainSoon();
    });
  }

  function withNextCommit(work: (draft: Draft) => void): void {
    if (closed || waiting.length >= MOST_WAITING) return;
    waiting.push({
      fail() {},
      run(draft) {
        work(draft);
        return () => {};
      },
    });
    noteTimer ??= setTimeout(() => {
      noteTimer = undefined;
      drainSoon();
    }, NOTE_DELAY_MS);
  }

  const read = readerOf(store, fundsOn);

  return {
    ...bindCommands(commit),
    ...bindQueries(read),
    commit,
    read,
    repair: (head, rows) =>
      store.transact((source) => {
        if (source.head().hash === head.hash) return { rows, entries: [] };
        throw new GovernorError(
          'LEDGER_BUSY',
          'The ledger changed while it was being checked. Freeze it, and try again.',
        );
      }),
    note: (kind, data, subject) =>
      withNextCommit((draft) => {
        if (subject.agent_id === null || !diskRefusal(draft, subject.agent_id))
          draft.note(kind, data, subject);
      }),
    noteStored: (agentId, bytes) => withNextCommit((draft) => countStored(draft, agentId, { data: bytes })),
    async removeOldContent() {
      const { reviewed_seq: after, before } = await read(retentionOf);
      const page = await store.lists.entries({}, { after, limit: REVIEWED_PER_COMMIT });
      if (closed || before === null || !page[0] || page[0].at >= before) return false;
      await store.transact((source) => {
        const draft = new Draft(source, store.projections);
        const expired = expireContent(draft, page);
        return { ...draft.writes(), expired };
      });
      return (await read(retentionOf)).reviewed_seq !== after;
    },
    onCommit(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    lists: store.lists,
    projections: store.projections,
    async snapshot() {
      const snapshot = await store.snapshot();
      return { ...snapshot, ...bindQueries(readerOf(snapshot, fundsOn)) };
    },
    checkIntegrity: () => store.checkIntegrity(),
    async close() {
      closed = true;
      clearTimeout(noteTimer);
      drainSoon();
      await draining;
      await store.close();
    },
  };
}

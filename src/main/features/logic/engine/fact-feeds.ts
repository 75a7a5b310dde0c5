// Fact feeds: facts that callers keep in memory, each with a log of its recent changes.
import { termProblem } from '../language/terms.ts';
import type { FactFeed } from '../types.ts';
import type { Change, Update } from './protocol.ts';

/** A log that is this much longer than its feed loses its older half. A child that needs those gets the whole feed. */
const SPARE_CHANGES = 1000;

export type FactFeeds = ReturnType<typeof createFactFeeds>;

export function createFactFeeds() {
  /** For each open feed, what a copy that was current at `seq` lacks. */
  const readers = new Map<number, (seq: number) => Pick<Update, 'isAfresh' | 'changes'>>();
  let clock = 0;

  /** `predicate` is a name and an arity, such as "payment/7". */
  function create(predicate: string): FactFeed {
    const id = ++clock;
    const facts = new Map<string, Extract<Change, { kind: 'fact' }>>();
    const log: Change[] = [];
    let [loggedAfter, removedAt] = [clock, 0];

    function append(change: Change): void {
      if (log.push(change) <= facts.size + SPARE_CHANGES) return;
      loggedAfter = log.splice(0, log.length / 2).at(-1)?.seq ?? clock;
    }

    function remove(key: string): void {
      if (facts.delete(key)) append({ kind: 'removal', seq: (removedAt = ++clock), predicate, id: key });
    }

    readers.set(id, (seq) => {
      if (seq >= loggedAfter)
        return { isAfresh: false, changes: log.slice(log.findLastIndex((change) => change.seq <= seq) + 1) };
      return {
        isAfresh: true,
        changes: [{ kind: 'removal', seq: removedAt, predicate, id: 0 }, ...facts.values()],
      };
    });

    return {
      id,
      put(key, { name, args }) {
        const problem = predicate === `${name}/${args.length}` ? termProblem(args) : 'It was not declared.';
        if (problem) throw new Error(`${name}/${args.length} cannot be supplied. ${problem}`);
        const body = JSON.stringify(args);
        if (facts.get(key)?.body === body) return;
        remove(key);
        const change = { kind: 'fact', seq: ++clock, predicate, id: key, handle: key, body } as const;
        facts.set(key, change);
        append(change);
      },
      remove,
      close: () => void readers.delete(id),
    };
  }

  return {
    create,
    clock: () => clock,
    isOpen: (id: number) => readers.has(id),
    changesAfter(id: number, seq: number) {
      const read = readers.get(id);
      if (!read) throw new Error('A fact feed was read after it was closed.');
      return read(seq);
    },
  };
}

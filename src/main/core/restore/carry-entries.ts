// Records in the restored ledger what the replaced one has and the backup lacks, each entry under its own date.
import { GovernorError, isStorageFailure } from '../../../shared/errors.ts';
import type { Seal } from '../ledger/inputs.ts';
import type { Entry } from '../ledger/journal.ts';
import type { Books } from '../ledger/rules/books.ts';
import { Draft } from '../ledger/rules/draft.ts';
import { parseEntry } from '../ledger/rules/projections.ts';
import { pagesOf, type Store } from '../ledger/store.ts';
import type { ReplacedLedger } from './replaced-ledger.ts';

export interface Carrying {
  /** The last entry that the two journals share. With 0, they are the journals of two different ledgers. */
  sharedSeq: number;
  seal: Seal | undefined;
}

/** Besides its sessions and its own agents, all that is taken from another ledger. Its settings were never this one's. */
const FROM_ANOTHER_LEDGER = [
  'AGENT_ADDED',
  'AGENT_REVOKED',
  'TRANSFER_STARTED',
  'TRANSFER_ENDED',
  'TRANSFER_REBUILT',
  'UNKNOWN_OUTFLOW',
  'WALLET_BACKED_UP',
];

export async function carryEntries(store: Store, replaced: ReplacedLedger, { sharedSeq, seal }: Carrying) {
  const tally = { purchases: 0, transfers: 0, failed: 0 };
  const renamed = new Map<string, string>();
  const addedAgents = new Set<string | null>();
  const reactions = store.projections.map(({ reaction }) => reaction?.kind);
  const isWanted = ({ kind, session_id, agent_id }: Entry) =>
    // A projection records its reactions again by itself.
    !reactions.includes(kind) &&
    (sharedSeq > 0 || session_id !== null || addedAgents.has(agent_id) || FROM_ANOTHER_LEDGER.includes(kind));

  function record(books: Books, entry: Entry, content: Uint8Array | undefined): void {
    const { kind, agent_id, session_id: id, seq } = entry;
    // Each journal may have used the name since they parted.
    if (kind === 'SESSION_CREATED' && id !== null && books.get('sessions', id))
      renamed.set(id, `${id.slice(0, 48)}-${seq}`);
    const subject = { agent_id, session_id: (id && renamed.get(id)) ?? id };
    const change = parseEntry(books, entry);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- it passed the audit as a note
    if (!change)
      return books.note(kind as Uppercase<string>, JSON.parse(entry.data) as object, subject, content);
    books.record('projection' in change ? change : { ...change, content }, subject);
    if (kind === 'AGENT_ADDED') addedAgents.add(agent_id);
    if (['SETTLED', 'BOOKED_AS_SPENT', 'PURCHASE_REBUILT'].includes(kind)) tally.purchases += 1;
    if (['TRANSFER_STARTED', 'TRANSFER_REBUILT'].includes(kind)) tally.transfers += 1;
  }

  const endSeq = replaced.replay.head().seq;
  const unread = pagesOf(
    ({ after, limit }) => replaced.journal.entries({}, { after, limit: Math.min(limit, endSeq - after) }),
    sharedSeq,
  );
  for await (const page of unread) {
    // Goods can be large, so a few entries at a time.
    while (page.length > 0) {
      const entries = page.splice(0, 50);
      const contents = await Promise.all(entries.map(({ seq }) => replaced.journal.content(seq)));
      await store.transact((source) => {
        const draft = new Draft(source, store.projections);
        for (const [index, entry] of entries.entries()) {
          try {
            if (isWanted(entry))
              draft.run((books) => record(books, entry, contents[index] ?? undefined), seal, entry.at);
          } catch (error) {
            if (!(error instanceof GovernorError) || isStorageFailure(error)) throw error;
            // It contradicts something that only the backup has. The chain still shows whatever was paid.
            tally.failed += 1;
          }
        }
        return draft.writes();
      });
    }
  }
  return tally;
}

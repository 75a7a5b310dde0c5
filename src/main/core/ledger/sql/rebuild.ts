import { GovernorError, isStorageFailure, messageOf } from '../../../../shared/errors.ts';
import type { Entry, Head } from '../journal.ts';
import type { Projection } from '../projection.ts';
import { apply } from '../rules/apply.ts';
import { trackClock } from '../rules/clock.ts';
import { Draft, type RowSource, type RowWrite } from '../rules/draft.ts';
import { parseEntry } from '../rules/projections.ts';

export const ENTRIES_PER_PAGE = 2000;

/** The rows that a page of the journal changes. Hashes and seals are left to the audit, which runs at every start. */
export function rowsFrom(
  page: readonly Entry[],
  previous: Head,
  load: RowSource['load'],
  projections: readonly Projection[],
): RowWrite[] {
  const draft = new Draft({ now: previous.at, head: () => previous, load }, projections);
  for (const [index, entry] of page.entries()) {
    try {
      trackClock(draft, page[index - 1] ?? previous, entry.at);
      const change = parseEntry(draft, entry);
      if (change) apply(draft, change, entry);
    } catch (error) {
      if (isStorageFailure(error)) throw error;
      throw new GovernorError(
        'STORAGE_CORRUPT',
        `The ledger cannot be upgraded, because journal entry ${entry.seq} (${entry.kind}) is damaged. It was left untouched. Restore a backup. ${messageOf(error).slice(0, 200)}`,
      );
    }
  }
  return draft.writes().rows;
}

// The mark on a ledger that now lives in PostgreSQL. Two copies in use would each allow the whole budget.
import { GovernorError } from '../../../../shared/errors.ts';
import type { Database } from '../../../platform/storage/database.ts';

export interface Move {
  /** The id of the copy in PostgreSQL. */
  id: string;
  place: string;
}

export function moveOf(database: Database): Move | undefined {
  const isMarked = database.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'moved'").get();
  return isMarked ? database.prepare<[], Move>('SELECT id, place FROM moved').get() : undefined;
}

export const movedAway = (path: string, { place }: Move) =>
  new GovernorError(
    'STORAGE_MOVED',
    `The ledger at ${path} was moved to the database at ${place}, and cannot be spent from here. Set GOVERNOR_DATABASE_URL to that database.`,
  );

/** False, and no mark, if the journal no longer ends in `hash`. The trigger stops a process that is already in. */
export function markMoved(database: Database, move: Move, hash: string): boolean {
  const mark = database.transaction(() => {
    if (database.prepare('SELECT hash FROM journal_head').pluck().get() !== hash) return false;
    database.exec(`
      CREATE TABLE moved (id TEXT NOT NULL, place TEXT NOT NULL) STRICT;
      CREATE TRIGGER moved_away BEFORE INSERT ON journal BEGIN SELECT RAISE(ABORT, 'it was moved to PostgreSQL'); END;`);
    database.prepare('INSERT INTO moved VALUES (@id, @place)').run(move);
    return true;
  });
  return mark.immediate();
}

export function unmarkMoved(database: Database): void {
  database.transaction(() => database.exec('DROP TRIGGER moved_away; DROP TABLE moved')).immediate();
}

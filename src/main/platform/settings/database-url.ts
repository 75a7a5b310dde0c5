// The team's database, as chosen on the Settings page. Like ~/.pgpass, the file is readable by this user alone.
import { join } from 'node:path';
import { badSetting } from '../../../shared/errors.ts';
import { diskFile } from '../storage/stored-file.ts';
import type { Settings } from './settings.ts';

export const databaseUrlFile = (dataDir: string) => diskFile(join(dataDir, 'database.url'));

/** Returns null for SQLite. The environment takes precedence over the file. */
export function databaseUrlOf({
  dataDir,
  databaseUrl,
}: Pick<Settings, 'dataDir' | 'databaseUrl'>): string | null {
  return databaseUrl ?? databaseUrlFile(dataDir).read()?.toString().trim() ?? null;
}

/** A restore checks this, because it would put back a SQLite ledger that nobody then uses. */
export function assertOnSqlite(settings: Settings): void {
  if (databaseUrlOf(settings) === null) return;
  throw badSetting(
    'This data directory uses a team database. Restore into a new --data-dir, then `governor migrate` that to an empty database.',
  );
}

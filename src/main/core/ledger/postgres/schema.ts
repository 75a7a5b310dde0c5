// Makes, checks and migrates Governor's tables in a PostgreSQL database.
import { GovernorError } from '../../../../shared/errors.ts';
import type { OnUpgrade } from '../../../platform/storage/database.ts';
import {
  type Address,
  BEGIN_WRITING,
  lockNamed,
  placeOf,
  type Query,
  SCHEMA,
} from '../../../platform/storage/postgres/server.ts';
import { translated } from '../../../platform/storage/postgres/copy-tables.ts';
import { MIGRATIONS } from '../sql/schema.ts';
import type { StoreOptions } from '../store.ts';
import { misplacedLedger, moveLedger } from './misplaced.ts';
import { rebuildRows } from './rebuild.ts';

/** For `idle_session_timeout`, which frees the locks of an instance that has vanished. */
const OLDEST_SERVER = 14;

const FOUNDATIONS = `
  CREATE TABLE governor_format (id uuid NOT NULL DEFAULT gen_random_uuid(), version integer NOT NULL);
  INSERT INTO governor_format (version) VALUES (0);
  CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql RETURN floor(extract(epoch FROM clock_timestamp()) * 1000);`;

/** Null if there is no ledger. `misplacedIn` names another schema that has the one that belongs here. */
export async function formatIn(query: Query, { url, schema }: Address) {
  const [[tables, isOurs, server, encoding] = [0, false, 0, '']] = await query<
    [number, boolean, number, string]
  >({
    text: `SELECT count(*)::int, bool_or(relname = 'governor_format'),
      current_setting('server_version_num')::int / 10000, current_setting('server_encoding')
      FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid WHERE nspname = $1`,
    values: [schema],
  });
  const place = placeOf(url);
  if (server < OLDEST_SERVER || encoding !== 'UTF8') {
    throw new GovernorError(
      'INVALID_SETTINGS',
      `The database at ${place} is PostgreSQL ${server} in ${encoding}. Governor needs ${OLDEST_SERVER} or newer, in UTF8.`,
    );
  }
  if (tables > 0 && !isOurs) {
    throw new GovernorError(
      'STORAGE_FOREIGN',
      `The schema "${schema}" at ${place} has tables that are not Governor's. It was left untouched. Choose another database.`,
    );
  }
  const misplacedIn = schema === SCHEMA ? await misplacedLedger(query, place, isOurs) : null;
  if (!isOurs && misplacedIn === null) return null;
  const [[id, version] = ['', 0]] = await query<[string, number]>(
    `SELECT id, version FROM ${misplacedIn ?? schema}.governor_format`,
  );
  if (version > MIGRATIONS.length) {
    throw new GovernorError(
      'STORAGE_NEWER',
      `The ledger at ${place} is from a newer Governor (format ${version}; this one reads up to ${MIGRATIONS.length}). It was left untouched. Upgrade Governor.`,
    );
  }
  return { id, version, misplacedIn };
}

export interface SchemaOptions extends StoreOptions {
  onUpgrade?: OnUpgrade;
  /** Makes or upgrades the tables that are not the ledger's, in the same transaction. `from` is 0 if all is new. */
  upgradeFeatures?: (query: Query, from: number) => Promise<void>;
}

export async function ensureSchema(
  query: Query,
  address: Address,
  { create, projections, onUpgrade, upgradeFeatures }: SchemaOptions,
): Promise<void> {
  const found = await formatIn(query, address);
  if (found?.version === MIGRATIONS.length && found.misplacedIn === null) return;
  if (!found && !create) {
    throw new GovernorError(
      'STORAGE_MISSING',
      `There is no ledger at ${placeOf(address.url)}. Check the database URL.`,
    );
  }

  await query(BEGIN_WRITING);
  await query(lockNamed('schema'));
  // Whatever has become of the session's settings, no table is made in another schema.
  await query(`SET LOCAL search_path = ${address.schema}`);
  // Read again under the lock: another instance may have been first.
  const current = await formatIn(query, address);
  if (!current || current.misplacedIn !== null) {
    const [[isThere] = []] = await query<[boolean]>({
      text: 'SELECT to_regnamespace($1) IS NOT NULL',
      values: [address.schema],
    });
    // Even with IF NOT EXISTS, this needs a right that the owner of a ready-made schema may lack.
    if (!isThere) await query(`CREATE SCHEMA ${address.schema}`);
    await (current?.misplacedIn ? moveLedger(query, current.misplacedIn) : query(FOUNDATIONS));
  }
  const steps = MIGRATIONS.slice(current?.version ?? 0);
  // No instance may commit while the rows are made anew.
  await query(lockNamed(address.schema));
  for (const step of steps) await query(translated(step));
  if (current && steps.length > 0) await rebuildRows(query, projections, onUpgrade);
  if (steps.length > 0) await upgradeFeatures?.(query, current?.version ?? 0);
  await query(`UPDATE governor_format SET version = ${MIGRATIONS.length}`);
  await query('COMMIT');
}

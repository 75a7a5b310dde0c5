// Behind a pooler that dropped its search path, Governor 0.1.0 made its tables in the role's default schema.
import { GovernorError } from '../../../../shared/errors.ts';
import { type Query, SCHEMA } from '../../../platform/storage/postgres/server.ts';

/** It has a signed payment or a vault, so money would be forgotten with it. */
async function isUsed(query: Query, schema: string): Promise<boolean> {
  const [[used] = []] = await query<[boolean]>(
    `SELECT EXISTS (SELECT FROM ${schema}.purchases WHERE authorized_at IS NOT NULL)
      OR EXISTS (SELECT FROM ${schema}.shared_rows WHERE store = 'files' AND key LIKE '%vault%')`,
  );
  return used === true;
}

/** The schema, quoted for SQL, whose ledger belongs in Governor's own. Throws if that would mean choosing between two. */
export async function misplacedLedger(query: Query, place: string, hasOwn: boolean): Promise<string | null> {
  // Schemas whose names begin as ours does are migrations under way, or were set aside.
  const found = await query<[string]>({
    text: `SELECT quote_ident(nspname) FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
      WHERE relname = 'governor_format' AND NOT starts_with(nspname, $1) ORDER BY nspname`,
    values: [SCHEMA],
  });
  const [all, used] = [found.flat(), new Array<string>()];
  for (const schema of all) if (await isUsed(query, schema)) used.push(schema);
  const [misplaced] = [...used, ...all];
  if (used.length + Number(hasOwn) <= 1) return hasOwn ? null : (misplaced ?? null);

  const rival = hasOwn ? SCHEMA : used[1];
  throw new GovernorError(
    'INVALID_SETTINGS',
    `The database at ${place} has two ledgers, in the schemas ${rival} and ${misplaced}, and each would allow the whole budget. Both were left untouched. Have its administrator set one aside, as "Behind a pooler" in docs/servers.md describes.`,
  );
}

/** Version 1 is the only one that could be misplaced. Other tables in that schema may be anyone's. */
const TABLES =
  `governor_format shared_rows shared_commits journal journal_head policies agents services networks
  sessions task_lists plans purchases totals transfers freezes guards holds marks`.split(/\s+/);

/** Needs a transaction. */
export async function moveLedger(query: Query, from: string): Promise<void> {
  for (const table of TABLES) await query(`ALTER TABLE ${from}.${table} SET SCHEMA ${SCHEMA}`);
  await query(`ALTER FUNCTION ${from}.now_ms() SET SCHEMA ${SCHEMA}`);
}

// The stored versions of the schema, and the version that each context was last swept to.
import { GovernorError } from '../../../../shared/errors.ts';
import type { Logic } from '../../logic/logic.ts';
import { ALL_CONTEXTS } from '../contexts.ts';
import { tablesOf } from '../tables.ts';
import { type Declaration, hashOf } from './declaration.ts';

export type Version = NonNullable<Awaited<ReturnType<typeof currentVersion>>>;

const newestFirst = (logic: Logic) => tablesOf(logic).selectFrom('schema_versions').orderBy('seq', 'desc');

/** The newest version, of those whose hash begins so. */
export async function currentVersion(logic: Logic, prefix = '') {
  const row = await newestFirst(logic)
    .selectAll()
    .where('hash', 'like', `${prefix}%`)
    .limit(1)
    .executeTakeFirst();
  return row ? { ...row, declaration: JSON.parse(row.declaration) as Declaration } : null;
}

export async function declaredVersion(logic: Logic): Promise<Version> {
  const version = await currentVersion(logic);
  if (version) return version;
  throw new GovernorError(
    'SCHEMA_NOT_DECLARED',
    'No schema is declared, so governance is off. The operator declares one on the Schema page, or with `governor schema declare FILE`.',
  );
}

/** Finds a version by its hash, or by a prefix of the hash. */
export async function versionWithHash(logic: Logic, hash: string): Promise<Version> {
  const version = await currentVersion(logic, hash);
  if (version) return version;
  throw new GovernorError(
    'UNKNOWN_VERSION',
    `There is no version ${hash}. See \`governor schema versions\`.`,
  );
}

export const listVersions = (logic: Logic, { before, limit }: { before?: number; limit: number }) =>
  newestFirst(logic)
    .select(['seq', 'name', 'hash', 'declared_at'])
    .where('seq', '<', before ?? Number.MAX_SAFE_INTEGER)
    .limit(limit)
    .execute();

/** Saving a version that is already stored makes it current again, with the new text. */
export function saveVersion(logic: Logic, content: string, declaration: Declaration, declared_at: number) {
  const [db, name, hash] = [tablesOf(logic), declaration.name, hashOf(declaration)];
  return logic.transact(async () => {
    await db.deleteFrom('schema_versions').where('name', '=', name).where('hash', '=', hash).execute();
    const row = { name, hash, content, declaration: JSON.stringify(declaration), declared_at };
    await db.insertInto('schema_versions').values(row).execute();
  });
}

/** Gives the hash that a context was last swept to. One that was never swept uses the baseline of all contexts. */
export async function baselinesOf(
  logic: Logic,
  { name }: Version,
): Promise<(context: string) => string | null> {
  const rows = await tablesOf(logic).selectFrom('baselines').selectAll().where('name', '=', name).execute();
  const hashes = new Map(rows.map(({ context, hash }) => [context, hash]));
  return (context) => hashes.get(context) ?? hashes.get(ALL_CONTEXTS) ?? null;
}

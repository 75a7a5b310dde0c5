// The stored versions of the schema, and the version that each context was last swept to.
import { GovernorError } from '../../../../shared/errors.ts';
import type { Logic } from '../../logic/logic.ts';
import { ALL_CONTEXTS, OWN_WORLD } from '../contexts.ts';
import { type Declaration, hashOf } from './declaration.ts';

interface Row {
  seq: number;
  name: string;
  hash: string;
  content: string;
  declaration: string;
  declared_at: number;
}

export interface Version extends Omit<Row, 'declaration'> {
  declaration: Declaration;
}

function versionWhere(logic: Logic, condition: string, ...values: unknown[]): Version | null {
  const query = `SELECT * FROM schema_versions WHERE ${condition} ORDER BY seq DESC LIMIT 1`;
  const row = logic.read(undefined, (sql) => sql.get<Row>(query, ...values));
  return row ? { ...row, declaration: JSON.parse(row.declaration) as Declaration } : null;
}

export const currentVersion = (logic: Logic) => versionWhere(logic, 'true');

export function declaredVersion(logic: Logic): Version {
  const version = currentVersion(logic);
  if (version) return version;
  throw new GovernorError(
    'SCHEMA_NOT_DECLARED',
    'No schema is declared, so governance is off. The operator declares one on the Schema page, or with `governor schema declare FILE`.',
  );
}

/** Finds a version by its hash, or by a prefix of the hash. */
export function versionWithHash(logic: Logic, hash: string): Version {
  const version = versionWhere(logic, 'instr(hash, ?) = 1', hash);
  if (version) return version;
  throw new GovernorError(
    'UNKNOWN_VERSION',
    `There is no version ${hash}. See \`governor schema versions\`.`,
  );
}

export function listVersions(logic: Logic, { before, limit }: { before?: number; limit: number }) {
  return logic.read([], (sql) =>
    sql.all<Omit<Row, 'content' | 'declaration'>>(
      'SELECT seq, name, hash, declared_at FROM schema_versions WHERE seq < ? ORDER BY seq DESC LIMIT ?',
      before ?? Number.MAX_SAFE_INTEGER,
      limit,
    ),
  );
}

/** Saving a version that is already stored makes it current again, with the new text. */
export async function saveVersion(logic: Logic, content: string, declaration: Declaration, now: number) {
  await logic.edit(OWN_WORLD, (_, sql) =>
    sql.run(
      'INSERT OR REPLACE INTO schema_versions VALUES (NULL, ?, ?, ?, ?, ?)',
      declaration.name,
      hashOf(declaration),
      content,
      JSON.stringify(declaration),
      now,
    ),
  );
}

/** The hash that a context was last swept to. One that was never swept uses the baseline of all contexts. */
export function baselineOf(logic: Logic, { name }: Version, context: string): string | null {
  const query = 'SELECT hash FROM baselines WHERE name = ? AND context IN (?, ?) ORDER BY context DESC';
  return logic.read(
    null,
    (sql) => sql.get<{ hash: string }>(query, name, context, ALL_CONTEXTS)?.hash ?? null,
  );
}

// Finds what a context's facts use and the declaration lacks, and states it as facts for triggers.
import type { Logic } from '../logic/logic.ts';
import { factDraft } from '../logic/store/rows.ts';
import { OPERATOR, type World } from '../logic/types.ts';
import { contextOf, OWN_WORLD } from './contexts.ts';
import type { JobParts, Scan, Scanned } from './scan.ts';
import { sorted, type Vocabulary, vocabularyOf } from './schema/declaration.ts';
import type { Version } from './schema/versions.ts';
import { tablesOf, upsert } from './tables.ts';

/** schema_drift(Context, Kind, Name) */
export const DRIFT_PREDICATE = 'schema_drift/3';

const MOST_NAMES = 100;
/** One more than a declared name may have, so that a clipped name never passes for a declared one. */
const MOST_NAME_CHARACTERS = 101;

export interface Drift {
  types: string[];
  relationships: string[];
  /** True if some names were left out. */
  truncated: boolean;
}

export const NO_DRIFT: Drift = { types: [], relationships: [], truncated: false };

export const clippedName = (name: string) => name.slice(0, MOST_NAME_CHARACTERS).toWellFormed();
export const hasDrift = ({ types, relationships }: Drift) => types.length + relationships.length > 0;

export function mergeDrift(drifts: readonly Drift[]): Drift {
  const types = sorted(drifts.flatMap((drift) => drift.types));
  const relationships = sorted(drifts.flatMap((drift) => drift.relationships));
  return {
    types: types.slice(0, MOST_NAMES),
    relationships: relationships.slice(0, MOST_NAMES),
    truncated:
      drifts.some((one) => one.truncated) || Math.max(types.length, relationships.length) > MOST_NAMES,
  };
}

export function undeclared({ types, relationships, truncated }: Drift, vocabulary: Vocabulary): Drift {
  return {
    types: types.filter((name) => vocabulary.typesNamed(name).length === 0),
    relationships: relationships.filter((name) => !vocabulary.hasRelationship(name)),
    truncated,
  };
}

/** Quarantined facts are out of use, so they do not count as drift. */
async function observe(pages: AsyncIterable<Scanned[]>, vocabulary: Vocabulary): Promise<Drift> {
  let drift = NO_DRIFT;
  for await (const page of pages) {
    const mentioned = page.filter(({ status }) => status === 'active').map(({ mentions }) => mentions);
    const used = {
      types: [...new Set(mentioned.flatMap(({ types }) => types))].map(clippedName),
      relationships: [...new Set(mentioned.flatMap(({ relationship }) => relationship ?? []))].map(
        clippedName,
      ),
      truncated: false,
    };
    drift = mergeDrift([drift, undeclared(used, vocabulary)]);
  }
  return drift;
}

/**
 * Finds a context's drift, and stores it as facts for the operator and the context's owner. An unchanged fact is left
 * in place, so it fires a trigger only once.
 */
export async function checkDrift(
  { logic, now }: JobParts,
  scan: Scan,
  version: Version,
  world: World,
): Promise<Drift> {
  const { clock } = await logic.findWorld(world);
  const [context, drift] = [contextOf(world), await observe(scan(world), vocabularyOf(version.declaration))];
  const seen = {
    context,
    checked_at: now(),
    checked_seq: clock,
    checked_hash: version.hash,
    drift: JSON.stringify(drift),
  };
  const drafts = [
    ...drift.types.map((name) => [context, 'entity_type', name]),
    ...drift.relationships.map((name) => [context, 'relationship', name]),
  ].map((args) => factDraft({ name: 'schema_drift', args }));

  const writes = [...new Set([OPERATOR, world.owner])].map((owner) =>
    logic.edit({ ...OWN_WORLD, owner }, async (editor) => {
      const missing = new Map(drafts.map((draft) => [draft.body, draft]));
      const stated = await editor.select({ subject: context, predicate: DRIFT_PREDICATE });
      await editor.remove(stated.filter(({ body }) => !missing.delete(body)));
      await editor.add([...missing.values()]);
      await upsert(logic, 'context_drift', ['context'], [seen]);
    }),
  );
  await Promise.all(writes);
  return drift;
}

export async function lastSeen(logic: Logic) {
  const rows = await tablesOf(logic).selectFrom('context_drift').selectAll().execute();
  return new Map(rows.map((row) => [row.context, { ...row, drift: JSON.parse(row.drift) as Drift }]));
}

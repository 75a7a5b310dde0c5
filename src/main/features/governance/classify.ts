// Decides what a sweep does with each fact. The preview uses the same code, so the two agree.
import { z } from 'zod';
import type { Logic } from '../logic/logic.ts';
import type { World } from '../logic/types.ts';
import { contextOf } from './contexts.ts';
import { clippedName } from './drift.ts';
import { marksOf } from './fact-marks.ts';
import { entityKey } from './mentions.ts';
import { type Scan, type Scanned, typesByEntity } from './scan.ts';
import { changesIn } from './schema/changes.ts';
import { vocabularyOf } from './schema/declaration.ts';
import { diffOf } from './schema/diff.ts';
import { baselinesOf, type Version, versionWithHash } from './schema/versions.ts';

const MOST_REASONS = 20;

export const countsSchema = z.object({
  already_quarantined: z.int(),
  conforming: z.int(),
  released: z.int().describe('Hit, but released from the same changes before'),
  protected: z.int().describe('Hit, but pinned'),
  quarantined: z.int(),
});
export type Counts = z.output<typeof countsSchema>;

export const noCounts = (): Counts => ({
  already_quarantined: 0,
  conforming: 0,
  released: 0,
  protected: 0,
  quarantined: 0,
});

export interface Classified {
  fact: Scanned;
  group: keyof Counts;
  reasons: string[];
}

/**
 * Gives the reasons to quarantine a fact that mentions a type. A release is stored by the reason's text. A removed type
 * therefore gets the same text as an undeclared one, which it becomes when the sweep ends.
 */
export async function lossesSince(logic: Logic, baseline: string | null, version: Version) {
  const changes = baseline
    ? changesIn(diffOf((await versionWithHash(logic, baseline)).declaration, version.declaration))
    : [];
  const losses = Map.groupBy(
    changes.filter(({ lossy }) => lossy),
    ({ type_name }) => type_name,
  );
  const vocabulary = vocabularyOf(version.declaration);
  return (type: string): string[] => {
    const declared = vocabulary.typesNamed(type);
    if (declared.length === 0) return [`The type "${clippedName(type)}" is not declared.`];
    return declared.flatMap((name) => losses.get(name) ?? []).map(({ text }) => text);
  };
}

export function reasonsFor(
  { mentions }: Scanned,
  typesOf: Map<string, string[]>,
  lossesOf: (type: string) => string[],
) {
  const types = mentions.entities.flatMap((entity) => typesOf.get(entityKey(entity)) ?? []);
  return [...new Set(types.flatMap(lossesOf))].slice(0, MOST_REASONS);
}

/** Scans twice: first for the entities whose types are affected, then for the facts that mention them. */
export async function* classifyFacts(logic: Logic, scan: Scan, version: Version, world: World, afterSeq = 0) {
  const lossesOf = await lossesSince(logic, (await baselinesOf(logic, version))(contextOf(world)), version);
  // Quarantined facts count here too. Otherwise a resumed sweep would miss the entities whose type facts it had already
  // quarantined.
  const hit = await typesByEntity(scan(world), (type) => lossesOf(type).length > 0);

  for await (const page of scan(world, afterSeq)) {
    const losses = new Map(page.map((fact) => [fact.handle, reasonsFor(fact, hit, lossesOf)]));
    const affected = page.filter(({ handle }) => losses.get(handle)?.length);
    const markOf = await marksOf(logic, affected);
    yield page.map((fact): Classified => {
      if (fact.status === 'quarantined') return { fact, group: 'already_quarantined', reasons: [] };
      const all = losses.get(fact.handle) ?? [];
      if (all.length === 0) return { fact, group: 'conforming', reasons: [] };
      const { pinned, releasedFrom } = markOf(world, fact.handle);
      const reasons = all.filter((reason) => !releasedFrom.includes(reason));
      if (reasons.length === 0) return { fact, group: 'released', reasons };
      return { fact, group: pinned ? 'protected' : 'quarantined', reasons };
    });
  }
}

// Proposes a declaration from the facts at hand. Nothing is declared by it.
import { stringify } from 'yaml';
import type { Value, World } from '../logic/types.ts';
import { listContexts } from './contexts.ts';
import { entityKey } from './mentions.ts';
import { type JobParts, type Scan, typesByEntity } from './scan.ts';
import { sorted } from './schema/declaration.ts';
import { MOST_NAMES, schemaName } from './schema/read-declaration.ts';
import { currentVersion } from './schema/versions.ts';

interface Seen {
  isReference: boolean;
  types: Set<string>;
  cardinality?: 'set' | 'list';
}

interface Findings {
  types: Map<string, Map<string, Seen>>;
  relationships: Set<string>;
}

/** Whether a declaration could hold this name. */
function admits(known: { has(name: string): boolean; size: number }, name: string): boolean {
  return known.has(name) || (known.size < MOST_NAMES && schemaName.safeParse(name).success);
}

function typeOfValue(value: Value | undefined): string {
  if (typeof value === 'number') return Number.isInteger(value) ? 'int' : 'double';
  if (value === 'true' || value === 'false') return 'boolean';
  return typeof value === 'string' ? 'string' : 'any';
}

async function gather(scan: Scan, world: World, { types, relationships }: Findings): Promise<void> {
  const typesOf = await typesByEntity(scan(world), (type, { status }) => {
    if (status !== 'active' || !admits(types, type)) return false;
    types.set(type, types.get(type) ?? new Map<string, Seen>());
    return true;
  });
  const stated = new Set<string>();

  for await (const page of scan(world)) {
    for (const { status, mentions } of page) {
      const { entities, property, relationship } = mentions;
      const name = relationship ?? property?.name;
      if (status !== 'active' || name === undefined) continue;
      const subject = entityKey(entities[0]);
      const owners = typesOf.get(subject) ?? [];
      const isReference = relationship !== undefined;
      const held = isReference
        ? [typesOf.get(entityKey(entities[1]))?.[0] ?? 'any']
        : [property?.value].flat().map(typeOfValue);

      let isPlaced = false;
      for (const properties of owners.map((owner) => types.get(owner))) {
        if (!properties || !admits(properties, name)) continue;
        const seen = properties.get(name) ?? { isReference, types: new Set() };
        if (seen.isReference !== isReference) continue;
        properties.set(name, seen);
        for (const type of held) seen.types.add(type);
        if (Array.isArray(property?.value)) seen.cardinality = 'list';
        if (stated.has(subject + name)) seen.cardinality ??= 'set';
        isPlaced = true;
      }
      if (isPlaced) stated.add(subject + name);
      else if (isReference && admits(relationships, name)) relationships.add(name);
    }
  }
}

function written({ isReference, types, cardinality }: Seen) {
  const kinds = [...types].filter((type) => type !== 'int' || !types.has('double'));
  const type = kinds.length === 1 ? kinds[0] : 'any';
  return cardinality ? { [isReference ? 'target' : 'type']: type, cardinality } : type;
}

function section(properties: Map<string, Seen>, isReference: boolean) {
  const chosen = [...properties].filter(([, seen]) => seen.isReference === isReference);
  return chosen.length > 0 ? new Map(chosen.map(([name, seen]) => [name, written(seen)])) : undefined;
}

/** Returns the proposed declaration as YAML. */
export async function draft(parts: JobParts, only: World | null, signal?: AbortSignal): Promise<string> {
  const worlds = only ? [only] : (await listContexts(parts)).map(({ world }) => world);
  const job = { world: only, passes: [...worlds, ...worlds], signal };
  return parts.jobs.run({ kind: 'draft', ...job }, async (scan) => {
    const findings: Findings = { types: new Map(), relationships: new Set() };
    for (const world of worlds) await gather(scan, world, findings);
    const types = [...findings.types].map(
      ([name, all]) =>
        [name, { properties: section(all, false), relationships: section(all, true) }] as const,
    );
    return stringify({
      name: (await currentVersion(parts.logic))?.name ?? 'facts',
      types: new Map(types),
      relationships: findings.relationships.size > 0 ? sorted(findings.relationships) : undefined,
    });
  });
}

// A declaration in its one normal form, and its hash.
import { hash } from 'node:crypto';
import { z } from 'zod';

/** From the narrowest to the widest. */
export const CARDINALITIES = ['one', 'optional', 'set', 'list'] as const;

export const signatureSchema = z.object({
  kind: z.enum(['value', 'reference']),
  type: z.string().describe("A value's type, or a reference's target"),
  cardinality: z.enum(CARDINALITIES),
});
export type Signature = z.output<typeof signatureSchema>;

export interface Named {
  name: string;
  former_names: string[];
}

/** A relationship is a property whose kind is reference. */
export type Property = Named & Signature;

export interface EntityType extends Named {
  labels: string[];
  properties: Property[];
}

/** Every list is sorted and has no repeats. */
export interface Declaration {
  name: string;
  types: EntityType[];
  /** Relationships that are not tied to a source type. */
  relationships: string[];
}

export const sorted = (names: Iterable<string>) => [...new Set(names)].toSorted();
export const spellingsOf = ({ name, former_names }: Named) => [name, ...former_names];

export function hashOf({ types, relationships }: Declaration): string {
  const structure = types.map((type) => [
    spellingsOf(type),
    type.labels,
    type.properties.map((one) => [spellingsOf(one), one.kind, one.type, one.cardinality]),
  ]);
  return hash('sha256', JSON.stringify([structure, relationships]));
}

export const referencesOf = ({ properties }: EntityType) =>
  properties.filter(({ kind }) => kind === 'reference');

export function relationshipNamesOf({ types, relationships }: Declaration): string[] {
  return sorted([...relationships, ...types.flatMap(referencesOf).map(({ name }) => name)]);
}

const shortName = (name: string) => name.slice(name.lastIndexOf('.') + 1);

export type Vocabulary = ReturnType<typeof vocabularyOf>;

/** Looks up names as facts spell them. Former names count, and `shop.Vendor` and `Vendor` stand for each other. */
export function vocabularyOf({ types, relationships }: Declaration) {
  const spelled = types.flatMap((type) => spellingsOf(type).map((spelling) => ({ spelling, type })));
  const exact = Map.groupBy(spelled, ({ spelling }) => spelling);
  const short = Map.groupBy(spelled, ({ spelling }) => shortName(spelling));
  const related = new Set([...relationships, ...types.flatMap(referencesOf).flatMap(spellingsOf)]);
  return {
    typesNamed: (name: string) =>
      (exact.get(name) ?? short.get(name) ?? exact.get(shortName(name)) ?? []).map(({ type }) => type.name),
    hasRelationship: (name: string) => related.has(name),
  };
}

// What changed between two declarations.
import { z } from 'zod';
import {
  type Declaration,
  type EntityType,
  hashOf,
  type Named,
  referencesOf,
  type Signature,
  signatureSchema,
  spellingsOf,
} from './declaration.ts';

const names = z.array(z.string());

export const diffSchema = z.object({
  from_version_hash: z.string(),
  to_version_hash: z.string(),
  empty: z.boolean(),
  added_entity_types: names,
  removed_entity_types: names,
  modified_entity_types: z.array(
    z.object({
      type_name: z.string(),
      added_labels: names,
      removed_labels: names,
      added_properties: names,
      removed_properties: names,
      added_former_names: names,
      retired_former_names: names,
    }),
  ),
  renamed_entity_types: z.array(z.object({ before: z.string(), after: z.string() })),
  changed_properties: z.array(
    z.object({
      type_name: z.string(),
      property_name: z.string(),
      renamed_to: z.string().nullable(),
      before: signatureSchema,
      after: signatureSchema,
    }),
  ),
  added_relationships: names,
  removed_relationships: names,
});
export type Diff = z.output<typeof diffSchema>;

function without(these: readonly string[], those: readonly string[]): string[] {
  return [...new Set(these).difference(new Set(those))];
}

/** Pairs each old item with its successor, by name or by a declared former name. */
function paired<Item extends Named>(before: Item[], after: Item[]) {
  const successors = new Map(after.flatMap((item) => spellingsOf(item).map((name) => [name, item] as const)));
  const pairs = before.flatMap((old) => {
    const successor = successors.get(old.name);
    return successor ? [[old, successor] as const] : [];
  });
  return {
    pairs,
    removed: before.filter(({ name }) => !successors.has(name)).map(({ name }) => name),
    added: without(
      after.map(({ name }) => name),
      pairs.map(([, successor]) => successor.name),
    ),
  };
}

const formerNamesIn = ({ former_names, properties }: EntityType) => [
  ...former_names,
  ...properties.flatMap((property) => property.former_names.map((name) => `${property.name}: ${name}`)),
];

function compareTypes(before: EntityType, after: EntityType, currentName: (type: string) => string) {
  const { pairs, added, removed } = paired(before.properties, after.properties);
  const lists = {
    added_labels: without(after.labels, before.labels),
    removed_labels: without(before.labels, after.labels),
    added_properties: added,
    removed_properties: removed,
    added_former_names: without(formerNamesIn(after), [...formerNamesIn(before), before.name]),
    retired_former_names: without(formerNamesIn(before), formerNamesIn(after)),
  };
  // A reference follows its target through a renaming.
  const signatureOf = ({ kind, type, cardinality }: Signature) => {
    return { kind, type: kind === 'reference' ? currentName(type) : type, cardinality };
  };
  const changed = pairs.flatMap(([old, successor]) => {
    const [was, is] = [signatureOf(old), signatureOf(successor)];
    const renamed_to = old.name === successor.name ? null : successor.name;
    if (renamed_to === null && JSON.stringify(was) === JSON.stringify(is)) return [];
    return [{ type_name: after.name, property_name: old.name, renamed_to, before: was, after: is }];
  });
  const isModified = Object.values(lists).some(({ length }) => length > 0);
  return { modified: isModified ? [{ type_name: after.name, ...lists }] : [], changed };
}

function relationshipsOf({ types, relationships }: Declaration, currentName: (type: string) => string) {
  const typed = types.flatMap((from) =>
    referencesOf(from).map(({ name, type }) => `${currentName(from.name)} -${name}-> ${currentName(type)}`),
  );
  return [...typed, ...relationships];
}

export function diffOf(before: Declaration, after: Declaration): Diff {
  const { pairs, added, removed } = paired(before.types, after.types);
  const successors = new Map(pairs.map(([old, successor]) => [old.name, successor.name]));
  const currentName = (type: string) => successors.get(type) ?? type;
  const compared = pairs.map(([old, successor]) => compareTypes(old, successor, currentName));
  const [was, is] = [relationshipsOf(before, currentName), relationshipsOf(after, currentName)];
  const [from_version_hash, to_version_hash] = [hashOf(before), hashOf(after)];
  return {
    from_version_hash,
    to_version_hash,
    empty: from_version_hash === to_version_hash,
    added_entity_types: added,
    removed_entity_types: removed,
    modified_entity_types: compared.flatMap(({ modified }) => modified),
    renamed_entity_types: [...successors]
      .filter(([old, successor]) => old !== successor)
      .map(([old, successor]) => ({ before: old, after: successor })),
    changed_properties: compared.flatMap(({ changed }) => changed),
    added_relationships: without(is, was),
    removed_relationships: without(was, is),
  };
}

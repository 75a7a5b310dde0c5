// Describes a diff as a list of changes in words, each marked as lossy or not.
import { z } from 'zod';
import { CARDINALITIES, type Signature } from './declaration.ts';
import type { Diff } from './diff.ts';

const WIDENINGS = new Map([
  ['int', 'long'],
  ['float', 'double'],
  ['Integer', 'Long'],
  ['Float', 'Double'],
]);

export const changeSchema = z.object({
  type_name: z.string().nullable(),
  text: z.string(),
  lossy: z.boolean().describe('A sweep holds the facts that mention this type'),
});
type Change = z.output<typeof changeSchema>;

function isLossy(before: Signature, after: Signature): boolean {
  const isWidened = before.kind === 'value' && WIDENINGS.get(before.type) === after.type;
  return (
    before.kind !== after.kind ||
    (before.type !== after.type && !isWidened) ||
    CARDINALITIES.indexOf(after.cardinality) < CARDINALITIES.indexOf(before.cardinality)
  );
}

const inWords = ({ kind, type, cardinality }: Signature) =>
  `${kind === 'reference' ? 'a reference to ' : ''}${type} (${cardinality})`;

export function changesIn(diff: Diff): Change[] {
  const changes: Change[] = [];
  function add(type_name: string, what: string, lossy = false): void {
    changes.push({ type_name, text: `The type "${type_name}" ${what}.`, lossy });
  }

  for (const type of diff.removed_entity_types) add(type, 'was removed', true);
  for (const type of diff.added_entity_types) add(type, 'was added');
  for (const { before, after } of diff.renamed_entity_types) add(after, `was renamed from "${before}"`);
  for (const { type_name: type, ...lists } of diff.modified_entity_types) {
    for (const name of lists.removed_labels) add(type, `lost the label "${name}"`, true);
    for (const name of lists.removed_properties) add(type, `lost the property "${name}"`, true);
    for (const name of lists.added_labels) add(type, `gained the label "${name}"`);
    for (const name of lists.added_properties) add(type, `gained the property "${name}"`);
    for (const name of lists.added_former_names) add(type, `gained the former name "${name}"`);
    for (const name of lists.retired_former_names) add(type, `retired the former name "${name}"`);
  }
  for (const { type_name, property_name, renamed_to, before, after } of diff.changed_properties) {
    if (renamed_to !== null) add(type_name, `renamed "${property_name}" to "${renamed_to}"`);
    if (inWords(before) === inWords(after)) continue;
    const what = `changed "${renamed_to ?? property_name}" from ${inWords(before)} to ${inWords(after)}`;
    add(type_name, what, isLossy(before, after));
  }
  const relationships = { added: diff.added_relationships, removed: diff.removed_relationships };
  for (const [verb, names] of Object.entries(relationships)) {
    for (const name of names)
      changes.push({ type_name: null, text: `The relationship "${name}" was ${verb}.`, lossy: false });
  }
  return changes;
}

// Reads a declaration from YAML or JSON.
import { z } from 'zod';
import { invalid } from '../../../../shared/errors.ts';
import { describeIssues } from '../../../platform/operations/issues.ts';
import { placeOf, readYaml } from '../../../platform/operations/yaml-file.ts';
import { CARDINALITIES, type Declaration, type Named, sorted } from './declaration.ts';

export const MOST_DECLARATION_CHARACTERS = 200_000;
export const MOST_NAMES = 500;

const nameError = 'must be text of 1 to 100 characters, with nothing invisible in it or around it';
export const schemaName = z
  .string(nameError)
  .max(100, nameError)
  .regex(/^(?!\s)[^\p{C}]+(?<!\s)$/u, nameError);

const listError = `must be a list of at most ${MOST_NAMES} names`;
const names = z.array(schemaName, listError).max(MOST_NAMES, listError);
const common = {
  description: z.string('must be text').nullish(),
  former_names: names.min(1, 'must name at least one, or be left out').nullish(),
};
const VALUE_TYPES = 'string boolean int long float double date datetime any Integer Long Float Double'.split(
  ' ',
);
const valueType = z.enum(VALUE_TYPES, `must be one of ${VALUE_TYPES.join(', ')}`);
const cardinality = z.enum(CARDINALITIES, `must be one of ${CARDINALITIES.join(', ')}`).default('optional');

/** Parses into a Map, so that a name such as "__proto__" is not special. */
function byName<Item extends z.ZodType>(item: Item) {
  const error = `must map at most ${MOST_NAMES} names to their declarations`;
  const asMap = (given: unknown) =>
    typeof given === 'object' && !Array.isArray(given) ? new Map(Object.entries(given ?? {})) : given;
  return z.preprocess(asMap, z.map(schemaName, item, error).max(MOST_NAMES, error));
}

/** `tier: int` is short for `tier: { type: int }`. */
const shortFor = (field: string) => (given: unknown) =>
  typeof given === 'object' && given !== null ? given : { [field]: given };

const entityType = z.strictObject({
  ...common,
  labels: names.nullish(),
  properties: byName(
    z.preprocess(shortFor('type'), z.strictObject({ ...common, type: valueType, cardinality })),
  ).optional(),
  relationships: byName(
    z.preprocess(shortFor('target'), z.strictObject({ ...common, target: schemaName, cardinality })),
  ).optional(),
});

const written = z.strictObject({
  name: schemaName,
  description: common.description,
  types: byName(entityType.nullable()),
  relationships: names.nullish(),
});

/** Sorts the items, and refuses a name or former name that two of them share. */
function distinct<Item extends Named>(items: Item[], place: string): Item[] {
  const meanings = new Map<string, string>();
  for (const { name, former_names } of items) {
    for (const spelling of [name, ...former_names]) {
      if (meanings.has(spelling)) {
        throw invalid(
          `In ${place}, "${spelling}" names both "${meanings.get(spelling)}" and "${name}". A name, former or not, can be used once.`,
        );
      }
      meanings.set(spelling, name);
    }
  }
  return items.toSorted((left, right) => (left.name < right.name ? -1 : 1));
}

const named = (name: string, given: { former_names?: string[] | null } | null): Named => ({
  name,
  former_names: sorted(given?.former_names ?? []),
});

function normalised(given: z.output<typeof written>): Declaration {
  const types = [...given.types].map(([typeName, type]) => {
    const values = [...(type?.properties ?? [])].map(([name, one]) => ({
      ...named(name, one),
      kind: 'value' as const,
      type: one.type,
      cardinality: one.cardinality,
    }));
    const references = [...(type?.relationships ?? [])].map(([name, one]) => ({
      ...named(name, one),
      kind: 'reference' as const,
      type: one.target,
      cardinality: one.cardinality,
    }));
    const properties = distinct([...values, ...references], `the type "${typeName}"`);
    return { ...named(typeName, type), labels: sorted(type?.labels ?? []), properties };
  });
  const relationships = sorted(given.relationships ?? []);
  return { name: given.name, types: distinct(types, 'types'), relationships };
}

export function readDeclaration(typed: string): { content: string; declaration: Declaration } {
  const { content, value, lineOf } = readYaml(typed);
  const { data, error } = written.safeParse(value);
  if (data) return { content, declaration: normalised(data) };
  const [issue] = error.issues;
  if (!issue || (issue.path.length === 0 && issue.code === 'invalid_type'))
    throw invalid('A declaration has a name and types, as in examples/schema.yaml.');
  throw invalid(`Line ${lineOf(placeOf(issue))}: ${describeIssues({ issues: [issue] })}`);
}

// Shortens tool schemas, because a client fetches them all and may give them to a model. /openapi.json has them in
// full.
import { z } from 'zod';
import { identifier } from '../../../../shared/fields.ts';

type Schema = z.core.JSONSchema.JSONSchema;

/** Only the top-level fields of `data` are described. */
const LEVELS_NAMED = 1;

/** Keeps only each field's name and type, so any value that fits the full schema fits the outline. */
function outlineOf(schema: Schema | boolean | undefined, levels: number): Schema {
  if (typeof schema !== 'object') return {};
  const choices = (schema.anyOf ?? schema.oneOf)?.map((choice) => outlineOf(choice, levels));
  if (choices) {
    if (choices.some(({ type }) => type === undefined)) return {};
    const types = [...new Set(choices.flatMap(({ type }) => type ?? []))];
    const [only, ...others] = choices.filter(({ type }) => type !== 'null');
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- JSON Schema allows a list of types
    return {
      ...(others.length === 0 && only),
      type: types.length === 1 ? types[0] : types,
    };
  }

  const { type, properties, items } = schema;
  if (type === undefined) return {};
  if (levels === 0) return { type };
  if (items && !Array.isArray(items) && !schema.prefixItems) return { type, items: outlineOf(items, levels) };
  if (!properties) return { type };
  const fields = Object.entries(properties).map(
    ([name, field]) => [name, outlineOf(field, levels - 1)] as const,
  );
  return { type, properties: Object.fromEntries(fields) };
}

/** Only `data` differs between tools. The server's instructions describe the rest of a reply. */
export function outputSchemaFor(data: z.ZodType) {
  const outline = outlineOf(z.toJSONSchema(data.nullable(), { io: 'input' }), LEVELS_NAMED);
  return {
    type: 'object',
    properties: {
      ok: { type: 'boolean' },
      code: { type: 'string' },
      message: { type: 'string' },
      data: outline,
    },
    required: ['ok', 'code', 'data'],
  };
}

/** The patterns for non-blank text and for an identifier. */
const OBVIOUS_PATTERNS = ['\\S', z.toJSONSchema(identifier).pattern];

/** Drops constraints that do not help a model. Dispatch still enforces them. */
export function withoutNoise(schema: object): object {
  const text = JSON.stringify(schema, function (this: Schema, key, value: unknown) {
    const isNoise =
      (key === 'pattern' &&
        typeof value === 'string' &&
        (OBVIOUS_PATTERNS.includes(value) || this.format !== undefined)) ||
      (key === 'additionalProperties' && JSON.stringify(value) === '{}') ||
      (key === 'minLength' && value === 1) ||
      (key === 'propertyNames' && JSON.stringify(value) === '{"type":"string"}') ||
      (typeof value === 'number' && Math.abs(value) === Number.MAX_SAFE_INTEGER);
    return isNoise ? undefined : value;
  });
  return z.looseObject({}).parse(JSON.parse(text));
}

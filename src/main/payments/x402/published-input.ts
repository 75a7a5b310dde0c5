// What a seller says about calling it, in its quote or in a registry. Each part is read alone, so that a malformed
// one spoils no other.
import { z } from 'zod';

const JSON_TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object'] as const;

const v1Field = z
  .object({
    type: z.enum(JSON_TYPES).optional().catch(undefined),
    description: z.string().optional().catch(undefined),
    enum: z.array(z.unknown()).optional().catch(undefined),
    required: z.boolean().catch(false),
  })
  .catch({ required: false });

type Schema = Record<string, unknown>;

/** Any part may be missing. */
interface PublishedInput {
  /** In capitals. It may be any text. */
  method?: string;
  /** The JSON Schemas of the query, the body and the path parameters. */
  GET?: Schema;
  POST?: Schema;
  path?: Schema;
  /** The names of the parts that are there and malformed. */
  malformed: string[];
}

const isRecord = (value: unknown): value is Schema =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isText = (value: unknown) => typeof value === 'string';

/** Version 2 has a `bazaar` extension, and version 1 an `outputSchema` in each offer. Some sellers give both. */
export function publishedInput(parts: { extensions?: unknown; outputSchema?: unknown }): PublishedInput {
  const malformed = new Set<string>();
  function at<Value>(path: string, fits: (value: unknown) => value is Value): Value | undefined {
    const names = path.split('.');
    let value: unknown = parts;
    for (const [depth, name] of names.entries()) {
      value = isRecord(value) ? value[name] : undefined;
      if (value === undefined || value === null) return undefined;
      if (depth === names.length - 1 && fits(value)) return value;
      if (depth < names.length - 1 && isRecord(value)) continue;
      malformed.add(names.slice(0, depth + 1).join('.'));
      break;
    }
    return undefined;
  }
  const v2 = (name: string) => at(`extensions.bazaar.schema.properties.input.properties.${name}`, isRecord);
  function v1(name: string) {
    const fields = at(`outputSchema.input.${name}`, isRecord);
    return fields && schemaOfFields(fields);
  }
  const methods = [
    at('extensions.bazaar.info.input.method', isText),
    at('outputSchema.input.method', isText),
  ];
  const schemas = {
    GET: v2('queryParams') ?? v1('queryParams'),
    POST: v2('body') ?? v1('bodyFields') ?? v1('body'),
    path: v2('pathParams') ?? v1('pathParams'),
  };
  for (const unused of ['extensions.bazaar.schema.properties.output', 'outputSchema.output'])
    at(unused, isRecord);
  return { method: methods.find(Boolean)?.toUpperCase(), ...schemas, malformed: [...malformed] };
}

export const malformedNotes = (parts: string[]) =>
  parts.map((part) => `Its ${part} is malformed, and was left out.`);

/** Version 1 fixes no form. Sellers give a JSON Schema, or each field's name with a description or an example. */
function schemaOfFields(published: Schema): Schema {
  if (published.type === 'object' && published.properties) return published;
  const fields = Object.entries(published).map(([name, field]) => ({ name, ...v1Field.parse(field) }));
  return {
    type: 'object',
    properties: Object.fromEntries(fields.map(({ name, required, ...schema }) => [name, schema])),
    required: fields.filter((field) => field.required).map((field) => field.name),
  };
}

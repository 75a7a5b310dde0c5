// Gemini takes a subset of OpenAPI's schema, and rejects a whole request for one keyword outside it.
// What is left out here is still enforced, when the arguments come back.
import type { FunctionDeclaration, Schema, Type } from '@google/genai';
import { z } from 'zod';
import { parseExact } from '../../../../shared/json.ts';
import type { ToolDeclaration } from './model.ts';

type JsonSchema = z.core.JSONSchema._JSONSchema;

const describe = (schema: z.ZodType) => z.toJSONSchema(schema, { io: 'input' });

/** Each value needs one type, and an object must name its properties. Anything else is asked for as JSON in a string. */
function isFreeForm(schema?: JsonSchema | JsonSchema[]): boolean {
  if (typeof schema !== 'object' || Array.isArray(schema) || typeof schema.type !== 'string') return true;
  if (schema.type === 'array') return isFreeForm(schema.items);
  return (
    schema.type === 'object' && (!schema.properties || Object.values(schema.properties).some(isFreeForm))
  );
}

function fieldOf(schema: JsonSchema): Schema {
  if (!isFreeForm(schema)) return subsetOf(schema);
  const { description = 'A value', ...form } = typeof schema === 'object' ? schema : {};
  const hasForm = 'items' in form || 'properties' in form || 'anyOf' in form;
  const request = hasForm
    ? `Write it as JSON text, of this schema: ${JSON.stringify(form)}`
    : 'Write it as JSON text';
  return subsetOf({ type: 'string', description: `${description}. ${request}` });
}

function subsetOf(schema: JsonSchema): Schema {
  if (typeof schema !== 'object' || typeof schema.type !== 'string') {
    throw new TypeError('A schema for Gemini needs one type for each value.');
  }
  const { description, properties, items, required, minimum, maximum } = schema;
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the SDK's enum, which would load the SDK to name
  const type = schema.type.toUpperCase() as Type;
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  // It takes a list of values only for a string, and only if none of them is empty.
  const isListable = values?.every((value) => typeof value === 'string' && value !== '') ?? true;
  return {
    type,
    description: isListable ? description : `${description ?? 'A value'}. One of ${JSON.stringify(values)}`,
    enum: isListable ? values?.map(String) : undefined,
    minimum,
    maximum,
    required,
    items: items === undefined || Array.isArray(items) ? undefined : subsetOf(items),
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([name, one]) => [name, fieldOf(one)])),
  };
}

export const schemaFor = (schema: z.ZodObject) => subsetOf(describe(schema));

export function declarationOf({ name, description, input }: ToolDeclaration): FunctionDeclaration {
  return {
    name,
    description,
    parameters: Object.keys(input.shape).length > 0 ? schemaFor(input) : undefined,
  };
}

/** Reads back the fields that were asked for as JSON text. Text that is not JSON is left for the tool to refuse. */
export function argumentsFor(tool: ToolDeclaration | undefined, args: Record<string, unknown>) {
  const fields = (tool && describe(tool.input).properties) ?? {};
  const read = Object.entries(args).map(([name, value]): [string, unknown] => {
    try {
      return [
        name,
        typeof value === 'string' && name in fields && isFreeForm(fields[name]) ? parseExact(value) : value,
      ];
    } catch {
      return [name, value];
    }
  });
  return Object.fromEntries(read);
}

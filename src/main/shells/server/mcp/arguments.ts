// Models and clients often send an object as JSON text, or null for an argument that they leave out.
import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { isNumber, parseExact } from '../../../../shared/json.ts';

const typed = z.object({ type: z.union([z.string(), z.array(z.string())]) });
const choice = z.object({ anyOf: z.array(z.unknown()).optional(), oneOf: z.array(z.unknown()).optional() });

/** Null if the schema does not say. */
function typesOf(schema: unknown): string[] | null {
  const type = typed.safeParse(schema).data?.type;
  if (type !== undefined) return [type].flat();
  const { anyOf, oneOf } = choice.safeParse(schema).data ?? {};
  const lists = (anyOf ?? oneOf)?.map(typesOf);
  return lists?.every((list) => list !== null) ? lists.flat() : null;
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  if (isNumber(value)) return 'number';
  return Array.isArray(value) ? 'array' : typeof value;
}

function read(value: unknown, types: string[]): unknown {
  if (typeof value !== 'string' || types.includes('string')) return value;
  try {
    const parsed = parseExact(value);
    return types.some((type) => type.replace('integer', 'number') === typeOf(parsed)) ? parsed : value;
  } catch {
    return value;
  }
}

/** Most calls have nothing that could need reading, and are spared the search for their tool's schema. */
export const mayNeedReading = (input: Record<string, unknown>) =>
  Object.values(input).some(
    (value) => value === null || (typeof value === 'string' && /^\s*([[{\d-]|true|false)/.test(value)),
  );

/** Changes only a value that the tool would refuse as it stands, and leaves the refusal of any other to dispatch. */
export function readArguments(input: Record<string, unknown>, { properties = {} }: Tool['inputSchema']) {
  const fields = Object.entries(input).flatMap(([name, value]) => {
    const types = Object.hasOwn(properties, name) ? typesOf(properties[name]) : null;
    if (!types) return [[name, value] as const];
    return value === null && !types.includes('null') ? [] : [[name, read(value, types)] as const];
  });
  return Object.fromEntries(fields);
}

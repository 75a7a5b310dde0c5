// Turns what is typed on a command line into an operation's input, by that input's own schema.
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { z } from 'zod';
import { toAtomic } from '../main/platform/operations/input.ts';
import { invalid } from '../shared/errors.ts';
import { parseExact } from '../shared/json.ts';
import type { Field } from './catalogue.ts';

/** Text that cannot be converted is passed on unchanged, so that dispatch refuses it and names the rule. */
export function readField(
  name: string,
  { type, isNullable }: Pick<Field, 'type' | 'isNullable'>,
  typed: string,
): unknown {
  // A null list means no limit, so "all" gives null and "none" gives an empty list.
  if (isNullable && typed === (type === 'array' ? 'all' : 'none')) return null;
  if (isNullable && typed === 'none') return [];
  if (name === 'path') return resolve(typed);
  if (type === 'amount') return toAtomic(typed);
  if (type === 'integer') return /^-?\d+$/.test(typed) ? Number(typed) : typed;
  if (type === 'array' && typed.startsWith('['))
    return parseJson(typed, z.array(z.unknown()), `${name} must be a JSON list.`);
  if (type === 'array') return typed.split(',').flatMap((item) => item.trim() || []);
  return type === 'object' ? parseObject(typed, name) : typed;
}

/** Reads a flag that belongs to no operation. */
export const readAs = (field: z.ZodType<string>, type: string) => (typed: string) => {
  const read = field.safeParse(readField('', { type, isNullable: false }, typed));
  if (read.success) return read.data;
  throw new InvalidArgumentError(`It ${read.error.issues[0]?.message}`);
};

export function parseObject(typed: string, what: string): Record<string, unknown> {
  const rule = `${what} must be a JSON object, such as '{"name": "value"}'.`;
  return parseJson(typed, z.record(z.string(), z.unknown()), rule);
}

function parseJson<Value>(typed: string, shape: z.ZodType<Value>, rule: string): Value {
  try {
    return shape.parse(parseExact(typed));
  } catch {
    throw invalid(rule);
  }
}

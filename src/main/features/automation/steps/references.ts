// {"$ref": "steps.first.output.summary"} in a step's arguments stands for a whole value, and {"$join": [...]} for the
// text of several. Both are data: no text is ever searched for them.
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { isObject } from '../../../../shared/json.ts';

export const reference = z.strictObject({
  $ref: z.string().describe('Names and list positions with dots between, such as steps.summary.output'),
  as: z.literal('text').optional().describe('Gives any other value as JSON text'),
  default: z.unknown().optional().describe('Used as it stands where the value is missing or null'),
});

const join = z.strictObject({ $join: z.unknown(), with: z.string().optional() });

const MOST_JOINED_CHARACTERS = 1_000_000;
export const MOST_REFERENCED_CHARACTERS = 32_000_000;

export interface Reference {
  /** Where it stands in the arguments. */
  at: string[];
  path: string[];
}

/** A JSON Schema's own "$ref" starts with "#" or a URL, and is left alone. */
const isOurs = (value: unknown) =>
  isObject(value) && typeof value.$ref === 'string' && !/[#/]/.test(value.$ref);

const referenceIn = (value: unknown) => (isOurs(value) ? reference.safeParse(value).data : undefined);

const joinIn = (value: unknown) =>
  isObject(value) && '$join' in value ? join.safeParse(value).data : undefined;

export function referencesIn(value: unknown, at: string[] = []): Reference[] {
  const found = referenceIn(value);
  if (found) return [{ at, path: found.$ref.split('.') }];
  if (!isObject(value)) return [];
  const inner = Object.entries(value).flatMap(([key, field]) => referencesIn(field, [...at, key]));
  // The joined text takes the place of the whole.
  return joinIn(value) ? inner.map(({ path }) => ({ at, path })) : inner;
}

/** Where a $ref or a $join has a field that it should not, and so would be passed on as plain data. */
export function misspeltAt(value: unknown, at: string[] = []): string[] | undefined {
  if (!isObject(value) || referenceIn(value)) return undefined;
  if (isOurs(value) || ('$join' in value && !joinIn(value))) return at;
  return Object.entries(value)
    .map(([key, inner]) => misspeltAt(inner, [...at, key]))
    .find(Boolean);
}

/** Follows own fields and list positions only. Undefined where there is none. */
export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce(
    (value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined),
    root,
  );
}

export const asText = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));

const sizes = new WeakMap<object, number>();

function sizeOf(value: unknown): number {
  if (!isObject(value)) return String(value).length;
  const size = sizes.get(value) ?? JSON.stringify(value).length;
  sizes.set(value, size);
  return size;
}

/** Resolved values are not searched again, so a seller's reply cannot inject references. */
function resolverFor(scope: object) {
  /** Many references to one large value would otherwise fill the memory. */
  let referencedCharacters = 0;

  function any(value: unknown, at: string[]): unknown {
    if (!isObject(value)) return value;
    const unresolved = (cause: string, code: Uppercase<string> = 'UNRESOLVED_REFERENCE') =>
      new GovernorError(code, `${at.join('.')}: ${cause}`);
    function count(characters: number): void {
      if ((referencedCharacters += characters) > MOST_REFERENCED_CHARACTERS)
        throw unresolved(
          `references bring at most ${MOST_REFERENCED_CHARACTERS} characters together.`,
          'RESULT_TOO_LARGE',
        );
    }

    const found = referenceIn(value);
    if (found) {
      const named = valueAt(scope, found.$ref.split('.'));
      const target = found.default === undefined ? named : (named ?? found.default);
      if (target === undefined) {
        throw unresolved(
          `there is no value at ${JSON.stringify(found.$ref.slice(0, 200))}. Look at what the earlier steps gave.`,
        );
      }
      count(sizeOf(target));
      return found.as === 'text' ? asText(target) : target;
    }

    const joined = joinIn(value);
    if (joined) {
      const between = joined.with ?? '';
      const parts = [any(joined.$join, at)].flat().flatMap((part) => (part === null ? [] : asText(part)));
      const added = between.length * Math.max(0, parts.length - 1);
      if (parts.reduce((sum, part) => sum + part.length, added) > MOST_JOINED_CHARACTERS)
        throw unresolved(`a $join makes at most ${MOST_JOINED_CHARACTERS} characters.`, 'RESULT_TOO_LARGE');
      count(added);
      return parts.join(between);
    }

    if (Array.isArray(value)) return value.map((item, index) => any(item, [...at, String(index)]));
    return fields(value, at);
  }

  const fields = (value: Record<string, unknown>, at: string[]): Record<string, unknown> =>
    Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, any(inner, [...at, key])]));

  return { any, fields };
}

export const resolve = (value: unknown, scope: object, at: string[] = []) =>
  resolverFor(scope).any(value, at);

export const resolveFields = (fields: Record<string, unknown>, scope: object, at: string[] = []) =>
  resolverFor(scope).fields(fields, at);

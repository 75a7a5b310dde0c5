import { isObject } from '../../shared/json.ts';

export const MAX_NESTING = 32;

/** Call this before a seller's JSON is given to anything recursive, including `JSON.stringify`. */
export function isTooDeep(value: unknown, levelsLeft = MAX_NESTING): boolean {
  if (!isObject(value)) return false;
  return levelsLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, levelsLeft - 1));
}

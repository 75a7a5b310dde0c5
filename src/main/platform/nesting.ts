import { isObject } from '../../shared/json.ts';

export const MAX_NESTING = 32;

/** Checked before a seller's JSON meets anything recursive, `JSON.stringify` included. */
export function isTooDeep(value: unknown, levelsLeft = MAX_NESTING): boolean {
  if (!isObject(value)) return false;
  return levelsLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, levelsLeft - 1));
}

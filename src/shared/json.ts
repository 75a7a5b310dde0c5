// JSON in which no number is rounded. Long numbers pass through `JSON.parse` as marked strings, because Node 20 and
// the MCP SDK give no access to a number's source text.
import { compareDecimals, normalDecimal } from './decimal.ts';

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$/;

/** A JSON number that a float would round, or that is beyond 2^53. `String(number)` gives its digits. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    if (!JSON_NUMBER.test(text))
      throw new SyntaxError('An ExactNumber is made from the text of a JSON number.');
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  /** Node 20 has no `rawJSON`, so there `JSON.stringify` writes the digits as a string. */
  toJSON(): unknown {
    return 'rawJSON' in JSON ? JSON.rawJSON(this.text) : this.text;
  }
}

export const isNumber = (value: unknown): value is number | ExactNumber =>
  typeof value === 'number' || value instanceof ExactNumber;

/** An object or a list. */
export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !(value instanceof ExactNumber);

/** A float this large stands for many integers, so it may have been rounded on its way here. */
export const isUnsafeFloat = (value: unknown) =>
  typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER);

/** A float is never written with more than 17 significant digits. */
const OVER_17_DIGITS = /^[-+0.]*[1-9][\d.]{17}[0.]*[1-9]/;

/** Whether the float nearest to this decimal is written back with the same value. */
export function fitsFloat(text: string): boolean {
  const float = Number(text);
  if (isUnsafeFloat(float) || OVER_17_DIGITS.test(text)) return false;
  // Its exponent may be megabytes long.
  if (float === 0) return !/^[^eE]*[1-9]/.test(text);
  const written = String(float);
  return written === text || compareDecimals(written, text) === 0;
}

/** Takes a decimal as people write it, such as +1.5 or .5. */
export function numberFrom(text: string): number | ExactNumber {
  if (fitsFloat(text)) return Number(text);
  return new ExactNumber(JSON_NUMBER.test(text) ? text : normalDecimal(text));
}

/** The mark is random, so that no string in the data is mistaken for a number. */
const MARK = `number-${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}:`;

/** A float holds any number this short that has no exponent. */
const SAFE_CHARACTERS = 15;

function endOfString(json: string, start: number): number {
  for (let end = json.indexOf('"', start + 1); end >= 0; end = json.indexOf('"', end + 1)) {
    let slashes = 0;
    while (json[end - 1 - slashes] === '\\') slashes++;
    if (slashes % 2 === 0) return end + 1;
  }
  return json.length;
}

const isDigit = (character: string) => character >= '0' && character <= '9';

/** Turns each number that a float would change into a string for `unmarkNumbers`. Takes JSON, or whole lines of it. */
export function markNumbers(json: string): string {
  let marked = '';
  let copied = 0;
  for (let at = 0; at < json.length;) {
    const start = at;
    const first = json.charAt(at++);
    if (first === '"') at = endOfString(json, start);
    if (first !== '-' && !isDigit(first)) continue;

    let hasExponent = false;
    for (let next = json.charAt(at); ; next = json.charAt(++at)) {
      if (next === 'e' || next === 'E') hasExponent = true;
      else if (!isDigit(next) && next !== '.' && next !== '-' && next !== '+') break;
    }
    if (at - start <= SAFE_CHARACTERS && !hasExponent) continue;
    const text = json.slice(start, at);
    if (!JSON_NUMBER.test(text) || fitsFloat(text)) continue;
    marked += `${json.slice(copied, start)}"${MARK}${text}"`;
    copied = at;
  }
  return copied === 0 ? json : marked + json.slice(copied);
}

/** Calls back with every value below `root`, and where it is. It does not recurse, since a seller chooses the depth. */
function walk(
  root: object,
  visit: (value: unknown, parent: Record<string, unknown>, key: string | number) => void,
): void {
  const left: unknown[] = [root];
  for (let parent = left.pop(); isObject(parent); parent = left.pop()) {
    for (const key of Array.isArray(parent) ? parent.keys() : Object.keys(parent)) {
      const value = parent[key];
      if (isObject(value)) left.push(value);
      visit(value, parent, key);
    }
  }
}

const isMarked = (value: unknown): value is string => typeof value === 'string' && value.startsWith(MARK);

/** Puts a number back for each marked string, in place. */
export function unmarkNumbers(
  marked: unknown,
  read = (text: string): unknown => new ExactNumber(text),
): unknown {
  const root = [marked];
  walk(root, (value, parent, key) => {
    if (isMarked(key)) throw new SyntaxError('A key must be in quotes.');
    if (isMarked(value)) parent[key] = read(value.slice(MARK.length));
  });
  return root[0];
}

/** As `JSON.parse`, with an `ExactNumber` wherever a float would not do. `JSON.stringify` writes those back. */
export function parseExact(json: string): unknown {
  const marked = markNumbers(json);
  if (marked === json) return JSON.parse(json);
  try {
    return unmarkNumbers(JSON.parse(marked));
  } catch (error) {
    // This throws the error that quotes the text as it was given.
    JSON.parse(json);
    throw error;
  }
}

const MARKED_STRING = new RegExp(`"${MARK}([^"]+)"`, 'g');

/**
 * As `JSON.stringify`, for values from a user's program: it also writes a bigint, and works on Node 20.
 * Throws a RangeError for a float that may have been rounded.
 */
export function stringifyExact(value: unknown): string {
  const marked = JSON.stringify(value, function (this: Record<string, unknown>, key, written: unknown) {
    const given = this[key];
    if (typeof given === 'bigint' || given instanceof ExactNumber) return MARK + String(given);
    if (!isUnsafeFloat(written)) return written;
    throw new RangeError(
      `The number ${String(written)} cannot be sent exactly. Give one beyond 2^53 as a bigint or an ExactNumber.`,
    );
  });
  return marked.replace(MARKED_STRING, '$1');
}

/** Whether two JSON values are equal, whatever the order of their keys. */
export function isSameJson(
  left: unknown,
  right: unknown,
  isSameNumber: (left: number | ExactNumber, right: number | ExactNumber) => boolean,
): boolean {
  if (isNumber(left) && isNumber(right)) return isSameNumber(left, right);
  if (!isObject(left) || !isObject(right)) return left === right;
  const keys = Object.keys(left);
  return (
    Array.isArray(left) === Array.isArray(right) &&
    keys.length === Object.keys(right).length &&
    keys.every((key) => Object.hasOwn(right, key) && isSameJson(left[key], right[key], isSameNumber))
  );
}

export function hasExactNumber(json: unknown): boolean {
  let isFound = false;
  walk([json], (value) => (isFound ||= value instanceof ExactNumber));
  return isFound;
}

/** Returns a copy with the nearest floats. Use it only for data that is neither a request nor goods, such as a schema. */
export function withFloats<Value>(value: Value): Value {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the same JSON, read again
  return hasExactNumber(value) ? (JSON.parse(JSON.stringify(value)) as Value) : value;
}

import { normalDecimal } from '../../../shared/decimal.ts';
import { invalid } from '../../../shared/errors.ts';
import { ExactNumber, isUnsafeFloat } from '../../../shared/json.ts';

const MOST_CHARACTERS = 100_000;
const MOST_DEPTH = 32;

/** A purchase's input as one JSON text. Key order, a number's spelling and whitespace around `text` do not change it. */
export function canonicalInput(input: Record<string, unknown>): string {
  const trimmed = typeof input.text === 'string' ? { ...input, text: input.text.trim() } : input;
  const canonical = write(trimmed, 1);
  if (canonical.length > MOST_CHARACTERS) {
    throw invalid(`input must be at most ${MOST_CHARACTERS} characters as JSON.`);
  }
  return canonical;
}

function write(value: unknown, depth: number): string {
  if (value instanceof ExactNumber) return normalDecimal(value.text);
  if (isUnsafeFloat(value)) {
    // Another program's parser has rounded it, so the seller would be paid to work on another number.
    throw invalid(
      `The number ${String(value)} in input may have been rounded before it reached Governor. Send it in JSON text, or as a string.`,
    );
  }
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (depth > MOST_DEPTH) {
    throw invalid(`input must be nested at most ${MOST_DEPTH} levels deep.`);
  }
  if (Array.isArray(value)) return `[${value.map((item) => write(item, depth + 1)).join()}]`;
  const fields = Object.entries(value)
    .filter(([, field]) => field !== undefined)
    .sort(([left], [right]) => (left < right ? -1 : 1))
    .map(([key, field]) => `${JSON.stringify(key)}:${write(field, depth + 1)}`);
  return `{${fields.join()}}`;
}

/** The input's text, or its JSON where it has none. */
export const previewOf = (input: Record<string, unknown>, canonical?: string) =>
  typeof input.text === 'string' ? input.text.trim() : (canonical ?? canonicalInput(input));

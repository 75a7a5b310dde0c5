// Inputs in the form that they are hashed and stored in. Text also passes between threads far faster than objects do.
import { invalid, within } from '../../../../../shared/errors.ts';
import { parseExact } from '../../../../../shared/json.ts';
import type { Input } from '../../steps/format.ts';
import { cellLimit, readInput } from './inputs.ts';

/** Each cell is kept with its column's name, so a table grows as it is read. */
const MOST_JSON_CHARACTERS = 64_000_000;

/** Each input as JSON text. A list has one text for each item. */
export type JsonInputs = Record<string, string | string[]>;

export interface GivenInput {
  name: string;
  /** The prefix of an error message about this input. */
  place: string;
  input: Input;
  text: string;
  /** False if it was given as text. */
  isJson: boolean;
}

export function jsonInputsOf(given: GivenInput[]): JsonInputs {
  const limit = cellLimit();
  let characters = 0;

  function jsonOf(value: unknown): string {
    const json = JSON.stringify(value);
    if ((characters += json.length) <= MOST_JSON_CHARACTERS) return json;
    throw invalid(
      `The inputs may come to ${MOST_JSON_CHARACTERS} characters together, as JSON. Split the job, or shorten the columns' names.`,
    );
  }

  return Object.fromEntries(
    given.map(({ name, place, input, text, isJson }) =>
      within(place, () => {
        const value = readInput(input, isJson ? parseExact(text) : text, limit);
        return [name, Array.isArray(value) ? value.map(jsonOf) : jsonOf(value)];
      }),
    ),
  );
}

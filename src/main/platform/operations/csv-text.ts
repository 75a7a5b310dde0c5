import { stringify } from 'csv-stringify/sync';
import { ExactNumber } from '../../../shared/json.ts';

/** An exact number is not escaped, because a minus sign before digits is not a formula. */
const cellOf = (value: object) =>
  value instanceof ExactNumber ? { value: value.text, escape_formulas: false } : JSON.stringify(value);

/**
 * A cell that a spreadsheet would run as a formula is written as text. One with another separator in it is quoted,
 * since some spreadsheets split at those too, and would find a formula after it.
 */
export const csvText = (rows: unknown[][], { bom = false } = {}) =>
  stringify(rows, { escape_formulas: true, quoted_match: /[;\t\r]/, bom, cast: { object: cellOf } });

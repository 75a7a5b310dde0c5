import { stringify } from 'csv-stringify/sync';

/**
 * A cell that a spreadsheet would run as a formula is written as text. One with another separator in it is quoted,
 * since some spreadsheets split at those too, and would find a formula after it.
 */
export const csvText = (rows: unknown[][], { bom = false } = {}) =>
  stringify(rows, { escape_formulas: true, quoted_match: /[;\t\r]/, bom });

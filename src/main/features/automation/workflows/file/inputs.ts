// A run's inputs, from JSON values or from text as people type and save it.
import { invalid, within } from '../../../../../shared/errors.ts';
import { isObject, numberFrom } from '../../../../../shared/json.ts';
import { flagOf, lettersOf, tableIn } from '../../../../platform/operations/table.ts';
import { parseJson, problemAt, withoutWrapping } from '../../../../platform/operations/text-file.ts';
import { asText, valueAt } from '../../steps/references.ts';
import { isTooDeep, MAX_NESTING } from '../../../../platform/nesting.ts';
import { indexIn } from '../../steps/conditions.ts';
import { type Input, listed, MOST_CELLS, MOST_INPUT_CHARACTERS, MOST_ITEMS } from '../../steps/format.ts';

type Columns = NonNullable<Input['columns']>;
type Row = Record<string, unknown>;

/** One limit covers all of a run's tables, because each could be small as text and huge once parsed. */
export const cellLimit = (most = MOST_CELLS) => ({ most, used: 0 });
type CellLimit = ReturnType<typeof cellLimit>;

const tooMany = () => invalid(`It must have at most ${MOST_ITEMS} items.`);
const quoted = (value: unknown) => JSON.stringify(value).slice(0, 40);

/** Spreadsheets save with semicolons where a comma marks decimals. */
function numberOf(given: unknown, commaMayBeDecimal = false) {
  const typed = asText(given).normalize('NFKC').trim().replace('−', '-');
  const text = commaMayBeDecimal ? typed.replace(',', '.') : typed;
  if (commaMayBeDecimal && /^[-+]?[1-9]\d{0,2}\.\d{3}$/.test(text))
    throw invalid(
      `${quoted(given)} could have thousands or decimals. Leave the mark out, or add a 0 at the end.`,
    );
  if (/^[-+]?(\d+(\.\d+)?|\.\d+)(e[-+]?\d+)?$/i.test(text)) return numberFrom(text);
  throw invalid(
    `${quoted(given)} is not a plain number. Write it like 1234.5, with no comma, unit or space.`,
  );
}

function booleanOf(given: unknown): boolean {
  const flag = typeof given === 'string' ? flagOf(given.trim()) : given;
  if (typeof flag === 'boolean') return flag;
  throw invalid(`${quoted(given)} is neither yes nor no.`);
}

function textOf(given: unknown): string {
  if (typeof given === 'string') return given;
  throw invalid(`${quoted(given)} is not text. Put it in quotes.`);
}

function wordOf(given: unknown, words: string[]): string {
  const word = words[indexIn(words, textOf(given))];
  if (word !== undefined) return word;
  throw invalid(`${quoted(given)} is not one of ${listed(words)}.`);
}

function rowOf(
  columns: [string, Columns[string]][],
  cellIn: (column: string) => unknown,
  separator?: string,
): Row {
  const cells = columns.map(([column, type]): [string, unknown] => {
    const cell = cellIn(column) ?? '';
    return within(`${column}: `, () => {
      if (Array.isArray(type)) return [column, wordOf(cell, type)];
      if (type === 'boolean') return [column, booleanOf(cell)];
      if (cell !== '')
        return [column, type.startsWith('text') ? textOf(cell) : numberOf(cell, separator === ';')];
      if (type.endsWith('?')) return [column, null];
      throw invalid(`it is empty. Fill it in, remove the row, or declare the column as "${type}?".`);
    });
  });
  return Object.fromEntries(cells);
}

const isRequired = (type: Columns[string] | undefined) => type !== 'text?' && type !== 'number?';

/** Each row is kept with every column, so a short text could otherwise become a vast table. */
function takeCells(rows: number, columns: Columns, cells: CellLimit): void {
  if (rows > MOST_ITEMS) throw tooMany();
  if ((cells.used += rows * Object.keys(columns).length) > cells.most)
    throw invalid(
      `The tables may have at most ${cells.most} cells together. Split the job, or declare fewer columns.`,
    );
}

function rowsInCsv(text: string, columns: Columns, limit: CellLimit): Row[] {
  const names = Object.keys(columns);
  const required = names.filter((name) => isRequired(columns[name]));
  const plain = names.filter((name) => !/^text\??$/.test(String(columns[name])));
  const table = tableIn(text, { noun: 'row', most: MOST_ITEMS, columns: names, required, plain });
  if (!table) throw problemAt(1, `a table needs a header row with ${listed(names)}`);
  takeCells(table.records.length, columns, limit);
  const types = Object.entries(columns);
  const places = new Map(table.columns.map((column, index) => [column, index]));
  return table.records.map(({ line, cells }) =>
    within(`Line ${line}, `, () =>
      rowOf(types, (column) => cells[places.get(column) ?? -1], table.separator),
    ),
  );
}

/**
 * Fields are matched like CSV headings. A required field that no row has is an error, so that a misspelt
 * "confidential" is not read as false.
 */
function rowsInList(list: unknown, columns: Columns, limit: CellLimit): Row[] {
  if (!Array.isArray(list)) throw invalid('It must be CSV text, or a list of objects.');
  takeCells(list.length, columns, limit);
  const types = Object.entries(columns);
  const byLetters = new Map(Object.keys(columns).map((column) => [lettersOf(column), column]));
  const unseen = new Set(Object.keys(columns).filter((column) => isRequired(columns[column])));
  const rows = list.map((row: unknown, index) => {
    if (!isObject(row) || Array.isArray(row)) throw invalid(`Row ${index + 1} must be an object.`);
    const others = new Map(
      Object.keys(row).map((key) => [
        Object.hasOwn(columns, key) ? key : byLetters.get(lettersOf(key)),
        row[key],
      ]),
    );
    for (const column of unseen) if (others.has(column)) unseen.delete(column);
    return within(`Row ${index + 1}, `, () =>
      rowOf(types, (column) => valueAt(row, [column]) ?? others.get(column)),
    );
  });
  if (rows.length > 0 && unseen.size > 0)
    throw invalid(`No row has ${listed([...unseen])}. Add it to one at least.`);
  return rows;
}

const startsAsJsonList = (text: string) => /^\s*\[\s*([[\]{"]|$)|^\s*\[[^\n]*\]\s*$/.test(text);

function shallow(value: unknown): unknown {
  if (isTooDeep(value)) throw invalid(`It must be nested at most ${MAX_NESTING} deep.`);
  return value;
}

function tableOf(given: unknown, columns: Columns, limit: CellLimit): Row[] {
  if (typeof given !== 'string') return rowsInList(given, columns, limit);
  const text = withoutWrapping(given);
  return startsAsJsonList(text)
    ? rowsInList(shallow(parseJson(text)), columns, limit)
    : rowsInCsv(text, columns, limit);
}

/** As text, a list is JSON, or has one item on each line. */
function listOf(given: unknown): unknown[] {
  const text = typeof given === 'string' ? withoutWrapping(given) : null;
  if (text !== null && !startsAsJsonList(text)) return text.split('\n').flatMap((line) => line.trim() || []);
  const list: unknown = text === null ? given : parseJson(text);
  if (Array.isArray(list)) return list;
  throw invalid('It must be a list, or text with one item on each line.');
}

function objectOf(given: unknown): object {
  const value = typeof given === 'string' ? parseJson(withoutWrapping(given)) : given;
  if (isObject(value) && !Array.isArray(value)) return value;
  throw invalid('It must be a JSON object.');
}

/** Returns a string as it is, and any other value as JSON. */
export function textGiven(given: unknown): string {
  const text = asText(shallow(given));
  if (text.length <= MOST_INPUT_CHARACTERS) return text;
  throw invalid(`It must be at most ${MOST_INPUT_CHARACTERS} characters.`);
}

export function readInput({ type, columns = {} }: Input, given: unknown, limit = cellLimit()): unknown {
  textGiven(given);
  const readers = { text: textOf, number: numberOf, boolean: booleanOf, list: listOf, object: objectOf };
  if (type === 'table') return tableOf(given, columns, limit);
  const value = readers[type](given);
  if (Array.isArray(value) && value.length > MOST_ITEMS) throw tooMany();
  return shallow(value);
}

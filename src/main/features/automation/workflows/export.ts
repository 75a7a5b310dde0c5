// A run's results as a stream of text. The core and a command that reaches it over HTTP both write files from this.
import { formatUsdc } from '../../../../shared/amount.ts';
import { isNumber } from '../../../../shared/json.ts';
import { csvText } from '../../../platform/operations/csv-text.ts';
import { jsonArray } from '../../../platform/operations/json-text.ts';
import { asText } from '../steps/references.ts';
import type { ResultsView, RunView } from './views.ts';

type Row = ResultsView['results'][number];
type ReadPage = (from: string | undefined) => ResultsView | Promise<ResultsView>;

const COLUMNS: Record<string, (row: Row) => unknown> = {
  step: ({ step }) => step,
  item: ({ item }) => item,
  label: ({ label }) => label,
  status: ({ status }) => status,
  value: ({ value }) => (value === null || isNumber(value) ? value : asText(value)),
  amount_usdc: ({ amount }) => formatUsdc(amount),
  code: ({ code }) => code,
  message: ({ message }) => message,
  attempt_id: ({ attempt_id }) => attempt_id,
};

export const formatOf = (path: string) => (/\.csv$/i.test(path) ? 'csv' : 'json');

async function* pagesOf(readPage: ReadPage): AsyncGenerator<Row[]> {
  for (let from: string | null | undefined; from !== null;) {
    const page: ResultsView = await readPage(from);
    if (page.results.length > 0) yield page.results;
    from = page.next;
  }
}

export async function* exportRun(
  run: RunView,
  format: 'json' | 'csv',
  readPage: ReadPage,
): AsyncGenerator<string> {
  if (format === 'csv') {
    // Without a byte order mark, Excel misreads UTF-8.
    yield csvText([Object.keys(COLUMNS)], { bom: true });
    for await (const rows of pagesOf(readPage))
      yield csvText(rows.map((row) => Object.values(COLUMNS).map((cell) => cell(row))));
    return;
  }
  yield `${JSON.stringify(run).slice(0, -1)},\n"results":`;
  yield* jsonArray(pagesOf(readPage));
  yield '}\n';
}

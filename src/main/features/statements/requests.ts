// The inputs, outputs and work of the buyer's and the vendor's statement operations.
import { z } from 'zod';
import { boundedInteger } from '../../../shared/fields.ts';
import {
  type Grouping,
  type Row,
  rowView,
  STATEMENT_FORMATS,
  statementView,
} from '../../../shared/statement.ts';
import { assertMayHoldReport, replaceFile } from '../../platform/storage/replace-file.ts';
import type { Drawn } from './statement.ts';

export const rowsField = boundedInteger(0, 1000).default(100).describe('How many of its first rows to give');

export const formatField = z
  .enum(STATEMENT_FORMATS)
  .default('json')
  .describe('With `by`, a CSV file has those totals in place of the rows');

export const summaryView = statementView.extend({
  rows: z.array(rowView),
  has_more_rows: z.boolean().describe('An export has them all'),
});

export async function summaryOf(drawn: Drawn, limit: number): Promise<z.input<typeof summaryView>> {
  const rows: Row[] = [];
  for await (const page of drawn.rows()) {
    rows.push(...page);
    if (rows.length > limit) break;
  }
  return { ...drawn.statement, rows: rows.slice(0, limit), has_more_rows: rows.length > limit };
}

interface FileRequest {
  path: string;
  format: z.output<typeof formatField>;
  by?: Grouping;
}

export async function writeStatement(
  draw: () => Promise<Drawn>,
  { path, format, by }: FileRequest,
  dataDir: string,
) {
  assertMayHoldReport(dataDir, path);
  const drawn = await draw();
  if (format === 'pdf') return replaceFile(path, (await import('./pdf.ts')).statementPdf(drawn));
  const { statementCsv, statementJson, totalsCsv } = await import('./text-files.ts');
  if (format === 'json') return replaceFile(path, statementJson(drawn));
  return replaceFile(path, by ? totalsCsv(drawn.statement, by) : statementCsv(drawn));
}

import { join } from 'node:path';
import type { Ledger, LedgerSnapshot } from '../../core/ledger/ledger.ts';
import { yieldOnly, type ReportProgress } from '../../platform/operations/long-jobs.ts';
import { filePath } from '../../platform/operations/paths.ts';
import { assertMayHoldReport, replaceFile } from '../../platform/storage/replace-file.ts';
import { type ExpenseFilter, expensesCsv, sessionJson } from './exports.ts';

export const reportPath = filePath
  .optional()
  .describe("Where to write it; the data directory's reports folder otherwise");

export type Reports = ReturnType<typeof createReports>;

/** Each writes a file, whole or not at all, and gives its path. */
export function createReports(ledger: Ledger, dataDir: string) {
  /** A report that is not a session's has a dot in its stem, which no session's name has. */
  const defaultPath = (name: string) => join(dataDir, 'reports', name);

  async function text(path: string, content: Iterable<string> | AsyncIterable<string>): Promise<string> {
    assertMayHoldReport(dataDir, path);
    await replaceFile(path, content);
    return path;
  }

  async function fromSnapshot(path: string, content: (snapshot: LedgerSnapshot) => AsyncGenerator<string>) {
    const snapshot = await ledger.snapshot();
    return text(path, content(snapshot)).finally(() => snapshot.close());
  }

  return {
    defaultPath,
    text,
    async session(
      session_id: string,
      format: 'json' | 'csv',
      path = defaultPath(`${session_id}.${format}`),
      reportProgress = yieldOnly,
    ) {
      await ledger.session(session_id);
      return fromSnapshot(path, (snapshot) =>
        format === 'json'
          ? sessionJson(snapshot, session_id, reportProgress)
          : expensesCsv(snapshot, { session_id }, reportProgress),
      );
    },
    expenses: (
      filter: ExpenseFilter,
      reportProgress: ReportProgress,
      path = defaultPath('all.expenses.csv'),
    ) => fromSnapshot(path, (snapshot) => expensesCsv(snapshot, filter, reportProgress)),
  };
}

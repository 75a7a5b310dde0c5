import { join } from 'node:path';
import type { Ledger, LedgerSnapshot } from '../../core/ledger/ledger.ts';
import { yieldOnly, type ReportProgress } from '../../platform/operations/long-jobs.ts';
import { assertMayHoldReport, replaceFile } from '../../platform/storage/replace-file.ts';
import { type ExpenseFilter, expensesCsv, sessionJson } from './exports.ts';

export type Reports = ReturnType<typeof createReports>;

/** Each writes one consistent state of the ledger to a file, whole or not at all, and gives its path. */
export function createReports(ledger: Ledger, dataDir: string) {
  const directory = join(dataDir, 'reports');

  async function write(
    path: string,
    content: (snapshot: LedgerSnapshot) => Iterable<string> | AsyncIterable<string>,
  ): Promise<string> {
    assertMayHoldReport(dataDir, path);
    const snapshot = await ledger.snapshot();
    try {
      await replaceFile(path, content(snapshot));
      return path;
    } finally {
      await snapshot.close();
    }
  }

  return {
    async session(
      session_id: string,
      format: 'json' | 'csv',
      path = join(directory, `${session_id}.${format}`),
      reportProgress = yieldOnly,
    ) {
      await ledger.session(session_id);
      return write(path, (snapshot) =>
        format === 'json'
          ? sessionJson(snapshot, session_id, reportProgress)
          : expensesCsv(snapshot, { session_id }, reportProgress),
      );
    },
    async text(path: string, text: Iterable<string> | AsyncIterable<string>) {
      assertMayHoldReport(dataDir, path);
      await replaceFile(path, text);
      return path;
    },
    // The dot keeps this name apart from any session's.
    expenses: (
      filter: ExpenseFilter,
      reportProgress: ReportProgress,
      path = join(directory, 'all.expenses.csv'),
    ) => write(path, (snapshot) => expensesCsv(snapshot, filter, reportProgress)),
  };
}

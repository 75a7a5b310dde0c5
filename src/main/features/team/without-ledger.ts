// The keys of a data directory whose ledger cannot be opened.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { refused, type Reply } from '../../../shared/reply.ts';
import { exportedUnrecorded, exportKey, exportRequest } from '../../core/custody/kept-keys.ts';
import { familyOf } from '../../payments/families.ts';
import { createLog } from '../../platform/log/log.ts';
import { replyToFailure } from '../../platform/operations/dispatch.ts';
import { describeIssues } from '../../platform/operations/issues.ts';
import { connect } from '../../platform/storage/connect.ts';
import { diskStorage } from '../../platform/storage/feature-storage.ts';
import { filesOn } from '../../platform/storage/postgres/shared-files.ts';
import { databaseUrlOf } from '../../platform/settings/database-url.ts';
import type { Settings } from '../../platform/settings/settings.ts';

/** A team's vault is read from this machine's copy of it. */
async function filesOf(settings: Settings, opened: DisposableStack) {
  const [{ dataDir }, url] = [settings, databaseUrlOf(settings)];
  const copy = url && join((await import('./team-storage.ts')).copiesOf(dataDir, url), 'files.sqlite3');
  if (!copy || !existsSync(copy)) return diskStorage(dataDir);
  return filesOn(
    opened.adopt(connect(copy), (database) => void database.close()),
    copy,
  );
}

/** Answers as `export_wallet` does. `failure` is why the ledger did not open. */
export async function exportWithoutLedger(
  settings: Settings,
  input: unknown,
  failure: unknown,
): Promise<Reply> {
  const request = exportRequest.safeParse(input);
  if (!request.success) return refused('INVALID_ARGUMENTS', describeIssues(request.error));
  using opened = new DisposableStack();
  try {
    return exportedUnrecorded(
      await exportKey(await filesOf(settings, opened), request.data, familyOf),
      failure,
    );
  } catch (error) {
    return replyToFailure(error, createLog(settings));
  }
}

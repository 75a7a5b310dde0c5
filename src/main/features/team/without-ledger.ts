// The keys of a data directory whose ledger cannot be opened.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { refused, type Reply } from '../../../shared/reply.ts';
import { exportedUnrecorded, exportKey, exportRequest } from '../../core/custody/kept-keys.ts';
import { VAULT_NAME } from '../../core/custody/vault.ts';
import { familyOf } from '../../payments/families.ts';
import { createLog } from '../../platform/log/log.ts';
import { replyToFailure } from '../../platform/operations/dispatch.ts';
import { describeIssues } from '../../platform/operations/issues.ts';
import { diskStorage } from '../../platform/storage/feature-storage.ts';
import { databaseUrlOf } from '../../platform/settings/database-url.ts';
import type { Settings } from '../../platform/settings/settings.ts';

/** A team's vault is read from this machine's copy of it. */
async function filesOf(settings: Settings) {
  const [{ dataDir }, url] = [settings, databaseUrlOf(settings)];
  const copies = url && (await import('./team-storage.ts')).copiesOf(dataDir, url);
  return diskStorage(copies && existsSync(join(copies, VAULT_NAME)) ? copies : dataDir);
}

/** Answers as `export_wallet` does. `failure` is why the ledger did not open. */
export async function exportWithoutLedger(
  settings: Settings,
  input: unknown,
  failure: unknown,
): Promise<Reply> {
  const request = exportRequest.safeParse(input);
  if (!request.success) return refused('INVALID_ARGUMENTS', describeIssues(request.error));
  try {
    return exportedUnrecorded(await exportKey(await filesOf(settings), request.data, familyOf), failure);
  } catch (error) {
    return replyToFailure(error, createLog(settings));
  }
}

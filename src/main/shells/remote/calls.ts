// Calls a remote server as its operator. The CLI and the control room both use this.
import { isAbsolute, join } from 'node:path';
import { type CallOptions, callWithRetries } from '../../../client/calls.ts';
import { isObject } from '../../../shared/json.ts';
import type { Reply } from '../../../shared/reply.ts';
import { canonicalName } from '../../platform/operations/dispatch.ts';
import { assertMayHoldReport } from '../../platform/storage/replace-file.ts';
import { callWithLocalFile } from './files.ts';
import type { RemoteConfig } from './config.ts';
import { FILE_USES, LOCAL_FILE_USES } from './protocol.ts';
import { addressOf } from './sign-in.ts';

/** Enough to get past an instance that is shutting down, without keeping a person waiting. */
const RETRIES = 2;

export async function callRemote(
  { remoteConfig, dataDir }: { remoteConfig: RemoteConfig; dataDir: string },
  spelling: string,
  given: object,
  options: CallOptions,
): Promise<Reply> {
  const name = canonicalName(spelling);
  const address = addressOf(remoteConfig);
  const isLocal = remoteConfig.socketPath !== undefined;
  const input: Record<string, unknown> = { ...given };
  // A server has its own model key. The isolated service may use the shell's, but cannot read its credential files.
  input.environment =
    isLocal && isObject(input.environment)
      ? { ...input.environment, credentials_file: undefined, gcloud_credentials_file: undefined }
      : undefined;
  const use = isLocal || !LOCAL_FILE_USES.has(name) ? FILE_USES.get(name) : undefined;
  if (name === 'export_session' || name === 'export_expenses')
    input.path ??= join(dataDir, 'reports', reportName(input));

  const { path } = input;
  if (isLocal && name === 'backup' && typeof path === 'string' && isAbsolute(path))
    return (await import('./backups.ts')).downloadBackup(address, path, options);
  if (!use || typeof path !== 'string' || !isAbsolute(path))
    return callWithRetries(address, name, input, { ...options, retries: RETRIES });
  if (use === 'replaces') assertMayHoldReport(dataDir, path);
  return callWithLocalFile(address, name, { ...input, path }, options);
}

function reportName({ session_id, format }: Record<string, unknown>): string {
  if (typeof session_id !== 'string') return 'all.expenses.csv';
  return `${encodeURIComponent(session_id)}.${format === 'csv' ? 'csv' : 'json'}`;
}

// Calls a remote server as its operator. The CLI and the control room both use this.
import { isAbsolute, join } from 'node:path';
import { type CallOptions, callWithRetries } from '../../../client/calls.ts';
import type { Reply } from '../../../shared/reply.ts';
import { canonicalName } from '../../platform/operations/dispatch.ts';
import { assertMayHoldReport } from '../../platform/storage/replace-file.ts';
import { callWithLocalFile } from './files.ts';
import type { RemoteConfig } from './config.ts';
import { FILE_USES } from './protocol.ts';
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
  // This machine's model key and credential files stay here. The server has its own.
  const input: Record<string, unknown> = { ...given, environment: undefined };
  const use = FILE_USES.get(name);
  if (name === 'export_session' || name === 'export_expenses')
    input.path ??= join(dataDir, 'reports', reportName(input));

  const { path } = input;
  if (!use || typeof path !== 'string' || !isAbsolute(path))
    return callWithRetries(address, name, input, { ...options, retries: RETRIES });
  if (use === 'replaces') assertMayHoldReport(dataDir, path);
  return callWithLocalFile(address, name, { ...input, path }, options);
}

function reportName({ session_id, format }: Record<string, unknown>): string {
  if (typeof session_id !== 'string') return 'all.expenses.csv';
  return `${encodeURIComponent(session_id)}.${format === 'csv' ? 'csv' : 'json'}`;
}

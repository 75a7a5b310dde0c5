// Which Governor the command calls, and as whom.
import { callWithRetries } from '../../client/calls.ts';
import { serverUrlFrom } from '../../client/transport.ts';
import { readRemoteConfig } from '../../main/shells/remote/config.ts';
import { findOwner } from '../../main/shells/server/owner-file.ts';
import { withSecretFiles } from '../../main/platform/settings/secret-files.ts';
import { GovernorError } from '../../shared/errors.ts';
import type { Reply } from '../../shared/reply.ts';
import type { Invocation } from '../invocation.ts';

export type Call = (name: string, input: object, signal?: AbortSignal) => Promise<Reply>;

export function callerFor(invocation: Invocation, typedUrl: string | undefined): Call {
  // Ctrl+C aborts only the calls that pass a signal, because another call must still stop the run.
  const never = new AbortController().signal;
  const asOperator: Call = (name, input, signal = never) => invocation.call(name, input, { signal });
  if (typedUrl === undefined) return asOperator;

  const url = serverUrlFrom(typedUrl);
  const token = withSecretFiles(process.env, {}).GOVERNOR_TOKEN?.trim();
  if (token)
    return (name, input, signal) => callWithRetries({ url, token }, name, input, { retries: 0, signal });
  const { dataDir } = invocation.settings();
  const [remoteConfig, port] = [readRemoteConfig(dataDir), findOwner(dataDir)?.port];
  const operated = remoteConfig
    ? [new URL(remoteConfig.url).origin]
    : [`http://127.0.0.1:${port}`, `http://localhost:${port}`];
  if (operated.includes(url.origin)) return asOperator;
  throw new GovernorError(
    'APP_UNREACHABLE',
    `No Governor with this data directory is running at ${url.origin}. Start it, name its --data-dir, or set GOVERNOR_TOKEN to an agent's token.`,
  );
}

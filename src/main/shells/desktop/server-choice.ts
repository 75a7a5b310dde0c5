// Which ledger the desktop works on: its own, or a server's.
import type { SignInRequest } from '../../../shared/bridge.ts';
import { ok, type Reply } from '../../../shared/reply.ts';
import { readRemoteConfig, removeRemoteConfig, writeRemoteConfig } from '../remote/config.ts';
import type { RemoteCore } from '../remote/remote-core.ts';
import { signIn, signOut } from '../remote/sign-in.ts';

interface Parts {
  dataDir: string;
  /** Null while the desktop runs its own core. */
  remote: () => RemoteCore | null;
  /** Closes the core, does something, and opens whichever core the data directory then calls for. */
  reopen: (between: () => void) => Promise<Reply>;
  asReply: (error: unknown) => Reply;
}

export function createServerChoice({ dataDir, remote, reopen, asReply }: Parts) {
  async function enter({ passphrase, ...server }: SignInRequest): Promise<Reply> {
    const reply = await signIn(server, readRemoteConfig(dataDir), async () => passphrase);
    // The token stays out of the window.
    return reply.ok ? reopen(() => writeRemoteConfig(dataDir, reply.data)) : reply;
  }

  async function endSignIn(): Promise<Reply> {
    const remoteConfig = readRemoteConfig(dataDir);
    const reply = remoteConfig ? await signOut(remoteConfig) : ok({});
    remote()?.wake();
    return reply;
  }

  return {
    state: () => remote()?.state() ?? null,
    retry: () => remote()?.wake(),
    signIn: (request: SignInRequest) => enter(request).catch(asReply),
    signOut: () => endSignIn().catch(asReply),
    /** A server that is gone for good must not keep this computer from its own ledger. */
    async leave(): Promise<Reply> {
      if (remote()?.state().status === 'connected') await endSignIn().catch(asReply);
      return reopen(() => removeRemoteConfig(dataDir));
    },
  };
}

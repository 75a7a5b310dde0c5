// The requests that switch the desktop between its own ledger and a server's.
import type { BrowserWindow } from 'electron';
import { z } from 'zod';
import type { HandlersOf, ServerRequests, SignInRequest } from '../../../shared/bridge.ts';
import { messageOf } from '../../../shared/errors.ts';
import { ok, refused, type Reply } from '../../../shared/reply.ts';
import { readRemoteConfig, removeRemoteConfig, writeRemoteConfig } from '../remote/config.ts';
import { readCertificate, signIn, signOut } from '../remote/sign-in.ts';
import type { Core } from '../core.ts';
import { chooseFile } from './files.ts';

const signInSchema = z.object({ url: z.string(), passphrase: z.string(), ca: z.string().optional() });

export function serverRequests(core: Core, window: BrowserWindow): HandlersOf<ServerRequests> {
  const { remote, reopen, asReply } = core;
  const { dataDir } = core.settings;

  async function startSignIn({ passphrase, ...server }: SignInRequest): Promise<Reply> {
    const reply = await signIn(server, readRemoteConfig(dataDir), async () => passphrase);
    // A successful reply holds the token, so it is not passed on to the window.
    return reply.ok ? reopen(() => writeRemoteConfig(dataDir, reply.data)) : reply;
  }

  async function endSignIn(): Promise<Reply> {
    const remoteConfig = readRemoteConfig(dataDir);
    const reply = remoteConfig ? await signOut(remoteConfig) : ok({});
    remote()?.wake();
    return reply;
  }

  return {
    getServer: () => remote()?.state() ?? null,
    retryServer: () => remote()?.wake(),
    signIn: (given) => startSignIn(signInSchema.parse(given)).catch(asReply),
    signOut: () => endSignIn().catch(asReply),
    async leaveServer() {
      // A server that is gone for good must not keep this computer from its own ledger.
      if (remote()?.state().status === 'connected') await endSignIn().catch(asReply);
      return reopen(() => removeRemoteConfig(dataDir));
    },
    async chooseCertificate() {
      const path = await chooseFile(window);
      if (path === null) return null;
      return readCertificate(path).then(ok, (error) => refused('INVALID_ARGUMENTS', messageOf(error)));
    },
  };
}

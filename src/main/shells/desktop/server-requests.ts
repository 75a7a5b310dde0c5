// What the control room may ask about operating a server.
import type { BrowserWindow } from 'electron';
import { z } from 'zod';
import { messageOf } from '../../../shared/errors.ts';
import type { ServerRequests } from '../../../shared/bridge.ts';
import { ok, refused } from '../../../shared/reply.ts';
import { readCertificate } from '../remote/sign-in.ts';
import type { Core } from './core.ts';
import { chooseFile } from './files.ts';
import type { HandlersOf } from './requests.ts';

const signInSchema = z.object({ url: z.string(), passphrase: z.string(), ca: z.string().optional() });

export function serverRequests({ server }: Core, window: BrowserWindow): HandlersOf<ServerRequests> {
  return {
    getServer: server.state,
    signIn: (given) => server.signIn(signInSchema.parse(given)),
    signOut: server.signOut,
    leaveServer: () => server.leave(),
    retryServer: server.retry,
    async chooseCertificate() {
      const path = await chooseFile(window);
      if (path === null) return null;
      return readCertificate(path).then(
        (pem) => ok(pem),
        (error: unknown) => refused('INVALID_ARGUMENTS', messageOf(error)),
      );
    },
  };
}

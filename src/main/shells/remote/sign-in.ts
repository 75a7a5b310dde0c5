import { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import { callOnce } from '../../../client/calls.ts';
import { type Address, serverUrlFrom } from '../../../client/transport.ts';
import { badSetting, invalid } from '../../../shared/errors.ts';
import { ok, refused, type Reply } from '../../../shared/reply.ts';
import { readTextFile } from '../../platform/operations/text-file.ts';
import { stretch, stretchingSchema } from '../../core/custody/vault.ts';
import type { RemoteConfig } from './config.ts';
import { PATHS } from './protocol.ts';

const ANSWER_MS = 20_000;
const MOST_CA_BYTES = 1_000_000;
const NO_SIGN_IN =
  'This machine uses its isolated service, which has no sign-in. To leave it: sudo governor isolate --undo';
const signedIn = z.object({ token: z.string().regex(/^[\w-]+$/) });

export const addressOf = ({ url, token, ca, socketPath }: RemoteConfig): Address => ({
  url: serverUrlFrom(url),
  token,
  ca,
  socketPath,
});

const ask = (remoteConfig: RemoteConfig, path: string, body?: object) =>
  callOnce(addressOf(remoteConfig), {
    path,
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(ANSWER_MS),
  });

/** `earlier` is this machine's saved config. Its token and certificate are reused only for the same server. */
export async function signIn(
  server: { url: string; ca?: string },
  earlier: RemoteConfig | null,
  askPassphrase: () => Promise<string>,
): Promise<Reply<RemoteConfig>> {
  if (earlier?.socketPath) throw badSetting(NO_SIGN_IN);
  const typed = server.url.trim();
  const url = serverUrlFrom(typed.includes('://') ? typed : `https://${typed}`).origin;
  const same = earlier?.url === url ? earlier : null;
  const remoteConfig = { url, token: same?.token ?? 'none', ca: server.ca ?? same?.ca };

  const stretching = await ask(remoteConfig, PATHS.signIn);
  if (!stretching.ok) return refused(stretching.code, stretching.message);
  const key = await stretch(await askPassphrase(), stretchingSchema.parse(stretching.data));
  const reply = await ask(remoteConfig, PATHS.signIn, { key: Buffer.from(key).toString('base64') });
  return reply.ok
    ? ok({ ...remoteConfig, ...signedIn.parse(reply.data) })
    : refused(reply.code, reply.message);
}

export async function signOut(remoteConfig: RemoteConfig): Promise<Reply> {
  if (remoteConfig.socketPath) throw badSetting(NO_SIGN_IN);
  const reply = await ask(remoteConfig, PATHS.signOut, {});
  return reply.code === 'UNAUTHENTICATED' ? ok({}) : reply;
}

export async function readCertificate(path: string): Promise<string> {
  const pem = (await readTextFile(path, MOST_CA_BYTES)).match(
    /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g,
  );
  try {
    if (pem) return pem.map((one) => new X509Certificate(one).toString()).join('');
  } catch {
    // The error below covers this case.
  }
  throw invalid(`${path} must hold a certificate in PEM.`);
}

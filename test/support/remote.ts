import { onTestFinished } from 'vitest';
import { callRemote } from '../../src/main/shells/remote/calls.ts';
import { signIn } from '../../src/main/shells/remote/sign-in.ts';
import { serve } from '../../src/main/shells/server/serve.ts';
import { openTestGovernor, PASSPHRASE } from './governor.ts';
import { scratchDirectory } from './scratch.ts';
import { loopbackCertificate } from './tls.ts';

/** A core served over TLS on loopback, with a passphrase unless it is to share another's `dataDir`. */
export async function startTlsServer(options: Parameters<typeof openTestGovernor>[0] = {}, serving = {}) {
  const governor = await openTestGovernor({ ...options });
  if (!options.dataDir) await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  const tls = await loopbackCertificate(scratchDirectory());
  const server = await serve(governor, { port: 0, exposure: { host: '127.0.0.1', tls }, ...serving });
  onTestFinished(() => server.close());

  const address = { url: server.url, ca: tls.cert };
  const tryPassphrase = (passphrase = PASSPHRASE, earlier = null): Promise<any> =>
    signIn(address, earlier, async () => passphrase);
  const laptop = scratchDirectory();
  const askWith =
    (token: string) =>
    (name, input = {}, call = {}): Promise<any> =>
      callRemote({ remoteConfig: { ...address, token }, dataDir: laptop }, name, input, call);
  return { governor, server, tls, address, laptop, tryPassphrase, askWith };
}

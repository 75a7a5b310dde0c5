import { Agent, request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { scratchDirectory } from '../../../../test/support/scratch.ts';
import { loopbackCertificate } from '../../../../test/support/tls.ts';
import { listen } from './listen.ts';

const PUBLIC_URL = 'https://governor.example.com';

async function start(exposure) {
  const app = { fetch: () => new Response('served') };
  const listener = await listen(app, { port: 0, exposure, directPaths: ['/health'] });
  onTestFinished(() => listener.close());
  return listener;
}

test.for([
  [{ host: '0.0.0.0' }, 'unencrypted'],
  [{ host: '127.0.0.1', publicUrl: PUBLIC_URL }, 'unencrypted'],
  [{ host: '127.0.0.1', behindProxy: true }, '--public-url'],
  [{ host: '::', tls: { cert: '', key: '' } }, '--public-url'],
  [{ host: '127.0.0.1', behindProxy: true, publicUrl: 'http://governor.example.com' }, 'must be https'],
  [{ host: '127.0.0.1', behindProxy: true, publicUrl: `${PUBLIC_URL}/api` }, 'no path'],
  [{ host: '127.0.0.1', tls: { cert: 'not PEM', key: 'not PEM' } }, 'must be a pair'],
] as const)('%j is refused before it listens', async ([exposure, cause]) => {
  await expect(start(exposure)).rejects.toThrow(cause);
});

test('serves TLS, to its own names only', async () => {
  const tls = await loopbackCertificate(scratchDirectory());
  const { url, port } = await start({ host: '127.0.0.1', tls });
  const dispatcher = new Agent({ connect: { ca: tls.cert, servername: 'localhost' } });
  const status = async (headers = {}) => (await request(url, { dispatcher, headers })).statusCode;

  expect(url).toBe(`https://127.0.0.1:${port}`);
  expect(await status()).toBe(200);
  expect(await status({ origin: `http://127.0.0.1:${port}` })).toBe(403);
  expect(await status({ host: 'localhost:1' })).toBe(403);
});

test('behind a proxy, takes the public name over TLS, and probes by address', async () => {
  const { url, port } = await start({ host: '127.0.0.1', behindProxy: true, publicUrl: PUBLIC_URL });
  const status = async (headers, path = '/') =>
    (await request(`http://127.0.0.1:${port}${path}`, { headers })).statusCode;
  const proxied = { host: 'governor.example.com', 'x-forwarded-proto': 'https' };

  expect(url).toBe(PUBLIC_URL);
  expect(await status(proxied)).toBe(200);
  expect(await status({ ...proxied, host: 'Governor.example.com:443', origin: PUBLIC_URL })).toBe(200);
  expect(await status({ ...proxied, 'x-forwarded-proto': 'https, http' })).toBe(403);
  expect(await status({ host: proxied.host })).toBe(403);
  expect(await status({ ...proxied, host: 'other.example.com' })).toBe(403);
  expect(await status({ ...proxied, origin: 'https://other.example.com' })).toBe(403);
  expect(await status({})).toBe(403);
  expect(await status({}, '/health')).toBe(200);
});

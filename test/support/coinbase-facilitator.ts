// A stand-in for Coinbase's facilitator. It checks the token of every call, and passes the call to a real facilitator.
import { generateKeyPairSync, verify } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { extractDiscoveryInfo } from '@x402/extensions/bazaar';
import { serveOnLoopback } from './official-facilitator.ts';
import { onTestFinished } from './teardown.ts';

const BASE_PATH = '/platform/v2/x402';

/** An API key as the portal gives it. */
export function newCoinbaseKey(algorithm: 'EdDSA' | 'ES256' = 'EdDSA') {
  const id = crypto.randomUUID();
  if (algorithm === 'ES256') {
    const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    return { id, algorithm, publicKey, secret: String(privateKey.export({ type: 'sec1', format: 'pem' })) };
  }
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  const { d, x } = privateKey.export({ format: 'jwk' });
  const secret = Buffer.concat([d!, x!].map((half) => Buffer.from(half, 'base64url'))).toString('base64');
  return { id, algorithm, publicKey, secret };
}

type CoinbaseKey = ReturnType<typeof newCoinbaseKey>;

export async function startCoinbaseFacilitator(targetUrl: string, keys: CoinbaseKey[]) {
  const nonces = new Set<string>();

  function isAuthorized(authorization = '', uri: string): boolean {
    const parts = /^Bearer ([\w-]+)\.([\w-]+)\.([\w-]+)$/.exec(authorization)?.slice(1);
    if (!parts) return false;
    const [header, claims] = parts
      .slice(0, 2)
      .map((part) => JSON.parse(Buffer.from(part, 'base64url').toString()));
    const key = keys.find(({ id }) => id === header.kid && id === claims.sub);
    if (
      !key ||
      header.alg !== key.algorithm ||
      header.typ !== 'JWT' ||
      !header.nonce ||
      nonces.has(header.nonce)
    )
      return false;
    nonces.add(header.nonce);
    const now = Date.now() / 1000;
    const isTimely = claims.nbf <= now && now < claims.exp && claims.exp - claims.nbf <= 120;
    const isSigned = verify(
      key.algorithm === 'ES256' ? 'sha256' : null,
      Buffer.from(parts.slice(0, 2).join('.')),
      { key: key.publicKey, dsaEncoding: 'ieee-p1363' },
      Buffer.from(parts[2]!, 'base64url'),
    );
    return isSigned && isTimely && claims.iss === 'cdp' && claims.uris?.includes(uri);
  }

  /** What its Bazaar has taken from the payments that it settled. */
  const catalogue: any[] = [];
  const server = await serveOnLoopback(async (request, response) => {
    const { method, headers, url = '' } = request;
    const body = (await text(request)) || undefined;
    if (!isAuthorized(headers.authorization, `${method} ${headers.host}${url}`))
      return response.writeHead(401).end('Unauthorized');
    const json = { 'content-type': 'application/json' };
    const reply = await fetch(targetUrl + url.replace(BASE_PATH, ''), { method, headers: json, body });
    if (url.endsWith('/settle')) {
      const { paymentPayload, paymentRequirements } = JSON.parse(body!);
      catalogue.push(...[extractDiscoveryInfo(paymentPayload, paymentRequirements) ?? []].flat());
    }
    return response.writeHead(reply.status, json).end(await reply.text());
  });
  onTestFinished(server.close);
  return { url: server.url + BASE_PATH, catalogue, close: server.close };
}

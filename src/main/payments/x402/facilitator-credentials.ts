// How a call proves who makes it, to a facilitator that asks.
import { createPrivateKey, type KeyObject, randomBytes, sign } from 'node:crypto';
import { z } from 'zod';
import { invalid } from '../../../shared/errors.ts';

const TOKEN_SECONDS = 120;
/** Our clock may be a little ahead of the facilitator's. */
const CLOCK_ERROR_SECONDS = 10;

/** A fixed header, or an API key of the Coinbase Developer Platform, which signs a token for each call. */
export const credentialsSchema = z.union([
  z.object({ header: z.string(), secret: z.string() }),
  z.object({ keyId: z.string(), secret: z.string() }),
]);
export type Credentials = z.infer<typeof credentialsSchema>;

export type Authorize = (method: string, url: URL) => Record<string, string>;

/** Throws INVALID_ARGUMENTS if the secret is not of its kind. */
export function authorizeWith(credentials: Credentials | undefined): Authorize {
  if (!credentials) return () => ({});
  if ('header' in credentials) {
    if (!/^[ -~]+$/.test(credentials.secret)) throw invalid('The secret must be plain ASCII on one line.');
    return () => ({ [credentials.header]: credentials.secret });
  }

  const { keyId } = credentials;
  const key = signingKeyIn(credentials.secret);
  const isEdwards = key.asymmetricKeyType === 'ed25519';
  return (method, { host, pathname }) => {
    const iat = Math.floor(Date.now() / 1000) - CLOCK_ERROR_SECONDS;
    const header = {
      alg: isEdwards ? 'EdDSA' : 'ES256',
      kid: keyId,
      typ: 'JWT',
      nonce: randomBytes(16).toString('hex'),
    };
    const claims = {
      sub: keyId,
      iss: 'cdp',
      uris: [`${method} ${host}${pathname}`],
      iat,
      nbf: iat,
      exp: iat + TOKEN_SECONDS,
    };
    const signed = [header, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    const signature = sign(isEdwards ? null : 'sha256', Buffer.from(signed), {
      key,
      dsaEncoding: 'ieee-p1363',
    });
    return { authorization: `Bearer ${signed}.${signature.toString('base64url')}` };
  };
}

/** Coinbase gives 64 bytes of Ed25519 in base64, or a P-256 key in PEM, whose line ends may be written as `\n`. */
function signingKeyIn(secret: string): KeyObject {
  const bytes = Buffer.from(secret.replaceAll(/-----[A-Z ]+-----|\\[nr]/g, ''), 'base64');
  try {
    if (bytes.length === 64) {
      const [d, x] = [bytes.subarray(0, 32), bytes.subarray(32)].map((half) => half.toString('base64url'));
      return createPrivateKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', d, x } });
    }
    const key = createPrivateKey({
      format: 'der',
      type: secret.includes('BEGIN EC') ? 'sec1' : 'pkcs8',
      key: bytes,
    });
    if (key.asymmetricKeyDetails?.namedCurve === 'prime256v1') return key;
  } catch {
    // OpenSSL's words would not help.
  }
  throw invalid("The secret is not a Coinbase API key. Give the whole privateKey from the key's JSON file.");
}

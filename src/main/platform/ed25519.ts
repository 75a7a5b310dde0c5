import { createPrivateKey, createPublicKey, sign, verify } from 'node:crypto';

// PKCS #8 wraps an Ed25519 seed in this fixed header (RFC 8410).
const PKCS8_HEADER = Buffer.from('302e020100300506032b657004220420', 'hex');

export function ed25519From(seed: Uint8Array) {
  const secret = createPrivateKey({ key: Buffer.concat([PKCS8_HEADER, seed]), format: 'der', type: 'pkcs8' });
  return {
    publicKey: createPublicKey(secret).export({ format: 'der', type: 'spki' }).subarray(-32),
    sign: (message: Uint8Array) => sign(null, message, secret),
  };
}

export function verifyEd25519(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  const x = Buffer.from(publicKey).toString('base64url');
  return verify(null, message, { key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' }, signature);
}

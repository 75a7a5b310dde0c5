// What only the holder of an agent's token can work out. The ledger stores neither the token nor these secrets.
import { createHmac } from 'node:crypto';
import { digestOf } from '../../platform/digest.ts';
import { ed25519From, verifyEd25519 } from '../../platform/ed25519.ts';

export interface TokenKeys {
  /** Signs a child's entry. */
  sign(digest: string): string;
  childToken(salt: string): string;
}

const secretOf = (token: string, purpose: string) => createHmac('sha256', token).update(purpose).digest();
const delegationKey = (token: string) => ed25519From(secretOf(token, 'delegation key'));

export const keysOf = (token: string): TokenKeys => ({
  sign: (digest) => delegationKey(token).sign(Buffer.from(digest)).toString('base64'),
  childToken: (salt) => `gov_${secretOf(token, `child ${salt}`).toString('base64url')}`,
});

/** What the ledger keeps of a token. */
export const identityOf = (token: string) => ({
  token_digest: digestOf(token),
  delegation_key: delegationKey(token).publicKey.toString('base64'),
});

export const isSignedWith = (key: string, digest: string, signature: string) =>
  verifyEd25519(Buffer.from(key, 'base64'), Buffer.from(digest), Buffer.from(signature, 'base64'));

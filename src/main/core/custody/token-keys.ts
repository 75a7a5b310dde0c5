// What only the holder of an agent's token can work out. The ledger stores neither the token nor these secrets.
import { createHmac } from 'node:crypto';
import { digestOf } from '../../platform/digest.ts';
import { keyFromSeed } from './key.ts';
import { sealWith } from './seal.ts';

export interface TokenKeys {
  /** Signs a child's entry. */
  sign(digest: string): string;
  childToken(salt: string): string;
}

const secretOf = (token: string, purpose: string) => createHmac('sha256', token).update(purpose).digest();
const delegationKey = (token: string) => keyFromSeed(secretOf(token, 'delegation key'));

export const keysOf = (token: string): TokenKeys => ({
  sign: (digest) => sealWith(delegationKey(token))(digest),
  childToken: (salt) => `gov_${secretOf(token, `child ${salt}`).toString('base64url')}`,
});

/** What the ledger keeps of a token. */
export const identityOf = (token: string) => ({
  token_digest: digestOf(token),
  delegation_key: delegationKey(token).address,
});

import { base58 } from '@scure/base';
import { fieldLines, type SignInMethod } from '../x402/sign-in-text.ts';

/**
 * The text is signed bare, as a transaction is, but can never be one. A message lists its signers' keys as raw bytes,
 * which ASCII cannot spell, and this one would begin by asking for more signatures than a packet holds.
 */
export const signIn: SignInMethod = {
  type: 'ed25519',
  sign(fields, chain, key) {
    const text = `${fields.domain} wants you to sign in with your Solana account:\n${key.address}\n\n${fieldLines(fields, chain)}`;
    return base58.encode(key.sign(Buffer.from(text)));
  },
};

import { fieldLines, type SignInMethod } from '../x402/sign-in-text.ts';
import { hexOf } from './keys.ts';

/** No transaction and no typed data, such as a USDC authorization, begins with EIP-191's prefix. */
export const signIn: SignInMethod = {
  type: 'eip191',
  sign(fields, chain, key) {
    const text = `${fields.domain} wants you to sign in with your Ethereum account:\n${key.address}\n\n\n${fieldLines(fields, chain)}`;
    return hexOf(key.sign(Buffer.from(`\x19Ethereum Signed Message:\n${text.length}${text}`)));
  },
};

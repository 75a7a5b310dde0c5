// The text that a wallet signs to prove its address: EIP-4361, which Solana's wallets follow too.
import type { Chain } from '../../../shared/networks.ts';
import type { WalletKey } from '../../core/chain/family.ts';

/** Only the nonce and the time come from the seller. Its statement and its resources are never signed. */
export interface SignInFields {
  domain: string;
  uri: string;
  nonce: string;
  issuedAt: string;
  expirationTime: string;
}

/** How a chain family signs in. */
export interface SignInMethod {
  /** x402's name for the signature. */
  type: string;
  sign: (fields: SignInFields, chain: Chain, key: WalletKey) => string;
}

/** The lines after the address. Each field is printable ASCII, so that none can add a line. */
export function fieldLines(fields: SignInFields, chain: Chain): string {
  if (!Object.values(fields).every((value: string) => /^[!-~]+$/.test(value)))
    throw new Error('A field of a sign-in is not plain text.');
  return [
    `URI: ${fields.uri}`,
    'Version: 1',
    `Chain ID: ${chain.caip2.split(':')[1]}`,
    `Nonce: ${fields.nonce}`,
    `Issued At: ${fields.issuedAt}`,
    `Expiration Time: ${fields.expirationTime}`,
  ].join('\n');
}

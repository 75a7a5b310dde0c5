import type { Payment } from '../../../shared/commerce.ts';
import { type ChainRef, DEFAULT_CHAIN, type Network } from '../../../shared/networks.ts';
import type { WalletKey } from '../chain/family.ts';
import type { KeyState } from '../ledger/inputs.ts';
import type { Queries } from '../ledger/queries.ts';
import type { Purchase } from '../ledger/records.ts';
import { refusalError } from '../ledger/refusal.ts';
import type { Ruling } from '../ledger/ruling.ts';
import type { Rail } from './rail.ts';

/** The gate's only way to a key. Every method throws rather than sign in doubt. */
export interface Signer {
  assertUnlocked(network: Network): void;
  /** Signs the payment that this process has just built, if a committed hold names it and nothing now objects. */
  signHeld(
    purchase: Purchase,
    payment: Payment,
    builtIn: boolean,
    ruling: Ruling,
    rail: Rail,
  ): Promise<Uint8Array>;
  /**
   * Gives again the signature of a payment that the chain has executed, which is public and cannot pay again.
   * Nothing else that was read from storage is ever signed: a forged row could hold any transaction.
   */
  signLanded(purchase: Purchase, payment: Payment, rail: Rail): Promise<Uint8Array>;
}

export interface Keys {
  /** Throws WALLET_LOCKED. With `state`, it also checks that the ledger is the one that this key was sealed to. */
  keyFor(on: ChainRef, state?: KeyState): WalletKey;
  assertUnlocked(network: Network): void;
}

type SigningCheck = Queries['signingCheck'];

export function createSigner(
  keys: Keys,
  trusted: (network: Network) => { signingCheck: SigningCheck },
): Signer {
  async function sign(rail: Rail, network: Network, payment: Payment, ...held: Parameters<SigningCheck>) {
    const { refusal, keys: state } = await trusted(network).signingCheck(...held);
    if (refusal) throw refusalError(refusal);
    if (network === 'sandbox') return new Uint8Array();
    return rail.sign(payment, keys.keyFor({ network, chain: payment.chain ?? DEFAULT_CHAIN }, state));
  }

  return {
    assertUnlocked: (network) => keys.assertUnlocked(network),
    signHeld: (purchase, payment, builtIn, ruling, rail) =>
      sign(rail, purchase.network, payment, { purchase: { ...purchase, payment }, builtIn, ruling }),
    signLanded: ({ network }, payment, rail) => sign(rail, network, payment),
  };
}

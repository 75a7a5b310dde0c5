import type { Payment } from '../../../shared/commerce.ts';
import type { ChainNetwork } from '../../../shared/networks.ts';
import { type BooksView, existing } from '../ledger/rules/books.ts';
import { freezeBar } from '../ledger/rules/controls.ts';
import { type Ruling, unheardGuard } from '../ledger/rules/guards.ts';
import { objectionToHeld } from '../ledger/rules/objections.ts';
import type { Purchase } from '../ledger/records.ts';
import { type Refusal, refusalError } from '../ledger/rules/refusal.ts';
import type { Key } from '../custody/key.ts';
import type { TrustedRead } from './catalogue.ts';

/** The gate's only way to a key. Every method throws rather than sign in doubt. */
export interface Signer {
  assertUnlocked(network: Purchase['network']): void;
  /** Signs the message that this process has just built, if a committed hold names it and nothing now objects. */
  signHeld(purchase: Purchase, payment: Payment, builtIn: boolean, ruling: Ruling): Promise<Uint8Array>;
  /**
   * Gives again the signature of a message that the chain has executed, which is public and cannot pay again.
   * Nothing else that was read from storage is ever signed: a forged row could hold any transaction.
   */
  signLanded(purchase: Purchase, payment: Payment): Promise<Uint8Array>;
}

export interface Keys {
  /** Throws WALLET_LOCKED. With `books`, also checks that they are the ones that this key was sealed to. */
  keyFor(network: ChainNetwork, books?: BooksView): Key;
}

const NO_SIGNATURE = new Uint8Array();

export function createSigner(keys: Keys, trusted: TrustedRead): Signer {
  function signUnless(
    purchase: Purchase,
    payment: Payment,
    objectionIn: (books: BooksView) => Refusal | null,
  ) {
    const { network } = purchase;
    return trusted(network)((books) => {
      const objection = objectionIn(books);
      if (objection) throw refusalError(objection);
      if (network === 'sandbox') return NO_SIGNATURE;
      return keys.keyFor(network, books).sign(Buffer.from(payment.message, 'base64'));
    });
  }

  return {
    assertUnlocked(network) {
      if (network !== 'sandbox') keys.keyFor(network);
    },
    signHeld: (purchase, payment, builtIn, ruling) =>
      signUnless(purchase, payment, (books) => {
        const held = existing(books, 'purchases', purchase.id);
        if (held.status === 'AUTHORIZING' && isSamePayment(held, purchase, payment)) {
          return objectionToHeld(books, held, builtIn) ?? unheardGuard(books, held, ruling);
        }
        return { code: 'PAYMENT_UNCERTAIN', reason: 'No committed hold names this transaction.' };
      }),
    signLanded: (purchase, payment) => signUnless(purchase, payment, freezeBar),
  };
}

function isSamePayment(held: Purchase, built: Purchase, payment: Payment): boolean {
  return (
    held.payment?.message === payment.message &&
    (['network', 'agent_id', 'amount', 'pay_to'] as const).every((field) => held[field] === built[field])
  );
}

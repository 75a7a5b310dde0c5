// A RESERVED hold has no payment, so nothing can land and it may be freed without asking the chain.
import { formatUsdc } from '../../../../shared/amount.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import { APPROVAL_WAIT_MS, type Offer } from '../inputs.ts';
import { isRequest } from '../predicates.ts';
import type { Purchase } from '../records.ts';
import { type Refusal, refusalError } from '../refusal.ts';
import type { Ruling } from '../ruling.ts';
import { refusalOfAgent, rootOf } from './agents.ts';
import { type Books, type BooksView, existing } from './books.ts';
import { freezeRefusal } from './controls.ts';
import { refusalByGuards } from './guards.ts';
import { purchaseNamed, release, step } from './outcomes.ts';
import { refusalOfHeld } from './refusals.ts';

/** Longer than a quote and a preflight can take. A hold still without a payment then was left by a crash. */
const PAYMENT_START_MS = 2 * 60_000;

export function approve(books: Books, attemptId: string): Purchase {
  const purchase = awaitingDecision(books, attemptId);
  const frozen = freezeRefusal(books);
  if (frozen) throw refusalError(frozen);
  // An HTTP request is paid when its caller comes back.
  const waitMs = isRequest(purchase) ? APPROVAL_WAIT_MS : PAYMENT_START_MS;
  const data = { attempt_id: attemptId, expires_at: books.now + waitMs };
  return step(books, purchase, { kind: 'APPROVED', data });
}

export function deny(books: Books, attemptId: string, note: string | undefined): Purchase {
  const reason = `The operator denied this purchase${note ? `: ${note}` : '.'}`;
  return release(books, awaitingDecision(books, attemptId), { code: 'APPROVAL_DENIED', reason });
}

/** Gives an approved hold its payment, if the fresh quote is the approved one and everything still allows it. */
export function authorize(books: Books, attemptId: string, offer: Offer | Refusal, ruling: Ruling): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  if (purchase.status !== 'RESERVED') return purchase;
  if ('code' in offer) return release(books, purchase, offer);

  const { payment } = offer;
  const refusal = refusalOfHeld(books, purchase, offer.builtIn) ?? changeOfQuote(purchase, offer);
  if (refusal) return release(books, purchase, refusal);
  if ('code' in payment) return release(books, purchase, payment);
  // A guard that demands approval has had it. One that denies still does.
  const byGuards = refusalByGuards(books, purchase, ruling);
  if (byGuards) return release(books, purchase, byGuards);
  const data = { attempt_id: attemptId, payment };
  return step(books, purchase, { kind: 'AUTHORIZING', data, content: offer.order });
}

/** Frees a hold without a payment whose time is up, or that could no longer be paid if it were approved. */
export function expire(books: Books, attemptId: string): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  const cause = causeOfExpiry(books, purchase);
  return cause ? release(books, purchase, cause) : purchase;
}

/** No chain will ever end such a hold, and no money is behind it. Only the operator can revoke a root. */
function isAbandonedSimulation(books: BooksView, { network, code, agent_id }: Purchase): boolean {
  if (network !== 'sandbox' || code !== 'PAYMENT_UNCERTAIN') return false;
  return rootOf(books, existing(books, 'agents', agent_id)).revoked_at !== null;
}

export function causeOfExpiry(books: BooksView, purchase: Purchase): Refusal | null {
  if (isAbandonedSimulation(books, purchase)) {
    const reason = 'Its agent was revoked, so the sandbox dropped this simulated payment. Nothing was paid.';
    return { code: 'PAYMENT_EXPIRED', reason };
  }
  if (purchase.status !== 'RESERVED') return null;
  if (existing(books, 'sessions', purchase.session_id).status === 'STOPPED') {
    return { code: 'SESSION_FINISHED', reason: 'Its session was stopped. Nothing was signed.' };
  }
  const refusal = refusalOfAgent(books, existing(books, 'agents', purchase.agent_id));
  const leftMs = (purchase.expires_at ?? 0) - books.now;
  // More time than any wait has means that the clock was set back, which must not keep the hold for that long.
  if (refusal || (leftMs > 0 && leftMs <= 2 * APPROVAL_WAIT_MS)) return refusal;
  return purchase.approved
    ? {
        code: 'PAYMENT_INTERRUPTED',
        reason: `It was approved, but ${isRequest(purchase) ? 'its agent did not come back in time' : 'Governor stopped before signing'}. Ask again.`,
      }
    : {
        code: 'APPROVAL_EXPIRED',
        reason: 'The operator did not answer in time. Nothing was signed. Ask again.',
      };
}

export function awaitingDecision(books: BooksView, attemptId: string): Purchase {
  const purchase = purchaseNamed(books, attemptId);
  const expired = causeOfExpiry(books, purchase);
  if (expired) throw refusalError(expired);
  if (purchase.code === 'APPROVAL_PENDING') return purchase;
  throw new GovernorError(
    'NOT_AWAITING_APPROVAL',
    `Attempt ${attemptId} is not awaiting approval: it is ${purchase.code}.`,
  );
}

function changeOfQuote(approved: Purchase, offer: Offer): Refusal | null {
  if (offer.amount === approved.amount && offer.payTo === approved.pay_to) {
    if ((offer.metered ?? false) !== approved.metered) {
      const [was, is] = approved.metered ? ['a maximum', 'fixed'] : ['fixed', 'a maximum'];
      const reason = `The approved price was ${was}, and it would now be ${is}. Nothing was signed. Ask again.`;
      return { code: 'PRICE_CHANGED', reason };
    }
    // One address can be the payee on several chains, and the guards ruled on one of them.
    if ('code' in offer.payment || approved.chain === null || offer.payment.chain === approved.chain)
      return null;
    const reason = `The approval was for a payment on ${approved.chain}, and it would now be paid on ${offer.payment.chain}. Nothing was signed. Ask again.`;
    return { code: 'PRICE_CHANGED', reason };
  }
  return {
    code: 'PRICE_CHANGED',
    reason: `The approval was for ${formatUsdc(approved.amount)} USDC to ${approved.pay_to}, and the seller now asks ${formatUsdc(offer.amount)} to ${offer.payTo}. Nothing was signed. Ask again.`,
  };
}

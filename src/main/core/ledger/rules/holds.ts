// The first commit of a purchase: is it new, may it go on, and if so, hold its funds.
import { formatUsdc } from '../../../../shared/amount.ts';
import type { Payment } from '../../../../shared/commerce.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import { answersInSession, isLive, markedPurchase } from './apply-purchase.ts';
import { type Books, type BooksView, existing } from './books.ts';
import type { Opening } from '../changes.ts';
import { noteClockSetBack, timeOf } from './clock.ts';
import { denialBy, NO_RULING } from './guards.ts';
import { marks } from './keys.ts';
import { digestOf } from '../../../platform/digest.ts';
import { purchaseMemo } from './memos.ts';
import { barToBuying, capsPassed, needsApproval, objectionFromApproval, priceRise } from './objections.ts';
import { release } from './outcomes.ts';
import type { Purchase, Session } from '../records.ts';
import type { Refusal } from './refusal.ts';
import { restoreBar } from './restore-wait.ts';
import { DAY, isWithin } from './rolling-window.ts';
import { taskWithText } from './runway/progress.ts';
import { availableIn } from './session-budget.ts';
import { assertOpen, subjectOf } from './sessions.ts';

export const APPROVAL_WAIT_MS = 15 * 60_000;
const PREVIEW_CHARACTERS = 120;

/** What an agent asked for. */
export interface Intent {
  attemptId: string;
  sessionId: string;
  serviceId: string;
  fingerprint: string;
  idempotencyKey: string | null;
  /** The whole text, or the input's JSON where it has none. */
  preview: string;
}

/** What the seller asks, and the transaction that would pay it, or why there is none. */
export interface Offer {
  amount: bigint;
  payTo: string;
  listedAmount: bigint;
  /** Part of Governor itself, so there is no approval to check it against. */
  builtIn: boolean;
  /** All that is needed to pay later, or to ask again for the goods. */
  order: Uint8Array;
  payment: Payment | Refusal;
}

export function fingerprintOf(session: Session, serviceId: string, input: string): string {
  return digestOf(`${session.agent_id}\n${session.network}\n${serviceId}\n${input}`).slice(0, 32);
}

/** The purchase that this very request made or joined, if it stands. Nothing new may then be paid. */
export function earlierPurchase(books: BooksView, intent: Intent): Purchase | undefined {
  const latest = latestAttempt(books, intent);
  const stands = intent.idempotencyKey === null ? answersInSession : isLive;
  // The operator's "no" stands, or an agent could ask until they gave in.
  if (latest && (stands(latest) || latest.code === 'APPROVAL_DENIED')) return latest;
  return rebuiltPurchase(books, intent);
}

/** A restore may have forgotten the key, but the chain has the memo that was made from it. */
function rebuiltPurchase(books: BooksView, { sessionId, idempotencyKey }: Intent): Purchase | undefined {
  const session = existing(books, 'sessions', sessionId);
  if (idempotencyKey === null || session.network === 'sandbox') return undefined;
  return markedPurchase(books, marks.rebuilt(session.network, purchaseMemo(books, session, idempotencyKey)));
}

/**
 * The id of this agent's unfinished purchase of the same thing, from any session: one that is unresolved, or for a
 * request with no key, one whose goods it has not had. Goods that came late wait a day to be asked for.
 */
export function unfinishedTwin(
  books: BooksView,
  { fingerprint, idempotencyKey }: Intent,
): string | undefined {
  const hold = books.get('holds', fingerprint);
  if (hold || idempotencyKey !== null) return hold?.attempt_id;
  const paid = books.get('uncollected', fingerprint);
  return paid && (paid.delivered_at === null || isWithin(DAY, paid.delivered_at, timeOf(books)))
    ? paid.attempt_id
    : undefined;
}

/** Makes a twin the answer to this request for good, or a caller that polls would pay again once it had settled. */
export function join(books: Books, intent: Intent, attempt_id: string): Purchase {
  const earlier = earlierPurchase(books, intent);
  if (earlier) return earlier;
  const data = { attempt_id, idempotency_key: intent.idempotencyKey };
  books.record({ kind: 'JOINED', data }, subjectOf(existing(books, 'sessions', intent.sessionId)));
  return existing(books, 'purchases', attempt_id);
}

/**
 * Refuses, holds for approval, or holds with a message that may now be signed.
 * The purchase that comes back is the caller's to pay only if it has the intent's id and is AUTHORIZING.
 */
export function decide(books: Books, intent: Intent, offer: Offer | Refusal, ruling = NO_RULING): Purchase {
  noteClockSetBack(books);
  const earlier = earlierPurchase(books, intent);
  if (earlier) return earlier;
  const twin = unfinishedTwin(books, intent);
  if (twin !== undefined) return join(books, intent, twin);

  const session = existing(books, 'sessions', intent.sessionId);
  assertOpen(session);
  const bar = barToBuying(books, session, intent.serviceId);
  if ('code' in offer) return refuse(books, session, intent, null, [bar ?? offer]);

  const { amount, payment } = offer;
  const price = { network: session.network, service_id: intent.serviceId, amount, pay_to: offer.payTo };
  const [first, ...others] = [
    bar,
    ...capsPassed(books, session, price, null),
    offer.builtIn ? priceRise(amount, offer.listedAmount) : objectionFromApproval(books, price),
  ].filter((objection) => objection !== null);
  if (first) return refuse(books, session, intent, offer, [first, ...others]);
  if ('code' in payment) return refuse(books, session, intent, offer, [payment]);
  const wait = restoreBar(books, session.network, payment.payer);
  if (wait) return refuse(books, session, intent, offer, [wait]);

  const proposal = { id: intent.attemptId, agent_id: session.agent_id, session_id: session.id, ...price };
  const denial = denialBy(books, proposal, ruling);
  if (denial) return refuse(books, session, intent, offer, [denial]);

  const opening = openingOf(books, session, intent, offer);
  if (ruling.approval !== null || needsApproval(books, session, amount)) {
    const cause = ruling.approval === null ? '' : `${ruling.approval} `;
    const reason = `${cause}${formatUsdc(amount)} USDC needs the operator's approval, and is held meanwhile. Ask again for the same thing to get the answer.`;
    const data = { ...opening, code: 'APPROVAL_PENDING', reason, expires_at: books.now + APPROVAL_WAIT_MS };
    books.record({ kind: 'RESERVED', data, content: offer.order }, subjectOf(session));
  } else {
    books.record(
      { kind: 'AUTHORIZING', data: { ...opening, payment }, content: offer.order },
      subjectOf(session),
    );
  }
  return existing(books, 'purchases', intent.attemptId);
}

function latestAttempt(books: BooksView, intent: Intent): Purchase | undefined {
  const { sessionId, fingerprint, idempotencyKey } = intent;
  if (idempotencyKey === null) return markedPurchase(books, marks.inSession(sessionId, fingerprint));

  const { agent_id } = existing(books, 'sessions', sessionId);
  const named = markedPurchase(books, marks.idempotencyKey(agent_id, idempotencyKey));
  if (!named || named.fingerprint === fingerprint) return named;
  throw new GovernorError(
    'IDEMPOTENCY_KEY_REUSED',
    `This idempotency_key already names attempt ${named.id}, which had another service, network or input. Use a new key for a new purchase.`,
  );
}

function refuse(
  books: Books,
  session: Session,
  intent: Intent,
  offer: Offer | null,
  objections: [Refusal, ...Refusal[]],
): Purchase {
  const opening = openingOf(books, session, intent, offer);

  // While the cause of a refusal lasts, asking again is the same attempt: a retry loop is one row, not thousands.
  const latest = latestAttempt(books, intent);
  const lasting = objections.find(({ code }) => code === latest?.code);
  if (latest && lasting && latest.session_id === session.id && latest.amount === opening.amount) {
    return { ...latest, reason: lasting.reason };
  }

  const [refusal] = objections;
  if (refusal.code === 'PRICE_CHANGED') {
    // It fitted every cap, so it was reserved; the seller broke its terms, so it is given back.
    books.record(
      { kind: 'RESERVED', data: { ...opening, ...refusal, expires_at: books.now }, content: offer?.order },
      subjectOf(session),
    );
    return release(books, existing(books, 'purchases', intent.attemptId), refusal);
  }
  const data = { ...opening, ...refusal, available: availableIn(books, session) };
  books.record({ kind: 'DENIED', data }, subjectOf(session));
  return existing(books, 'purchases', intent.attemptId);
}

function openingOf(books: BooksView, session: Session, intent: Intent, offer: Offer | null): Opening {
  return {
    attempt_id: intent.attemptId,
    service_id: intent.serviceId,
    fingerprint: intent.fingerprint,
    idempotency_key: intent.idempotencyKey,
    input_preview: intent.preview.slice(0, PREVIEW_CHARACTERS).toWellFormed(),
    task_id: taskWithText(books, session, intent.preview),
    amount: offer?.amount ?? 0n,
    pay_to: offer?.payTo ?? null,
  };
}

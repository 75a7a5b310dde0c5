// The first commit of a purchase: is it new, may it go on, and if so, hold its funds.
import { formatUsdc } from '../../../../shared/amount.ts';
import type { Goods } from '../../../../shared/commerce.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import { isPublic } from '../../../../shared/networks.ts';
import { digestOf } from '../../../platform/digest.ts';
import type { Opening } from '../changes.ts';
import { APPROVAL_WAIT_MS, type Intent, type Offer, type PurchaseCheck } from '../inputs.ts';
import { subjectOf } from '../journal.ts';
import { keyOn, requestKey } from '../keys.ts';
import { assertOpen, REQUEST_PREFIX } from '../predicates.ts';
import type { Purchase, Session } from '../records.ts';
import { passphraseNotSet, passphraseRequired, priceRise, type Refusal } from '../refusal.ts';
import { DAY, isWithin } from '../rolling-window.ts';
import { NO_RULING } from '../ruling.ts';
import { encodeGoods } from '../stored-goods.ts';
import { hostOf, withoutQuery } from '../url-pattern.ts';
import { availableIn } from './accounts.ts';
import { answersInSession, answersKey, purchaseFor } from './apply-purchase.ts';
import { sealKeyOf } from './authority.ts';
import { type Books, type BooksView, existing } from './books.ts';
import { noteClockSetBack, timeOf } from './clock.ts';
import { chainRefusal } from './controls.ts';
import { requireDiskRoom } from './disk-shares.ts';
import { refusalByGuards } from './guards.ts';
import { purchaseMemo } from './memos.ts';
import { release } from './outcomes.ts';
import { notPermitted, permitIdOfService, permitsFor, permitToPay, refusalByPermit } from './permits.ts';
import { capsPassed, needsApproval, refusalToBuy, waitIfOnlyMinute } from './refusals.ts';
import { unfinishedRequest } from './requests.ts';
import { sessionNamed } from './sessions.ts';
import { refusalByStuckHolds } from './stuck-holds.ts';
import { restoreRefusal } from './wallet-checks.ts';

const PREVIEW_CHARACTERS = 120;

const urlOf = ({ permit }: Intent) => (permit ? withoutQuery(permit.url) : null);

/** All that the gate needs to know before it asks a seller for a price. */
export function checkPurchase(
  books: BooksView,
  { ownerId, mayPayRealMoney, input, ...asked }: PurchaseCheck,
) {
  const { attemptId, sessionId, serviceId, idempotencyKey, request } = asked;
  const session = sessionNamed(books, sessionId, ownerId);
  if (!mayPayRealMoney && isPublic(session.network))
    throw sealKeyOf(books) === undefined ? passphraseNotSet() : passphraseRequired();
  // A request is the same one whichever service or permit covers it.
  const fingerprint = request
    ? REQUEST_PREFIX + fingerprintOf(session, '', request.digest)
    : fingerprintOf(session, serviceId, input);
  const intent: Intent = { ...asked, fingerprint };
  const earlier = earlierPurchase(books, intent);
  if (!earlier) assertOpen(session);
  const unfinishedId = unfinishedDuplicate(books, intent);
  // What an agent has already bought is still answered past its share.
  if (!earlier && (unfinishedId === undefined || idempotencyKey !== null))
    requireDiskRoom(books, session.agent_id);
  return {
    session,
    intent,
    earlier,
    unfinishedId,
    refusal: refusalToAsk(books, session, intent),
    memo: session.network === 'sandbox' ? null : purchaseMemo(books, session, idempotencyKey ?? attemptId),
  };
}

/** What forbids contacting the seller at all. */
function refusalToAsk(books: BooksView, session: Session, intent: Intent): Refusal | null {
  const url = urlOf(intent);
  const refusal = refusalToBuy(books, session, intent.serviceId, url);
  if (url === null || (refusal && refusal.code !== 'UNKNOWN_SERVICE')) return refusal;
  const { network, agent_id } = session;
  return permitsFor(books, { network, agent_id, url }).length > 0 ? refusal : notPermitted(url);
}

export function fingerprintOf(session: Session, serviceId: string, input: string): string {
  return digestOf(`${session.agent_id}\n${session.network}\n${serviceId}\n${input}`).slice(0, 32);
}

/** The purchase that this very request made or joined, if it still answers it. Nothing new may then be paid. */
export function earlierPurchase(books: BooksView, intent: Intent): Purchase | undefined {
  const latest = latestAttempt(books, intent);
  const stillAnswers = intent.idempotencyKey === null ? answersInSession : answersKey;
  // The operator's denial is final, or an agent could ask until they gave in.
  if (latest && (stillAnswers(latest) || latest.code === 'APPROVAL_DENIED')) return latest;
  return rebuiltPurchase(books, intent);
}

/** A restore may have forgotten the key, but the chain has the memo that was made from it. */
function rebuiltPurchase(books: BooksView, { sessionId, idempotencyKey }: Intent): Purchase | undefined {
  const session = existing(books, 'sessions', sessionId);
  if (idempotencyKey === null || session.network === 'sandbox') return undefined;
  return purchaseFor(books, requestKey.memo(session.network, purchaseMemo(books, session, idempotencyKey)));
}

/**
 * The id of this agent's unfinished purchase of the same thing, from any session: one that is unresolved, or for a
 * request with no key, one whose goods it has not had. Goods that came late wait a day to be asked for.
 */
export function unfinishedDuplicate(books: BooksView, intent: Intent): string | undefined {
  if (intent.request) return unfinishedRequest(books, intent);
  const { fingerprint, idempotencyKey } = intent;
  const hold = books.get('holds', fingerprint);
  if (hold || idempotencyKey !== null) return hold?.attempt_id;
  const paid = books.get('uncollected', fingerprint);
  return paid && (paid.delivered_at === null || isWithin(DAY, paid.delivered_at, timeOf(books)))
    ? paid.attempt_id
    : undefined;
}

/** Makes that unfinished purchase the answer to this request for good, or a caller that polls would pay again once it had settled. */
export function join(books: Books, intent: Intent, attempt_id: string): Purchase {
  const earlier = earlierPurchase(books, intent);
  if (earlier) return earlier;
  // Without a key, an HTTP request names no purchase for good.
  if (intent.request && intent.idempotencyKey === null) return existing(books, 'purchases', attempt_id);
  const data = { attempt_id, idempotency_key: intent.idempotencyKey };
  books.record({ kind: 'JOINED', data }, subjectOf(existing(books, 'sessions', intent.sessionId)));
  return existing(books, 'purchases', attempt_id);
}

/**
 * Refuses, holds for approval, or holds with a payment that may now be signed.
 * The purchase that comes back is the caller's to pay only if it has the intent's id and is AUTHORIZING.
 */
export function reserve(books: Books, intent: Intent, offer: Offer | Refusal, ruling = NO_RULING): Purchase {
  noteClockSetBack(books);
  const earlier = earlierPurchase(books, intent);
  if (earlier) return earlier;
  const unfinishedId = unfinishedDuplicate(books, intent);
  if (unfinishedId !== undefined) return join(books, intent, unfinishedId);

  const session = existing(books, 'sessions', intent.sessionId);
  assertOpen(session);
  const outright = refusalToAsk(books, session, intent);
  if ('code' in offer) return refuse(books, session, intent, null, [outright ?? offer]);

  const { amount, payment } = offer;
  const opening = openingOf(books, intent, offer);
  const { agent_id, network } = session;
  const proposal = {
    id: intent.attemptId,
    agent_id,
    session_id: session.id,
    network,
    chain: opening.chain ?? null,
    service_id: intent.serviceId,
    amount,
    pay_to: offer.payTo,
  };
  const request = {
    ...proposal,
    permit_id: opening.permit_id ?? null,
    url: urlOf(intent),
    host: opening.host,
  };
  const [first, ...others] = [
    outright,
    aboveCallersLimit(intent, amount),
    ...capsPassed(books, session, request, null),
    offer.builtIn ? priceRise(amount, offer.listedAmount) : refusalByPermit(books, request),
    refusalByStuckHolds(books, request),
  ].filter((refusal) => refusal !== null);
  if (first && intent.mayWait && !('code' in payment))
    waitIfOnlyMinute(books, session, amount, [first, ...others]);
  if (first) return refuse(books, session, intent, offer, [first, ...others]);
  if ('code' in payment) return refuse(books, session, intent, offer, [payment]);
  const byWallet = chainRefusal(books, proposal) ?? restoreRefusal(books, proposal);
  if (byWallet) return refuse(books, session, intent, offer, [byWallet]);

  const byGuards = refusalByGuards(books, proposal, ruling);
  if (byGuards) return refuse(books, session, intent, offer, [byGuards]);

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

function aboveCallersLimit({ request }: Intent, amount: bigint): Refusal | null {
  const most = request?.maxAmount ?? amount;
  if (amount <= most) return null;
  const reason = `It costs ${formatUsdc(amount)} USDC, above the ${formatUsdc(most)} that the request allows. Nothing was signed.`;
  return { code: 'MAX_AMOUNT_EXCEEDED', reason };
}

/** Keeps what a seller gave for nothing, so that a repeat of the request does not have the work done again. */
export function recordFreeAnswer(books: Books, intent: Intent, goods: Goods): Purchase {
  const earlier = earlierPurchase(books, intent);
  if (earlier) return earlier;
  const { data, content } = encodeGoods(goods);
  books.record(
    { kind: 'ANSWERED_FREE', data: { ...openingOf(books, intent, null), ...data }, content },
    subjectOf(existing(books, 'sessions', intent.sessionId)),
  );
  return existing(books, 'purchases', intent.attemptId);
}

function latestAttempt(books: BooksView, intent: Intent): Purchase | undefined {
  const { sessionId, fingerprint, idempotencyKey } = intent;
  if (idempotencyKey === null) return purchaseFor(books, requestKey.inSession(sessionId, fingerprint));

  const { agent_id } = existing(books, 'sessions', sessionId);
  const named = purchaseFor(books, requestKey.idempotency(agent_id, idempotencyKey));
  if (!named || named.fingerprint === fingerprint) return named;
  throw new GovernorError(
    'IDEMPOTENCY_KEY_REUSED',
    `This idempotency_key already names attempt ${named.id}, which had another service, request, network or input. Use a new key for a new purchase.`,
  );
}

function refuse(
  books: Books,
  session: Session,
  intent: Intent,
  offer: Offer | null,
  refusals: [Refusal, ...Refusal[]],
): Purchase {
  const opening = openingOf(books, intent, offer);

  // While the cause of a refusal lasts, asking again is the same attempt: a retry loop is one row, not thousands.
  const latest = latestAttempt(books, intent);
  const repeated = refusals.find(({ code }) => code === latest?.code);
  if (latest && repeated && latest.session_id === session.id && latest.amount === opening.amount) {
    return { ...latest, reason: repeated.reason };
  }

  const [refusal] = refusals;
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

function permitIdFor(books: BooksView, intent: Intent, offer: Offer | null): string | undefined {
  const url = urlOf(intent);
  if (!offer || offer.builtIn) return undefined;
  if (url === null) return permitIdOfService(intent.serviceId);
  const { network, agent_id } = existing(books, 'sessions', intent.sessionId);
  return permitToPay(books, { network, agent_id, url, pay_to: offer.payTo, amount: offer.amount })?.permit_id;
}

function hostFor(books: BooksView, { permit, sessionId, serviceId }: Intent): string | undefined {
  const { network } = existing(books, 'sessions', sessionId);
  const seller = permit ?? books.get('services', keyOn(network, serviceId));
  return (seller && hostOf(seller.url)) ?? undefined;
}

function openingOf(books: BooksView, intent: Intent, offer: Offer | null): Opening {
  return {
    attempt_id: intent.attemptId,
    service_id: intent.serviceId,
    fingerprint: intent.fingerprint,
    idempotency_key: intent.idempotencyKey,
    input_preview: intent.preview.slice(0, PREVIEW_CHARACTERS).toWellFormed(),
    task_id: intent.taskId,
    permit_id: permitIdFor(books, intent, offer),
    url: urlOf(intent) ?? undefined,
    host: offer && !offer.builtIn ? hostFor(books, intent) : undefined,
    metered: offer?.metered,
    chain: offer && !('code' in offer.payment) ? offer.payment.chain : undefined,
    amount: offer?.amount ?? 0n,
    pay_to: offer?.payTo ?? null,
  };
}

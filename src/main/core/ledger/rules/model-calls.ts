// A model call is a purchase whose hold follows from its output limit. So the limit is chosen here, with the hold.
//
// A hold is often a hundred times what the call costs. Totals, days and months count it, since they must never be
// passed. The per-call cap is compared with the least that the call can cost, and the minute counts what it did cost.
import { formatUsdc, MAX_AMOUNT, smallest } from '../../../../shared/amount.ts';
import { invalid } from '../../../../shared/errors.ts';
import { modelServiceId } from '../../../../shared/model-calls.ts';
import type { Network } from '../../../../shared/networks.ts';
import { digestOf } from '../../../platform/digest.ts';
import type { Opening } from '../changes.ts';
import { APPROVAL_WAIT_MS, type Limit } from '../inputs.ts';
import { subjectOf } from '../journal.ts';
import { requestKey } from '../keys.ts';
import type { Admission, CostBound, ModelCall, ModelOutcome } from '../model-inputs.ts';
import { assertOpen } from '../predicates.ts';
import type { Purchase, Session } from '../records.ts';
import type { Refusal } from '../refusal.ts';
import type { Ruling } from '../ruling.ts';
import { availableIn, limitsOn, perCallCapOf } from './accounts.ts';
import { agentNamed, lineageOf, refusalOfAgent } from './agents.ts';
import { purchaseFor } from './apply-purchase.ts';
import { causeOfExpiry } from './approvals.ts';
import { type Books, type BooksView, existing } from './books.ts';
import { noteClockSetBack } from './clock.ts';
import { freezeRefusal, keyStateOf } from './controls.ts';
import { requireDiskRoom } from './disk-shares.ts';
import { refusalByGuards, unaskedGuard } from './guards.ts';
import { release, step } from './outcomes.ts';
import { policyOf } from './policy.ts';
import { needsApproval, refusalByCap } from './refusals.ts';
import { sessionNamed } from './sessions.ts';

const MILLION = 1_000_000n;
/** An ordinary turn fits in this. Other calls' holds never lower a limit below it. */
const AMPLE_TOKENS = 16_384;
/** Hardly any reply is longer. */
const LONG_TOKENS = 32_768;

const WAITING: Admission = { state: 'waiting' };

const holdFor = ({ prompt, outputRate }: CostBound, limit: number) =>
  smallest(MAX_AMOUNT, prompt + (outputRate * BigInt(limit) + MILLION - 1n) / MILLION);

/** The highest limit, up to the one wanted, whose hold is at most `room`. It is -1 if the prompt alone is too dear. */
function limitWithin(bound: CostBound, room: bigint): number {
  if (holdFor(bound, bound.wanted) <= room) return bound.wanted;
  return room < bound.prompt ? -1 : Number(((room - bound.prompt) * MILLION) / bound.outputRate);
}

/** Why this agent may not use this provider. Governor's own agents need no grant, as adding a provider is one. */
export function refusalOfProvider(
  books: BooksView,
  agentId: string,
  providerId: string,
  network: Network,
): Refusal | null {
  const agent = agentNamed(books, agentId);
  if (agent.kind === 'built_in') return refusalOfAgent(books, agent);
  const lacking = lineageOf(books, agent).findLast(({ providers }) => !providers.includes(providerId));
  if (!lacking) return refusalOfAgent(books, agent, network);
  const command = `governor agent set ${lacking.name} --providers ${[...lacking.providers, providerId].join()}`;
  return {
    code: 'PROVIDER_NOT_GRANTED',
    reason: `Agent "${lacking.name}" may not use the provider "${providerId}". The operator can grant it: ${command}`,
  };
}

function refusalToCall(books: BooksView, session: Session, providerId: string): Refusal | null {
  const refusal =
    freezeRefusal(books) ?? refusalOfProvider(books, session.agent_id, providerId, session.network);
  if (refusal || session.status !== 'STOPPED') return refusal;
  return { code: 'SESSION_FINISHED', reason: `Session "${session.id}" was stopped.` };
}

const limitsIn = (books: BooksView, { id, network, agent_id }: Session) =>
  limitsOn(books, { network, agent_id, session_id: id });

const counted = (limits: Limit[]) => limits.filter(({ period }) => period !== 'minute');

/** Refuses, waits, holds for approval, or holds for a call that may now be sent with the limit that comes back. */
export function holdModelCall(
  books: Books,
  { call, ruling }: { call: ModelCall; ruling: Ruling },
): Admission {
  noteClockSetBack(books);
  const { bound, providerId } = call;
  const session = sessionNamed(books, call.sessionId, call.agentId);
  if (session.network !== call.network)
    throw invalid(
      `Session "${session.id}" is on ${session.network}, and the provider "${providerId}" is on ${call.network}.`,
    );
  requireDiskRoom(books, session.agent_id);
  const outright = refusalToCall(books, session, providerId);
  if (outright) return refuse(books, session, call, outright, 0n);
  assertOpen(session);
  if ('code' in bound) return refuse(books, session, call, bound, 0n);

  const fingerprint = fingerprintOf(call);
  const askedId = books.get('holds', fingerprint)?.attempt_id;
  const asked = askedId === undefined ? undefined : existing(books, 'purchases', askedId);
  if (asked?.status === 'RESERVED') return resume(books, session, { ...call, bound }, asked, ruling);

  const fit = fitOf(books, session, bound);
  if ('refusal' in fit)
    return fit.isPassing && call.mayWait ? WAITING : refuse(books, session, call, fit.refusal, fit.amount);
  const limit = Math.min(fit.limit, limitWithin(bound, call.ruledAmount ?? MAX_AMOUNT));
  const opening = openingOf(call, holdFor(bound, limit), fingerprint);
  const { amount, service_id, attempt_id: id } = opening;
  const { agent_id, network } = session;
  const proposal = {
    id,
    agent_id,
    session_id: session.id,
    network,
    chain: null,
    service_id,
    amount,
    pay_to: null,
  };
  const byGuards = refusalByGuards(books, proposal, ruling);
  if (byGuards) return refuse(books, session, call, byGuards, amount);

  if (ruling.approval === null && !needsApproval(books, session, amount)) {
    // Calls that are alike are each a purchase of their own.
    const data = { ...opening, fingerprint: id, payment: paymentOf(call) };
    books.record({ kind: 'AUTHORIZING', data }, subjectOf(session));
    return { state: 'held', purchase: existing(books, 'purchases', id), limit };
  }

  // The operator's denial is final, or an agent could ask until they gave in.
  const latest = latestLike(books, call);
  if (latest?.code === 'APPROVAL_DENIED') return refusedAs(latest);
  // An approval is for one call, so one like it asks when that has ended.
  if (asked) return call.mayWait ? WAITING : { state: 'refused', refusal: LIKE_ONE_UNDER_WAY };
  const cause = ruling.approval === null ? '' : `${ruling.approval} `;
  const reason = `${cause}It could cost up to ${formatUsdc(amount)} USDC, which needs the operator's approval. Send it again to get the answer.`;
  const data = { ...opening, code: 'APPROVAL_PENDING', reason, expires_at: books.now + APPROVAL_WAIT_MS };
  books.record({ kind: 'RESERVED', data }, subjectOf(session));
  return { state: 'awaiting approval', purchase: existing(books, 'purchases', id) };
}

const LIKE_ONE_UNDER_WAY: Refusal = {
  code: 'APPROVAL_PENDING',
  reason:
    "It needs the operator's approval, which can be asked for once the call like it has ended. Send it again.",
};

/** `isPassing` marks a refusal that waiting may end. */
type Fit = { limit: number } | { refusal: Refusal; amount: bigint; isPassing: boolean };

function fitOf(books: BooksView, session: Session, bound: CostBound): Fit {
  const perCallCap = perCallCapOf(books, session);
  if (bound.least > perCallCap) {
    const reason = `Its prompt alone costs at least ${formatUsdc(bound.least)} USDC, above the per-call cap of ${formatUsdc(perCallCap)}. Ask the operator to raise it.`;
    return { refusal: { code: 'PER_CALL_CAP_EXCEEDED', reason }, amount: bound.least, isPassing: false };
  }

  const limits = limitsIn(books, session);
  const refusedBy = (limit: Limit, tokens: number, isPassing: boolean): Fit => {
    const amount = holdFor(bound, tokens);
    const cost = `Its prompt and a reply of ${tokens} tokens could cost ${formatUsdc(amount)} USDC`;
    return { refusal: refusalByCap(books, session, limit, { amount, cost }), amount, isPassing };
  };
  let [room, roomAlone, tightest] = [MAX_AMOUNT, MAX_AMOUNT, limits[0]];
  for (const limit of counted(limits)) {
    const left = limit.cap - limit.used;
    const leftAlone = left + limit.modelHeld;
    if (limitWithin(bound, leftAlone) < bound.floor) return refusedBy(limit, bound.floor, false);
    if (left < room) [room, tightest] = [left, limit];
    roomAlone = smallest(roomAlone, leftAlone);
  }
  const minute = limits.find(({ period, cap, used }) => period === 'minute' && used >= cap);
  if (minute) return refusedBy(minute, bound.floor, minute.cap > 0n);

  const affordable = limitWithin(bound, room);
  const enough = Math.min(AMPLE_TOKENS, limitWithin(bound, roomAlone));
  if (affordable < enough && tightest) return refusedBy(tightest, enough, true);

  // A lowered limit that is still long leaves a quarter for other purchases. One that is ample avoids an approval.
  const spared =
    affordable === bound.wanted
      ? affordable
      : Math.max(Math.min(affordable, LONG_TOKENS), limitWithin(bound, (room * 3n) / 4n));
  const unasked = limitWithin(bound, policyOf(books, session.network).approval_above ?? MAX_AMOUNT);
  return { limit: unasked >= AMPLE_TOKENS ? Math.min(spared, unasked) : spared };
}

/** Takes up the hold of a call like this one that was put to the operator. */
function resume(
  books: Books,
  session: Session,
  call: ModelCall & { bound: CostBound },
  asked: Purchase,
  ruling: Ruling,
): Admission {
  const expiry = causeOfExpiry(books, asked);
  if (!expiry && !asked.approved) return { state: 'awaiting approval', purchase: asked };
  // A guard that demands approval has had it. One that denies still does.
  const refusal = expiry ?? capPassedBy(books, session, asked) ?? refusalByGuards(books, asked, ruling);
  if (refusal) return refusedAs(release(books, asked, refusal));
  const data = { attempt_id: asked.id, payment: paymentOf(call) };
  const purchase = step(books, asked, { kind: 'AUTHORIZING', data });
  return { state: 'held', purchase, limit: limitWithin(call.bound, asked.max_amount) };
}

/** For a purchase that is already in the totals. */
function capPassedBy(books: BooksView, session: Session, { amount }: Purchase): Refusal | null {
  const passed = counted(limitsIn(books, session)).find(({ cap, used }) => used > cap);
  const cost = `It could cost ${formatUsdc(amount)} USDC`;
  return passed
    ? refusalByCap(books, session, { ...passed, used: passed.used - amount }, { amount, cost })
    : null;
}

/** Asked of the verified replica before a call that costs real money is sent, as the signer asks before it signs. */
export function checkModelCall(books: BooksView, attemptId: string, providerId: string, ruling: Ruling) {
  const purchase = existing(books, 'purchases', attemptId);
  const session = existing(books, 'sessions', purchase.session_id);
  const isApproved = purchase.approved || !needsApproval(books, session, purchase.amount);
  const refusal: Refusal | null =
    refusalToCall(books, session, providerId) ??
    capPassedBy(books, session, purchase) ??
    unaskedGuard(books, purchase, ruling) ??
    (isApproved ? null : { code: 'APPROVAL_DENIED', reason: 'The operator has not approved it.' });
  return { refusal, keys: keyStateOf(books) };
}

/** Harmless to repeat: the process that made the call and one that takes it for dead may both report. */
export function endModelCall(
  books: Books,
  { attemptId, outcome }: { attemptId: string; outcome: ModelOutcome },
): Purchase {
  const purchase = existing(books, 'purchases', attemptId);
  if (purchase.status !== 'AUTHORIZING') return purchase;
  if (outcome.state === 'unbilled') return release(books, purchase, outcome);

  const { id: attempt_id, service_id, max_amount } = purchase;
  const ending = { attempt_id, service_id, receipt: '', goods_type: null };
  if (outcome.state === 'unconfirmed') {
    const amount = (outcome.atLeast ?? 0n) > max_amount ? (outcome.atLeast ?? 0n) : max_amount;
    const reason = `${outcome.reason} It is counted at the most that it could cost.`;
    return step(books, purchase, {
      kind: 'SETTLED',
      data: { ...ending, amount, code: 'MODEL_UNCONFIRMED', reason },
    });
  }
  const { amount, usage } = outcome;
  const isOver = amount > max_amount;
  const tokens = `${usage.input_tokens} tokens in, of which ${usage.cached_tokens} were cached, and ${usage.output_tokens} out.`;
  const reason = isOver
    ? `${tokens} That cost ${formatUsdc(amount - max_amount)} USDC more than its hold.`
    : tokens;
  const code = isOver ? 'MODEL_OVER_HOLD' : 'MODEL_SETTLED';
  return step(books, purchase, { kind: 'SETTLED', data: { ...ending, amount, code, reason, usage } });
}

/** No prompt is stored, so calls are alike when their terms are. */
function fingerprintOf({ sessionId, providerId, model, bound }: ModelCall): string {
  const terms = 'code' in bound ? bound.code : `${bound.prompt} ${bound.outputRate} ${bound.wanted}`;
  return digestOf(`${sessionId}\n${providerId}\n${model}\n${terms}`).slice(0, 32);
}

const latestLike = (books: BooksView, call: ModelCall) =>
  purchaseFor(books, requestKey.inSession(call.sessionId, fingerprintOf(call)));

const paymentOf = ({ attemptId, holder }: ModelCall) => ({ id: attemptId, payer: holder });

function openingOf(
  { attemptId, providerId, model }: ModelCall,
  amount: bigint,
  fingerprint: string,
): Opening {
  return {
    attempt_id: attemptId,
    service_id: modelServiceId(providerId, model),
    fingerprint,
    idempotency_key: null,
    input_preview: '',
    metered: true,
    amount,
    pay_to: null,
  };
}

function refusedAs({ code, reason }: Purchase): Admission {
  return { state: 'refused', refusal: { code: code as Refusal['code'], reason: reason ?? '' } };
}

/** While the cause of a refusal lasts, asking again is the same attempt: a retry loop is one row, not thousands. */
function refuse(
  books: Books,
  session: Session,
  call: ModelCall,
  refusal: Refusal,
  amount: bigint,
): Admission {
  const latest = latestLike(books, call);
  if (latest?.code !== refusal.code && latest?.code !== 'APPROVAL_DENIED') {
    const data = {
      ...openingOf(call, amount, fingerprintOf(call)),
      ...refusal,
      available: availableIn(books, session),
    };
    books.record({ kind: 'DENIED', data }, subjectOf(session));
  }
  return { state: 'refused', refusal };
}

// One purchase, from quote to receipt.
//
//   look for an earlier purchase → quote → build the transaction
//   → COMMIT the hold, with its unsigned payment, if the caps and then the guards allow it
//   → sign → send, passing the reply on as it arrives → look on the chain
//   → COMMIT the outcome
//
// Whatever fails after the first commit, the hold stays, and only the chain's verdict ends it.
import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { Goods, Payment, Verdict } from '../../../shared/commerce.ts';
import { GovernorError, hasCode, messageOf } from '../../../shared/errors.ts';
import { isModelCall } from '../../../shared/model-calls.ts';
import type { Network } from '../../../shared/networks.ts';
import { type Clock, systemClock } from '../../platform/timing/clock.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import type {
  Delivery,
  Intent,
  KeyState,
  Offer,
  PurchaseCheck,
  PurchaseState,
  Seal,
} from '../ledger/inputs.ts';
import { subjectOf } from '../ledger/journal.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { isFree, isLive, isPaidFor, isRenewable, isRequest, isUndelivered } from '../ledger/predicates.ts';
import type { Purchase, Session } from '../ledger/records.ts';
import { type Refusal, unknownService } from '../ledger/refusal.ts';
import type { Ruling } from '../ledger/ruling.ts';
import { serviceFrom, type TrustedRead } from './catalogue.ts';
import { channelFor, handOver, type HttpCall } from './channel.ts';
import { type GoodsStore, loadGoods } from './goods-store.ts';
import { firstPayable } from './first-payable.ts';
import { createInFlight } from './in-flight.ts';
import { canonicalInput, previewOf } from './input.ts';
import { createMinuteQueue } from './minute-queue.ts';
import type { OpenNetwork } from './payment-network.ts';
import { createOutcomeBatcher, createSharedPause } from './outcome-batcher.ts';
import type { Presence } from './presence.ts';
import { NoQuote, type Order, type Rail, type Seller, type SellerAnswer } from './rail.ts';
import { redeem } from './redeem.ts';
import type { SignIn, SignInFor } from './sign-in.ts';
import type { Signer } from './signer.ts';
import { encodeOrder, loadOrder } from './stored-order.ts';
import { recordVerdict } from './verdict.ts';

/** Runs a commit. If that needs a ruling from the guards, gets one and runs it again. */
export type UnderGuards = <Result>(commit: (ruling: Ruling) => Promise<Result>) => Promise<Result>;

export interface GateParts {
  ledger: Ledger;
  trusted: TrustedRead;
  openNetwork: OpenNetwork;
  signer: Signer;
  signInFor?: SignInFor;
  goodsStore: GoodsStore;
  presence: Presence;
  underGuards: UnderGuards;
  newId: () => string;
  clock?: Clock;
  /** Drops this process's keys if any process has locked the wallet since they were opened. */
  obeyLock: (keys: KeyState) => void;
  /** Told when a purchase is left held or undelivered, so that reconciliation takes it up. */
  onUnfinished: () => void;
}

export interface PurchaseRequest extends Omit<
  PurchaseCheck,
  'attemptId' | 'input' | 'preview' | 'permit' | 'request'
> {
  input: Record<string, unknown>;
  http?: HttpPurchase;
}

/** A caller's own HTTP request. Its `input` is only what a service's schema checks. */
export interface HttpPurchase extends HttpCall, Omit<NonNullable<Intent['request']>, 'attended'> {
  /** What the journal may say of it. */
  preview: string;
  /** The seller at its URL, which a permit must cover. Without one, it is for the service. */
  seller?: Omit<Seller, 'network'>;
}

export interface Outcome extends PurchaseState {
  /** The request was answered by an earlier attempt, and nothing new was held or paid. */
  repeated: boolean;
  /** What the seller has just delivered. Earlier goods are in the ledger. */
  goods: Goods | null;
  /** What the seller has just sent in place of a price or of goods. */
  errorReply?: Goods;
}

/** A quote in hand, with the rail that can pay it. */
interface Deal {
  rail: Rail;
  order: Order;
  builtIn: boolean;
}

/** A payment that this process built, under the hold that names it. Only such a one is ever signed. */
interface Authorized {
  deal: Deal;
  held: Purchase;
  payment: Payment;
  ruling: Ruling;
}

type Asked = Omit<Order, 'service' | 'quote'>;

const MOST_PAYMENTS_TRIED = 8;
/** A seller's error waits no longer than this for the chain. */
const LOOK_AFTER_ERROR_MS = 1_000;
const UNRESOLVED_KEPT = { max: 1_000, ttl: 60 * 60_000 };

const uncertain = (reason: string) =>
  ({ state: 'open', code: 'PAYMENT_UNCERTAIN', reason, msLeft: null }) satisfies Verdict;
const UNSEEN = uncertain('The chain has not shown yet whether it was paid.');

export type Gate = ReturnType<typeof createGate>;

export function createGate(parts: GateParts) {
  const { ledger, trusted, openNetwork, signer, goodsStore, presence, underGuards, newId, onUnfinished } =
    parts;
  const inFlight = createInFlight();
  const batched = createOutcomeBatcher(parts.clock ?? systemClock);
  const batchedQuotes = createOutcomeBatcher(parts.clock ?? systemClock);
  const sharedPause = createSharedPause(parts.clock ?? systemClock, inFlight.count);
  const minute = createMinuteQueue(ledger, parts.clock ?? systemClock);
  /** The purchases whose callers are waiting here, or have just had the goods. */
  const attended = new Set<string>();
  /** Payments that brought no goods. A retry of the request sends the same one again. */
  const unresolved = new LRUCache<string, Authorized>(UNRESOLVED_KEPT);

  async function purchase(attemptId: string, { http, ...request }: PurchaseRequest): Promise<Outcome> {
    const input = canonicalInput(request.input);
    const attendedElsewhere = new Set<string>();
    const has = (id: string) => attended.has(id) || attendedElsewhere.has(id);
    const asked: PurchaseCheck = {
      ...request,
      attemptId,
      input,
      preview: http?.preview ?? previewOf(request.input, input),
      permit: http?.seller && { url: http.request.url.href },
      request: http && { digest: http.digest, maxAmount: http.maxAmount, attended: { has } },
    };

    // Only an HTTP request goes round again, when the purchase that it met turns out not to be its own.
    for (;;) {
      const { session, intent, earlier, unfinishedId, refusal, memo } = await ledger.checkPurchase(asked);
      let met = earlier;
      if (!met && unfinishedId !== undefined) {
        if (http && (await isAnothers(unfinishedId, attendedElsewhere))) continue;
        met = await ledger.join({ intent, attemptId: unfinishedId });
      }
      if (!met) {
        const outcome = await buy(session, intent, { attemptId, input, memo }, refusal, http);
        if (outcome.purchase.id === attemptId) return outcome;
        met = outcome.purchase;
        if (http && isLive(met)) continue;
      }
      if (!http && isRenewable(met) && !inFlight.has(met.id)) return retryService(met, session, input);
      if (!http || !(isLive(met) || isFree(met))) return repeat(met, session);
      const outcome = await retry(met, session, asked, http);
      if (outcome) return outcome;
    }
  }

  /** The outcome has another id if the commit found an earlier purchase after all. */
  async function buy(
    session: Session,
    intent: Intent,
    asked: Asked,
    refusal: Refusal | null,
    http: HttpPurchase | undefined,
  ): Promise<Outcome> {
    // A free reply to a stream is only passed on, unless a key names it.
    const isKept = !http?.recipient || intent.idempotencyKey !== null;
    const signIn = parts.signInFor?.(session, http?.seller ? null : intent.serviceId);
    const deal = refusal ?? (await askPrice(session.network, intent.serviceId, asked, http, isKept, signIn));
    const errorReply = deal instanceof NoQuote ? deal.reply : undefined;
    if (deal instanceof NoQuote && (deal.isFree ? !isKept : http?.recipient)) throw deal;
    if (deal instanceof NoQuote && deal.isFree) {
      const kept = await ledger.recordFreeAnswer({ intent, goods: deal.reply });
      if (kept.purchase.id !== intent.attemptId && http?.recipient) throw deal;
      return { ...kept, repeated: false, goods: deal.reply };
    }
    if (http?.signal?.aborted) throw callerGone();

    const { held, ruling } = await hold(deal, (offer, ruled) =>
      ledger.reserve({ intent, offer, ruling: ruled }),
    );
    if (held.purchase.id !== intent.attemptId) return { ...held, errorReply };
    return payIfAuthorized(deal, { ...held, errorReply }, ruling, http);
  }

  /** The request of an HTTP purchase is not stored, so that one is paid when its caller asks again. */
  async function approve(attemptId: string, seal: Seal | undefined): Promise<Outcome> {
    const waiting = await ledger.awaitingDecision(attemptId);
    // A model call needs no wallet and has no order. It goes on in the process where it waits.
    if (!isModelCall(waiting)) signer.assertUnlocked(waiting.network);
    const asked = isModelCall(waiting) ? null : await loadOrder(ledger, waiting);
    await ledger.approve(attemptId, seal);
    if (asked && !isRequest(waiting)) return payApproved(waiting, asked);
    onUnfinished();
    return { ...(await ledger.purchaseState(attemptId, waiting.session_id)), repeated: false, goods: null };
  }

  /** The approval is for the quote that the operator saw, so the seller is asked again and must say the same. */
  async function payApproved(approved: Purchase, asked: Asked, http?: HttpPurchase): Promise<Outcome> {
    const { id: attemptId, network, service_id } = approved;
    const deal = await askPrice(network, service_id, asked, http, false).catch(refusalFrom);
    const { held, ruling } = await hold(deal, (offer, ruled) =>
      ledger.authorize({ attemptId, offer, ruling: ruled }),
    );
    return payIfAuthorized(deal, held, ruling, http);
  }

  function retryService({ id }: Purchase, session: Session, input: string): Promise<Outcome> {
    return inFlight.track(id, async () => {
      const stored = await ledger.purchaseState(id, session.id);
      ledger.note('PURCHASE_REPEATED', { attempt_id: id, code: stored.purchase.code }, subjectOf(session));
      return renew({ purchase: stored.purchase, state: stored.state, repeated: true, goods: null }, input);
    });
  }

  /**
   * Some chains take twenty minutes to release a hold, but let a payment be signed again and still land only once. The
   * seller must ask the same as before, and the new time window is committed before it is signed.
   */
  async function renew(standing: Outcome, input: string, http?: HttpPurchase): Promise<Outcome> {
    const { id: attemptId, network, service_id, code, payment: earlier } = standing.purchase;
    if (!earlier || !isRenewable(standing.purchase)) return standing;
    const { memo, process } = await loadOrder(ledger, standing.purchase);
    if (code === 'PAYMENT_PENDING' && (await presence.isOtherRunning(process))) return standing;

    const asked = { attemptId, input, memo, earlier };
    const deal = await askPrice(network, service_id, asked, http, false).catch(refusalFrom);
    if (deal instanceof NoQuote && deal.isFree && http?.recipient) throw deal;
    if ('code' in deal) return standing;
    let built: Offer | Refusal | undefined;
    const { held, ruling } = await hold(deal, (offer, ruled) =>
      ledger.renew({ attemptId, offer: (built = offer), ruling: ruled }),
    );
    const { payment } = held.purchase;
    if (!payment || !built || 'code' in built || !isDeepStrictEqual(payment, built.payment)) return standing;
    const outcome = await pay({ deal, held: held.purchase, payment, ruling }, standing, http);
    // The caller may be in another session than the hold.
    return { ...outcome, state: (await ledger.purchaseState(attemptId, standing.state.session.id)).state };
  }

  async function askPrice(
    network: Network,
    serviceId: string,
    asked: Asked,
    http: HttpPurchase | undefined,
    isKept: boolean,
    signIn?: SignIn,
  ): Promise<Deal | Refusal | NoQuote> {
    try {
      const { rail, builtIn } = await openNetwork(network);
      const ours = http?.seller ? undefined : builtIn.find(({ id }) => id === serviceId);
      const service = ours ?? (await findSeller(network, serviceId, http));
      if (!service) return unknownService(serviceId);
      const channel =
        http || isKept ? channelFor(goodsStore, isKept ? asked.attemptId : null, http) : undefined;
      const asking = () => rail.quote(service, asked.input, channel && { ...channel, signIn });
      const quote = await (http?.recipient ? batchedQuotes(asking) : asking());
      const placed = { ...asked, service, quote, whenOver: () => inFlight.waitFor(asked.attemptId) };
      const order: Order = http
        ? { ...placed, input: describe(http), process: await presence.announce() }
        : placed;
      return { rail, order, builtIn: ours !== undefined };
    } catch (error) {
      if (error instanceof NoQuote) return error;
      // Input that the seller's schema rejects is a mistake to correct, not an attempt to record.
      if (hasCode(error, 'INVALID_ARGUMENTS')) throw error;
      // Nor is a tool that answered for nothing.
      if (hasCode(error, 'NO_PAYMENT_ASKED')) throw error;
      return refusalFrom(error);
    }
  }

  async function findSeller(network: Network, serviceId: string, http: HttpPurchase | undefined) {
    const { service, keys } = await trusted(network).serviceToBuy(network, serviceId);
    parts.obeyLock(keys);
    return http?.seller ? { ...http.seller, network } : service && serviceFrom(service);
  }

  /** The first commit. It sees the price and the unsigned payment together, and refuses or holds. */
  async function hold(
    deal: Deal | Refusal | NoQuote,
    commit: (offer: Offer | Refusal, ruling: Ruling) => Promise<PurchaseState>,
  ) {
    for (let tries = 1; ; tries++) {
      const offer =
        deal instanceof NoQuote ? refusalFrom(deal) : 'code' in deal ? deal : await offerFor(deal);
      try {
        return await underGuards(async (ruling) => ({
          held: { ...(await commit(offer, ruling)), repeated: false, goods: null },
          ruling,
        }));
      } catch (error) {
        const taken = hasCode(error, 'MESSAGE_TAKEN');
        if (taken && tries < MOST_PAYMENTS_TRIED) continue;
        // A commit that reports failure may have landed all the same.
        onUnfinished();
        throw error;
      }
    }
  }

  async function offerFor({ rail, order, builtIn }: Deal): Promise<Offer> {
    let payment: Payment | Refusal;
    try {
      signer.assertUnlocked(order.service.network);
      ({ quote: order.quote, payment } = await firstPayable(rail, order));
    } catch (error) {
      payment = refusalFrom(error);
    }
    const { amount, metered, payTo } = order.quote;
    const process = 'renewals' in payment ? await presence.announce() : order.process;
    return {
      amount,
      metered,
      payTo,
      listedAmount: order.service.maxAmount,
      builtIn,
      order: encodeOrder({ ...order, process }),
      payment,
    };
  }

  async function payIfAuthorized(
    deal: Deal | Refusal | NoQuote,
    held: Outcome,
    ruling: Ruling,
    http: HttpPurchase | undefined,
  ): Promise<Outcome> {
    const { status, payment } = held.purchase;
    if ('code' in deal || status !== 'AUTHORIZING' || payment === null) {
      if (status === 'RESERVED') onUnfinished();
      return held;
    }
    return pay({ deal, held: held.purchase, payment, ruling }, held, http);
  }

  async function pay(
    authorized: Authorized,
    before: Outcome,
    http: HttpPurchase | undefined,
  ): Promise<Outcome> {
    const { id, network } = authorized.held;
    const paying = () => send(authorized, before.repeated, http);
    const [verdict, delivery] = await (network === 'sandbox' || http?.recipient ? paying() : batched(paying));
    const { goods, errorReply } = delivery;
    if (http && verdict.state === 'open' && !goods && authorized.payment.renewals === undefined)
      unresolved.set(id, authorized);
    else unresolved.delete(id);
    try {
      // The second commit.
      const ended = await recordVerdict(ledger, id, verdict, delivery, authorized.payment);
      if (ended.purchase.status === 'AUTHORIZING' || !goods) onUnfinished();
      return { ...ended, repeated: before.repeated && !goods, goods, errorReply };
    } catch (error) {
      onUnfinished();
      const reason = `The payment may have been made, but its outcome could not be stored. ${messageOf(error)}`;
      // The seller may never deliver them again.
      return {
        ...before,
        purchase: { ...before.purchase, code: 'PAYMENT_UNCERTAIN', reason },
        goods,
        errorReply,
      };
    }
  }

  async function send(
    { deal: { rail, order, builtIn }, held, payment, ruling }: Authorized,
    isRetry: boolean,
    http: HttpPurchase | undefined,
  ): Promise<[Verdict, Delivery & Pick<SellerAnswer, 'errorReply'>]> {
    let signature: Uint8Array;
    try {
      signature = await signer.signHeld(held, payment, builtIn, ruling, rail);
    } catch (error) {
      const problem = `It was not signed: ${refusalFrom(error).reason}`;
      return [uncertain('It is freed once its transaction has expired.'), { goods: null, problem }];
    }

    // Other processes learn from the ledger that a retry is due, so it is told before the caller could make one.
    const noteOpen = (reason: string, delivery?: Delivery) =>
      ledger.keepHold({ attemptId: held.id, ...uncertain(reason), delivery }).catch(() => {});
    const onGone = () => void noteOpen('Its caller went away before the reply was complete.');
    if (http?.signal?.aborted) onGone();
    http?.signal?.addEventListener('abort', onGone);
    const answer = await rail.send(order, payment, signature, channelFor(goodsStore, held.id, http));
    http?.signal?.removeEventListener('abort', onGone);

    const delivery = { ...answer, isUncollected: http?.signal?.aborted };
    if (http && !(answer.goods && answer.claimedReceipt)) {
      attended.delete(held.id);
      await noteOpen(UNSEEN.reason, delivery);
      if (!answer.goods) await passOnFailure(held.id, answer, isRetry, http);
    }
    if (http?.recipient && answer.goods && attended.has(held.id)) await sharedPause();
    const looking = rail.confirm(payment, answer);
    return [(await (answer.goods ? looking : waitAtMost(LOOK_AFTER_ERROR_MS, looking))) ?? UNSEEN, delivery];
  }

  /** A 402 to a payment that was sent before says only that the seller has seen it, so the ledger answers instead. */
  async function passOnFailure(
    attemptId: string,
    { errorReply }: SellerAnswer,
    isRetry: boolean,
    http: HttpPurchase,
  ) {
    const { recipient } = http;
    if (!recipient || !errorReply || (isRetry && errorReply.head?.status === 402)) return;
    await handOver(goodsStore, errorReply, recipient, { attemptId, isReplay: false });
  }

  /** Whether an unfinished purchase has, or may yet have, a caller of its own. If so, the ledger must be asked again. */
  async function isAnothers(attemptId: string, attendedElsewhere: Set<string>): Promise<boolean> {
    if (attended.has(attemptId)) return true;
    if (inFlight.has(attemptId)) return inFlight.waitFor(attemptId).then(() => true);
    const isUnderWay = ({ status, code }: Purchase) => status === 'AUTHORIZING' && code === 'PAYMENT_PENDING';
    const other = await ledger.purchase(attemptId);
    if (!isUnderWay(other) || !(await presence.isOtherRunning((await loadOrder(ledger, other)).process)))
      return false;
    attendedElsewhere.add(attemptId);
    return true;
  }

  /** Gives an HTTP request the purchase that it repeats, and takes that as far as it can go. Null if it has moved on. */
  async function retry(
    { id }: Purchase,
    session: Session,
    asked: PurchaseCheck,
    http: HttpPurchase,
  ): Promise<Outcome | null> {
    const { isNamed } = http;
    if (inFlight.has(id)) return isNamed ? inFlight.waitFor(id).then(() => null) : null;

    return underWay(id, http, async () => {
      const { isUncollected, ...stored } = await ledger.purchaseState(id, session.id);
      const earlier = stored.purchase;
      const standing: Outcome = { ...stored, repeated: true, goods: null };
      if (!isFree(earlier) && !isLive(earlier)) return null;
      if (!isNamed && isPaidFor(earlier) && !isUncollected && earlier.goods_seq !== null) return null;
      ledger.note('PURCHASE_REPEATED', { attempt_id: id, code: earlier.code }, subjectOf(session));

      const goods = await loadGoods(ledger, earlier);
      if (goods) {
        if (http.recipient)
          await handOver(goodsStore, goods, http.recipient, { attemptId: id, isReplay: true });
        if (isUncollected && !http.signal?.aborted) await ledger.collectGoods(id).catch(() => {});
        return { ...standing, goods };
      }
      if (earlier.status === 'RESERVED' && earlier.approved) {
        const { memo } = await loadOrder(ledger, earlier);
        return payApproved(earlier, { attemptId: id, input: asked.input, memo }, http);
      }
      if (isRenewable(earlier)) return renew(standing, asked.input, http);
      const sent = earlier.status === 'AUTHORIZING' && unresolved.get(id);
      if (sent) return pay(sent, standing, http);
      return isUndelivered(earlier) && !earlier.dismissed ? askAgainForGoods(standing, http) : standing;
    });
  }

  async function askAgainForGoods(standing: Outcome, http: HttpPurchase): Promise<Outcome> {
    const attemptId = standing.purchase.id;
    const answer = await redeem(parts, standing.purchase, channelFor(goodsStore, attemptId, http)).catch(
      refusalFrom,
    );
    if ('code' in answer) return standing;
    const { goods, errorReply } = answer;
    if (!goods) return passOnFailure(attemptId, answer, true, http).then(() => ({ ...standing, errorReply }));
    const delivered = await ledger.recordGoods({ attemptId, goods, isUncollected: http.signal?.aborted });
    return { ...standing, purchase: delivered, goods };
  }

  /** Marks a purchase as under way here, and as attended for as long as the caller of an HTTP request stays. */
  function underWay<Result>(attemptId: string, http: HttpCall | undefined, work: () => Promise<Result>) {
    if (!http) return inFlight.track(attemptId, work);
    return inFlight.track(attemptId, () => {
      const leave = () => void attended.delete(attemptId);
      if (!http.signal?.aborted) attended.add(attemptId);
      http.signal?.addEventListener('abort', leave);
      return work().finally(leave);
    });
  }

  /** Waits for the earlier attempt if it is under way here, so that both callers get its goods. */
  async function repeat(earlier: Purchase, session: Session): Promise<Outcome> {
    if (earlier.status === 'AUTHORIZING') await inFlight.waitFor(earlier.id);
    const { state, isUncollected, ...stored } = await ledger.purchaseState(earlier.id, session.id);
    // A repeated refusal has a fresher reason than its row.
    const current = isLive(earlier) ? stored.purchase : earlier;
    // If this cannot be stored, the goods are only replayed once more.
    if (isUncollected) await ledger.collectGoods(earlier.id).catch(() => {});
    ledger.note('PURCHASE_REPEATED', { attempt_id: earlier.id, code: current.code }, subjectOf(session));
    return { purchase: current, state, repeated: true, goods: null };
  }

  return {
    /** Throws `NoQuote` for a reply that a recipient is to have and that is not recorded. A free one has been passed on. */
    purchase(request: PurchaseRequest): Promise<Outcome> {
      const attemptId = newId();
      const { http } = request;
      // A plain HTTP client cannot be told when to ask again, so its request waits. The seller is then asked afresh.
      const buying = http?.recipient
        ? () => minute.inTurn(http.signal, (mayWait) => purchase(attemptId, { ...request, mayWait }))
        : () => purchase(attemptId, request);
      return underWay(attemptId, http, buying);
    },
    approve: (attemptId: string, seal: Seal | undefined) =>
      inFlight.track(attemptId, () => approve(attemptId, seal)),
    isInFlight: inFlight.has,
    /** Takes no new purchase, and waits for those under way. */
    close(): Promise<void> {
      minute.close();
      return inFlight.drain().then(presence.close);
    },
  };
}

const describe = ({ preview, request }: HttpPurchase) =>
  JSON.stringify({ request: preview, body_bytes: Number(request.headers['content-length'] ?? 0) });

const callerGone = () => new GovernorError('CALLER_GONE', 'The caller went away, so nothing was paid.');

/** A failure that we can explain becomes the attempt's reason. Any other is a bug, and is not swallowed. */
function refusalFrom(error: unknown): Refusal {
  if (!(error instanceof GovernorError)) throw error;
  return { code: error.code === 'LEDGER_TAMPERED' ? 'FROZEN' : error.code, reason: error.message };
}

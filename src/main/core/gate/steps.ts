// The steps of paying: ask the price, commit the hold, sign and send, and commit the outcome.
import { setMaxListeners } from 'node:events';
import { LRUCache } from 'lru-cache';
import type { Payment, Verdict } from '../../../shared/commerce.ts';
import { GovernorError, hasCode, messageOf } from '../../../shared/errors.ts';
import type { Network } from '../../../shared/networks.ts';
import { systemClock } from '../../platform/timing/clock.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { uncertain } from '../chain/uncertain.ts';
import type { Delivery, Offer, PurchaseState } from '../ledger/inputs.ts';
import type { Purchase } from '../ledger/records.ts';
import { type Refusal, unknownService } from '../ledger/refusal.ts';
import type { Ruling } from '../ledger/ruling.ts';
import { serviceFrom } from './catalogue.ts';
import { channelFor, handOver, type HttpCall } from './channel.ts';
import { firstPayable } from './first-payable.ts';
import { createInFlight } from './in-flight.ts';
import { createOutcomeBatcher, createSharedPause } from './outcome-batcher.ts';
import type { GateParts, HttpPurchase, Outcome } from './purchase.ts';
import { NoQuote, type Order, type Rail, type SellerAnswer } from './rail.ts';
import type { SignIn } from './sign-in.ts';
import { encodeOrder } from './stored-order.ts';
import { recordVerdict } from './verdict.ts';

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
/** At shutdown, a request that is not paid for gets this long to end. */
const UNPAID_GRACE_MS = 20_000;
const UNRESOLVED_KEPT = { max: 1_000, ttl: 60 * 60_000 };

const UNSEEN = uncertain('The chain has not shown yet whether it was paid.');

export type Steps = ReturnType<typeof createSteps>;

export function createSteps(parts: GateParts) {
  const { ledger, trusted, openNetwork, signer, goodsStore, presence, underGuards, onUnfinished } = parts;
  const clock = parts.clock ?? systemClock;
  const inFlight = createInFlight();
  const [batchedQuotes, batched] = [createOutcomeBatcher(clock), createOutcomeBatcher(clock)];
  const sharedPause = createSharedPause(clock, inFlight.count);
  /** The purchases whose callers are waiting here, or have just had the goods. */
  const attended = new Set<string>();
  /** Payments that brought no goods. A retry of the request sends the same one again. */
  const unresolved = new LRUCache<string, Authorized>(UNRESOLVED_KEPT);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);

  async function askPrice(
    network: Network,
    serviceId: string,
    asked: Asked,
    http: HttpPurchase | undefined,
    /** The agent that a free reply is stored for, if it is stored. */
    keptFor: string | null,
    signIn?: SignIn,
  ): Promise<Deal | Refusal | NoQuote> {
    try {
      const { rail, builtIn } = await openNetwork(network);
      const ours = http?.seller ? undefined : builtIn.find(({ id }) => id === serviceId);
      const service = ours ?? (await findSeller(network, serviceId, http));
      if (!service) return unknownService(serviceId);
      const channel =
        http || keptFor
          ? channelFor(goodsStore, keptFor ? { id: asked.attemptId, agent_id: keptFor } : null, http)
          : undefined;
      // Nothing is paid yet, so nothing is lost by giving up on a request that may take minutes.
      const signals = http && [closing.signal, http.signal];
      const asking = () => rail.quote(service, asked.input, channel && { ...channel, signIn, signals });
      const quote = await (http?.recipient ? batchedQuotes(asking) : asking());
      const placed = { whenOver: () => inFlight.waitFor(asked.attemptId), ...asked, service, quote };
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
        if (hasCode(error, 'STORAGE_UNAVAILABLE')) await presence.withdraw();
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
      const ended = await recordVerdict(
        ledger,
        id,
        verdict,
        { ...delivery, isUncollected: http?.signal?.aborted },
        authorized.payment,
      );
      if (ended.purchase.status === 'AUTHORIZING' || !goods) onUnfinished();
      return { ...ended, repeated: before.repeated && !goods, goods, errorReply };
    } catch (error) {
      await presence.withdraw();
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
  ): Promise<[Verdict, Omit<SellerAnswer, 'claimedReceipt'>]> {
    let signature: Uint8Array;
    try {
      signature = await signer.signHeld(held, payment, builtIn, ruling, rail);
    } catch (error) {
      const problem = `It was not signed: ${refusalFrom(error).reason}`;
      return [uncertain('It is freed once its transaction has expired.'), { goods: null, problem }];
    }

    // Other processes learn from the ledger that a retry is due, so it is told before the caller could make one.
    const noteOpen = (reason: string, delivery?: Delivery) =>
      ledger.keepHold({ attemptId: held.id, ...uncertain(reason), delivery }).catch(presence.withdraw);
    const onGone = () => void noteOpen('Its caller went away before the reply was complete.');
    if (http?.signal?.aborted) onGone();
    http?.signal?.addEventListener('abort', onGone);
    const answer = await rail.send(order, payment, signature, channelFor(goodsStore, held, http));
    if (http && !(answer.goods && answer.claimedReceipt)) {
      attended.delete(held.id);
      const isStillToHand = answer.goods && !http.recipient;
      await noteOpen(
        UNSEEN.reason,
        isStillToHand ? undefined : { ...answer, isUncollected: http.signal?.aborted },
      );
      if (!answer.goods) await passOnFailure(held.id, answer, isRetry, http);
    }
    if (http?.recipient && answer.goods && attended.has(held.id)) await sharedPause();
    const looking = rail.confirm(payment, answer);
    return [(await (answer.goods ? looking : waitAtMost(LOOK_AFTER_ERROR_MS, looking))) ?? UNSEEN, answer];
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

  /** The approval is for the quote that the operator saw, so the seller is asked again and must say the same. */
  async function payApproved(approved: Purchase, asked: Asked, http?: HttpPurchase): Promise<Outcome> {
    const { id: attemptId, network, service_id } = approved;
    const deal = await askPrice(network, service_id, asked, http, null).catch(refusalFrom);
    const { held, ruling } = await hold(deal, (offer, ruled) =>
      ledger.authorize({ attemptId, offer, ruling: ruled }),
    );
    return payIfAuthorized(deal, held, ruling, http);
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

  return {
    askPrice,
    hold,
    payIfAuthorized,
    pay,
    payApproved,
    passOnFailure,
    underWay,
    inFlight,
    isAttended: (attemptId: string) => attended.has(attemptId),
    sentEarlier: (attemptId: string) => unresolved.get(attemptId),
    close(): Promise<void> {
      setTimeout(() => closing.abort(), UNPAID_GRACE_MS).unref();
      return inFlight.drain().then(presence.withdraw);
    },
  };
}

const describe = ({ preview, request }: HttpPurchase) =>
  JSON.stringify({ request: preview, body_bytes: Number(request.headers['content-length'] ?? 0) });

/** A failure that we can explain becomes the attempt's reason. Any other is a bug, and is not swallowed. */
export function refusalFrom(error: unknown): Refusal {
  if (!(error instanceof GovernorError)) throw error;
  return { code: error.code === 'LEDGER_TAMPERED' ? 'FROZEN' : error.code, reason: error.message };
}

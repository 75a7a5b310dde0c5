// One purchase, from quote to receipt.
//
//   look for an earlier purchase → quote → build the transaction
//   → COMMIT the hold, with its unsigned payment, if the caps and then the guards allow it
//   → sign → send → look on the chain
//   → COMMIT the outcome
//
// Whatever fails after the first commit, the hold stays, and only the chain's verdict ends it.
import type { Goods, Payment, Verdict } from '../../../shared/commerce.ts';
import { GovernorError, hasCode, messageOf } from '../../../shared/errors.ts';
import type { Network } from '../../../shared/networks.ts';
import { type Clock, systemClock } from '../../platform/timing/clock.ts';
import type { Delivery, KeyState, Offer, PurchaseCheck, PurchaseState, Seal } from '../ledger/inputs.ts';
import { subjectOf } from '../ledger/journal.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { isLive } from '../ledger/predicates.ts';
import type { Purchase, Session } from '../ledger/records.ts';
import { type Refusal, unknownService } from '../ledger/refusal.ts';
import type { Ruling } from '../ledger/ruling.ts';
import { serviceFrom, type TrustedRead } from './catalogue.ts';
import { createInFlight } from './in-flight.ts';
import { canonicalInput, previewOf } from './input.ts';
import type { OpenNetwork } from './payment-network.ts';
import { createOutcomeBatcher } from './outcome-batcher.ts';
import type { Order, Rail } from './rail.ts';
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
  underGuards: UnderGuards;
  newId: () => string;
  clock?: Clock;
  /** Drops this process's keys if any process has locked the wallet since they were opened. */
  obeyLock: (keys: KeyState) => void;
  /** Told when a purchase is left held or undelivered, so that reconciliation takes it up. */
  onUnfinished: () => void;
}

export interface PurchaseRequest extends Omit<PurchaseCheck, 'attemptId' | 'input' | 'preview' | 'permit'> {
  input: Record<string, unknown>;
}

export interface Outcome extends PurchaseState {
  /** The request was answered by an earlier attempt, and nothing new was held or paid. */
  repeated: boolean;
  /** What the seller has just delivered. Earlier goods are in the ledger. */
  goods: Goods | null;
}

/** A quote in hand, with the rail that can pay it. */
interface Deal {
  rail: Rail;
  order: Order;
  builtIn: boolean;
}

const MOST_PAYMENTS_TRIED = 8;

export type Gate = ReturnType<typeof createGate>;

export function createGate(parts: GateParts) {
  const { ledger, trusted, openNetwork, signer, underGuards, newId, onUnfinished } = parts;
  const inFlight = createInFlight();
  const batched = createOutcomeBatcher(parts.clock ?? systemClock);

  async function purchase(attemptId: string, request: PurchaseRequest): Promise<Outcome> {
    const input = canonicalInput(request.input);
    const asked = { ...request, attemptId, input, preview: previewOf(request.input, input) };
    const { session, intent, earlier, unfinishedId, refusal, memo } = await ledger.checkPurchase(asked);
    if (earlier) return repeat(earlier, session);
    if (unfinishedId) return repeat(await ledger.join({ intent, attemptId: unfinishedId }), session);

    const deal = refusal ?? (await askPrice(session.network, request.serviceId, { attemptId, input, memo }));
    const { held, ruling } = await hold(deal, (offer, ruled) =>
      ledger.reserve({ intent, offer, ruling: ruled }),
    );
    if (held.purchase.id !== attemptId) return repeat(held.purchase, session);
    return payIfAuthorized(deal, held, ruling);
  }

  /** The approval is for the quote that the operator saw, so the seller is asked again and must say the same. */
  async function payOnApproval(attemptId: string, seal: Seal | undefined): Promise<Outcome> {
    const waiting = await ledger.awaitingDecision(attemptId);
    signer.assertUnlocked(waiting.network);
    const asked = await loadOrder(ledger, waiting);
    await ledger.approve(attemptId, seal);

    const deal = await askPrice(waiting.network, waiting.service_id, asked).catch(refusalFrom);
    const { held, ruling } = await hold(deal, (offer, ruled) =>
      ledger.authorize({ attemptId, offer, ruling: ruled }),
    );
    return payIfAuthorized(deal, held, ruling);
  }

  async function askPrice(network: Network, serviceId: string, asked: Omit<Order, 'service' | 'quote'>) {
    try {
      const { rail, builtIn } = await openNetwork(network);
      const ours = builtIn.find(({ id }) => id === serviceId);
      const service = ours ?? (await findApproved(network, serviceId));
      if (!service) return unknownService(serviceId);
      const order: Order = { ...asked, service, quote: await rail.quote(service, asked.input) };
      return { rail, order, builtIn: ours !== undefined };
    } catch (error) {
      // Input that the seller's schema rejects is a mistake to correct, not an attempt to record.
      if (hasCode(error, 'INVALID_ARGUMENTS')) throw error;
      // Nor is a tool that answered for nothing.
      if (hasCode(error, 'NO_PAYMENT_ASKED')) throw error;
      return refusalFrom(error);
    }
  }

  async function findApproved(network: Network, serviceId: string) {
    const { service, keys } = await trusted(network).serviceToBuy(network, serviceId);
    parts.obeyLock(keys);
    return service && serviceFrom(service);
  }

  /** The first commit. It sees the price and the unsigned payment together, and refuses or holds. */
  async function hold(
    deal: Deal | Refusal,
    commit: (offer: Offer | Refusal, ruling: Ruling) => Promise<PurchaseState>,
  ) {
    for (let tries = 1; ; tries++) {
      const offer = 'code' in deal ? deal : await offerFor(deal);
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
      payment = await rail.prepare(order);
    } catch (error) {
      payment = refusalFrom(error);
    }
    const { amount, metered, payTo } = order.quote;
    return {
      amount,
      metered,
      payTo,
      listedAmount: order.service.maxAmount,
      builtIn,
      order: encodeOrder(order),
      payment,
    };
  }

  async function payIfAuthorized(deal: Deal | Refusal, held: Outcome, ruling: Ruling): Promise<Outcome> {
    const { id, network, status, payment } = held.purchase;
    if ('code' in deal || status !== 'AUTHORIZING' || payment === null) {
      if (status === 'RESERVED') onUnfinished();
      return held;
    }

    const paying = () => pay(deal, held.purchase, payment, ruling);
    const [verdict, delivery] = await (network === 'sandbox' ? paying() : batched(paying));
    try {
      // The second commit.
      const ended = await recordVerdict(ledger, id, verdict, delivery);
      if (ended.purchase.status === 'AUTHORIZING' || !delivery.goods) onUnfinished();
      return { ...ended, repeated: false, goods: delivery.goods };
    } catch (error) {
      onUnfinished();
      const reason = `The payment may have been made, but its outcome could not be stored. ${messageOf(error)}`;
      // The seller may never deliver them again.
      const { goods } = delivery;
      return { ...held, purchase: { ...held.purchase, code: 'PAYMENT_UNCERTAIN', reason }, goods };
    }
  }

  async function pay(
    { rail, order, builtIn }: Deal,
    held: Purchase,
    payment: Payment,
    ruling: Ruling,
  ): Promise<[Verdict, Delivery]> {
    let signature: Uint8Array;
    try {
      signature = await signer.signHeld(held, payment, builtIn, ruling, rail);
    } catch (error) {
      const reason = 'It is freed once its transaction has expired.';
      const problem = `It was not signed: ${refusalFrom(error).reason}`;
      return [
        { state: 'open', code: 'PAYMENT_UNCERTAIN', reason, msLeft: null },
        { goods: null, problem },
      ];
    }
    const answer = await rail.send(order, payment, signature);
    return [await rail.confirm(payment, answer), answer];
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
    purchase(request: PurchaseRequest): Promise<Outcome> {
      const attemptId = newId();
      return inFlight.track(attemptId, () => purchase(attemptId, request));
    },
    approve: (attemptId: string, seal: Seal | undefined) =>
      inFlight.track(attemptId, () => payOnApproval(attemptId, seal)),
    isInFlight: inFlight.has,
    /** Takes no new purchase, and waits for those under way. */
    close: inFlight.drain,
  };
}

/** A failure that we can explain becomes the attempt's reason. Any other is a bug, and is not swallowed. */
function refusalFrom(error: unknown): Refusal {
  if (!(error instanceof GovernorError)) throw error;
  return { code: error.code === 'LEDGER_TAMPERED' ? 'FROZEN' : error.code, reason: error.message };
}

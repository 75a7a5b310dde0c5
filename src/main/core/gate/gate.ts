// One purchase, from quote to receipt.
//
//   look for an earlier purchase → quote → build the transaction
//   → COMMIT the hold, with its unsigned message, if the caps and then the guards allow it
//   → sign → send → look on the chain
//   → COMMIT the outcome
//
// Whatever fails after the first commit, the hold stays, and only the chain's word ends it.
import type { Goods, Payment, Verdict } from '../../../shared/commerce.ts';
import { GovernorError, hasCode, messageOf } from '../../../shared/errors.ts';
import type { Network } from '../../../shared/networks.ts';
import type { Standing } from '../../../shared/reply.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { isLive } from '../ledger/rules/apply-purchase.ts';
import { approve, authorizeApproved, awaitingDecision } from '../ledger/rules/approvals.ts';
import { type Books, type BooksView, existing } from '../ledger/rules/books.ts';
import type { Seal } from '../ledger/rules/draft.ts';
import type { Ruling } from '../ledger/rules/guards.ts';
import {
  decide,
  earlierPurchase,
  fingerprintOf,
  type Intent,
  join,
  type Offer,
  unfinishedTwin,
} from '../ledger/rules/holds.ts';
import { purchaseMemo } from '../ledger/rules/memos.ts';
import { barToBuying, unknownService } from '../ledger/rules/objections.ts';
import { awaitsCollection, collectGoods, type Delivery, recordVerdict } from '../ledger/rules/outcomes.ts';
import type { Purchase, Session } from '../ledger/records.ts';
import type { Refusal } from '../ledger/rules/refusal.ts';
import { creditSharedPurchase } from '../ledger/rules/runway/shared-purchase.ts';
import { assertOpen, deferredStanding, subjectOf } from '../ledger/rules/sessions.ts';
import type { OpenMarket } from './market.ts';
import type { Order, Rail } from './rail.ts';
import { findApproved, type TrustedRead } from './catalogue.ts';
import { createConvoy } from './convoy.ts';
import { createInFlight } from './in-flight.ts';
import { canonicalInput } from './input.ts';
import type { Signer } from './signer.ts';
import { encodeOrder, loadOrder } from './stored-order.ts';

/** Runs a commit. If that needs a ruling from the guards, gets one and runs it again. */
export type UnderGuards = <Result>(commit: (ruling: Ruling) => Promise<Result>) => Promise<Result>;

export interface GateParts {
  ledger: Ledger;
  trusted: TrustedRead;
  openMarket: OpenMarket;
  signer: Signer;
  underGuards: UnderGuards;
  newId: () => string;
  clock: Clock;
  /** Told when a purchase is left held or undelivered, so that reconciliation takes it up. */
  onUnfinished: () => void;
}

export interface PurchaseRequest {
  /** Finds the session, and throws if this caller may not spend from it. */
  sessionIn: (books: BooksView) => Session;
  serviceId: string;
  input: Record<string, unknown>;
  idempotencyKey: string | null;
}

export interface Outcome {
  purchase: Purchase;
  /** Worked out only for the outcome that is shown. */
  standing: () => Standing;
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

const MOST_MESSAGES_TRIED = 8;

export type Gate = ReturnType<typeof createGate>;

export function createGate(parts: GateParts) {
  const { ledger, trusted, openMarket, signer, underGuards, newId, onUnfinished } = parts;
  const inFlight = createInFlight();
  const inConvoy = createConvoy(parts.clock);

  async function purchase(attemptId: string, request: PurchaseRequest): Promise<Outcome> {
    const { serviceId, idempotencyKey } = request;
    const input = canonicalInput(request.input);
    const preview = typeof request.input.text === 'string' ? request.input.text.trim() : input;

    const { session, intent, earlier, twin, bar, memo } = await ledger.read((books) => {
      const session = request.sessionIn(books);
      const fingerprint = fingerprintOf(session, serviceId, input);
      const intent: Intent = {
        attemptId,
        sessionId: session.id,
        serviceId,
        fingerprint,
        idempotencyKey,
        preview,
      };
      const earlier = earlierPurchase(books, intent);
      if (!earlier) assertOpen(session);
      const [twin, bar] = [unfinishedTwin(books, intent), barToBuying(books, session, serviceId)];
      const memo =
        session.network === 'sandbox' ? null : purchaseMemo(books, session, idempotencyKey ?? attemptId);
      return { session, intent, earlier, twin, bar, memo };
    });
    if (earlier) return repeat(earlier, session, preview);
    if (twin) return repeat(await ledger.commit((books) => join(books, intent, twin)), session, preview);

    const deal = bar ?? (await askPrice(session.network, serviceId, { attemptId, input, memo }));
    const { held, ruling } = await hold(deal, session.id, (books, offer, ruled) =>
      decide(books, intent, offer, ruled),
    );
    if (held.purchase.id !== attemptId) return repeat(held.purchase, session, preview);
    return payIfAuthorized(deal, held, ruling);
  }

  /** The approval is for the quote that the operator saw, so the seller is asked again and must say the same. */
  async function payOnApproval(attemptId: string, seal: Seal | undefined): Promise<Outcome> {
    const waiting = await ledger.read((books) => awaitingDecision(books, attemptId));
    signer.assertUnlocked(waiting.network);
    const asked = await loadOrder(ledger, waiting);
    await ledger.commit((books) => approve(books, attemptId), seal);

    const deal = await askPrice(waiting.network, waiting.service_id, asked).catch(refusalFrom);
    const { held, ruling } = await hold(deal, waiting.session_id, (books, offer, ruled) =>
      authorizeApproved(books, attemptId, offer, ruled),
    );
    return payIfAuthorized(deal, held, ruling);
  }

  async function askPrice(network: Network, serviceId: string, asked: Omit<Order, 'service' | 'quote'>) {
    try {
      const { rail, builtIn } = await openMarket(network);
      const ours = builtIn.find(({ id }) => id === serviceId);
      const service = ours ?? (await findApproved(trusted(network), network, serviceId));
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

  /** The first commit. The rule sees the price and the unsigned message together, and refuses or holds. */
  async function hold(
    deal: Deal | Refusal,
    sessionId: string,
    rule: (books: Books, offer: Offer | Refusal, ruling: Ruling) => Purchase,
  ) {
    for (let tries = 1; ; tries++) {
      const offer = 'code' in deal ? deal : await offerFor(deal);
      try {
        return await underGuards((ruling) =>
          ledger.commit((books) => ({
            held: outcomeIn(books, sessionId, rule(books, offer, ruling)),
            ruling,
          })),
        );
      } catch (error) {
        const taken = hasCode(error, 'MESSAGE_TAKEN');
        if (taken && tries < MOST_MESSAGES_TRIED) continue;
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
    const { amount, payTo } = order.quote;
    return {
      amount,
      payTo,
      listedAmount: order.service.maxAmount,
      builtIn,
      order: encodeOrder(order),
      payment,
    };
  }

  async function payIfAuthorized(deal: Deal | Refusal, held: Outcome, ruling: Ruling): Promise<Outcome> {
    const { id, session_id, network, status, payment } = held.purchase;
    if ('code' in deal || status !== 'AUTHORIZING' || payment === null) {
      if (status === 'RESERVED') onUnfinished();
      return held;
    }

    const paying = () => pay(deal, held.purchase, payment, ruling);
    const [verdict, delivery] = await (network === 'sandbox' ? paying() : inConvoy(paying));
    try {
      // The second commit.
      const ended = await ledger.commit((books) =>
        outcomeIn(books, session_id, recordVerdict(books, id, verdict, delivery)),
      );
      if (ended.purchase.status === 'AUTHORIZING' || !delivery.goods) onUnfinished();
      return { ...ended, goods: delivery.goods };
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
  async function repeat(earlier: Purchase, session: Session, text: string): Promise<Outcome> {
    if (earlier.status === 'AUTHORIZING') await inFlight.landing(earlier.id);
    if (earlier.session_id !== session.id && session.task_list_digest !== null) {
      await ledger.commit((books) => creditSharedPurchase(books, session, earlier.id, text));
    }
    const [outcome, isCollecting] = await ledger.read((books) => {
      const current = isLive(earlier) ? existing(books, 'purchases', earlier.id) : earlier;
      return [outcomeIn(books, session.id, current), awaitsCollection(books, current)] as const;
    });
    // If this cannot be stored, the goods are only replayed once more.
    if (isCollecting) await ledger.commit((books) => collectGoods(books, earlier.id)).catch(() => {});
    ledger.note(
      'PURCHASE_REPEATED',
      { attempt_id: earlier.id, code: outcome.purchase.code },
      subjectOf(session),
    );
    return { ...outcome, repeated: true };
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

function outcomeIn(books: BooksView, sessionId: string, purchase: Purchase): Outcome {
  return {
    purchase,
    standing: deferredStanding(books, existing(books, 'sessions', sessionId)),
    repeated: false,
    goods: null,
  };
}

/** A failure that we can explain becomes the attempt's reason. Any other is a bug, and is not swallowed. */
function refusalFrom(error: unknown): Refusal {
  if (!(error instanceof GovernorError)) throw error;
  return { code: error.code === 'LEDGER_TAMPERED' ? 'FROZEN' : error.code, reason: error.message };
}

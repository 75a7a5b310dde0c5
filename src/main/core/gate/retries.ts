// Answers a request that repeats an earlier purchase, and takes that purchase further where that cannot pay twice.
import { isDeepStrictEqual } from 'node:util';
import type { Offer, PurchaseCheck } from '../ledger/inputs.ts';
import { subjectOf } from '../ledger/journal.ts';
import { isFree, isLive, isPaidFor, isRenewable, isUndelivered } from '../ledger/predicates.ts';
import type { Purchase, Session } from '../ledger/records.ts';
import type { Refusal } from '../ledger/refusal.ts';
import { channelFor, handOver } from './channel.ts';
import { loadGoods } from './goods-store.ts';
import type { GateParts, HttpPurchase, Outcome } from './purchase.ts';
import { NoQuote } from './rail.ts';
import { redeem } from './redeem.ts';
import { refusalFrom, type Steps } from './steps.ts';
import { loadOrder } from './stored-order.ts';

export function createRetries(parts: GateParts, steps: Steps) {
  const { ledger, goodsStore, presence } = parts;
  const { inFlight, askPrice, hold, pay, payApproved, passOnFailure, underWay } = steps;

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

  /** Whether an unfinished purchase has, or may yet have, a caller of its own. If so, the ledger must be asked again. */
  async function isAnothers(attemptId: string, attendedElsewhere: Set<string>): Promise<boolean> {
    if (steps.isAttended(attemptId)) return true;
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
      const sent = earlier.status === 'AUTHORIZING' && steps.sentEarlier(id);
      if (sent) return pay(sent, standing, http);
      return isUndelivered(earlier) && !earlier.dismissed ? askAgainForGoods(standing, http) : standing;
    });
  }

  async function askAgainForGoods(standing: Outcome, http: HttpPurchase): Promise<Outcome> {
    const attemptId = standing.purchase.id;
    const answer = await redeem(
      parts,
      standing.purchase,
      channelFor(goodsStore, standing.purchase, http),
    ).catch(refusalFrom);
    if ('code' in answer) return standing;
    const { goods, errorReply } = answer;
    if (!goods) return passOnFailure(attemptId, answer, true, http).then(() => ({ ...standing, errorReply }));
    const delivered = await ledger.recordGoods({ attemptId, goods, isUncollected: http.signal?.aborted });
    return { ...standing, purchase: delivered, goods };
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
    const deal = await askPrice(network, service_id, asked, http, null).catch(refusalFrom);
    if (deal instanceof NoQuote && deal.isFree && http?.recipient) throw deal;
    if ('code' in deal) return standing;
    let built: Offer | Refusal | undefined;
    const { held, ruling } = await hold(deal, (offer, ruled) =>
      ledger.renew({ attemptId, offer: (built = offer), ruling: ruled }),
    );
    const { payment } = held.purchase;
    if (!payment || !built || 'code' in built || !isDeepStrictEqual(payment, built.payment)) return standing;
    return pay({ deal, held: held.purchase, payment, ruling }, standing, http);
  }

  return { repeat, isAnothers, retry, retryService };
}

// One purchase, from quote to receipt.
//
//   look for an earlier purchase → quote → build the transaction
//   → COMMIT the hold, with its unsigned payment, if the caps and then the guards allow it
//   → sign → send, passing the reply on as it arrives → look on the chain
//   → COMMIT the outcome
//
// steps.ts has each step, and retries.ts what happens when there is an earlier purchase.
// Whatever fails after the first commit, the hold stays, and only the chain's verdict ends it.
import { GovernorError } from '../../../shared/errors.ts';
import { isModelCall } from '../../../shared/model-calls.ts';
import { systemClock } from '../../platform/timing/clock.ts';
import type { Intent, PurchaseCheck, Seal } from '../ledger/inputs.ts';
import { isFree, isLive, isRenewable, isRequest } from '../ledger/predicates.ts';
import type { Session } from '../ledger/records.ts';
import type { Refusal } from '../ledger/refusal.ts';
import { canonicalInput, previewOf } from './input.ts';
import { createMinuteQueue } from './minute-queue.ts';
import type { GateParts, HttpPurchase, Outcome, PurchaseRequest } from './purchase.ts';
import { NoQuote, type Order } from './rail.ts';
import { createRetries } from './retries.ts';
import { createSteps } from './steps.ts';
import { loadOrder } from './stored-order.ts';

export type { GateParts, HttpPurchase, Outcome, UnderGuards } from './purchase.ts';
export type Gate = ReturnType<typeof createGate>;

export function createGate(parts: GateParts) {
  const { ledger, signer, newId, onUnfinished } = parts;
  const steps = createSteps(parts);
  const { inFlight, askPrice, hold, payIfAuthorized, payApproved, underWay } = steps;
  const { repeat, isAnothers, retry, retryService } = createRetries(parts, steps);
  const minute = createMinuteQueue(ledger, parts.clock ?? systemClock);

  async function purchase(attemptId: string, { http, ...request }: PurchaseRequest): Promise<Outcome> {
    const input = canonicalInput(request.input);
    const attendedElsewhere = new Set<string>();
    const has = (id: string) => steps.isAttended(id) || attendedElsewhere.has(id);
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
        // What a rail keeps for this try must be free before the request waits for room, or for another purchase.
        const over = Promise.withResolvers<void>();
        const tried = { attemptId, input, memo, whenOver: () => over.promise };
        const outcome = await buy(session, intent, tried, refusal, http).finally(over.resolve);
        if (outcome.purchase.id === attemptId) return outcome;
        met = outcome.purchase;
        if (http && isLive(met)) continue;
      }
      if (!http && isRenewable(met) && !inFlight.has(met.id))
        return seenFrom(session, await retryService(met, session, input));
      if (!http || !(isLive(met) || isFree(met))) return repeat(met, session);
      const outcome = await retry(met, session, asked, http);
      if (outcome) return seenFrom(session, outcome);
    }
  }

  /** A retry may come from another session than its hold, and is shown its own budget. */
  async function seenFrom({ id }: Session, outcome: Outcome): Promise<Outcome> {
    if (outcome.state.session.id === id) return outcome;
    return { ...outcome, state: (await ledger.purchaseState(outcome.purchase.id, id)).state };
  }

  /** The outcome has another id if the commit found an earlier purchase after all. */
  async function buy(
    session: Session,
    intent: Intent,
    asked: Omit<Order, 'service' | 'quote'>,
    refusal: Refusal | null,
    http: HttpPurchase | undefined,
  ): Promise<Outcome> {
    // A free reply to a stream is only passed on, unless a key names it.
    const isKept = !http?.recipient || http.isNamed;
    const signIn = parts.signInFor?.(session, http?.seller ? null : intent.serviceId);
    const deal =
      refusal ??
      (await askPrice(
        session.network,
        intent.serviceId,
        asked,
        http,
        isKept ? session.agent_id : null,
        signIn,
      ));
    const errorReply = deal instanceof NoQuote ? deal.reply : undefined;
    if (deal instanceof NoQuote && (deal.isFree ? !isKept : http?.recipient)) throw deal;
    if (deal instanceof NoQuote && deal.isFree) {
      const kept = await ledger.recordFreeAnswer({ intent, goods: deal.reply });
      if (kept.purchase.id !== intent.attemptId && http?.recipient) throw deal;
      return { ...kept, repeated: false, goods: deal.reply };
    }

    const { held, ruling } = await hold(deal, (offer, ruled) => {
      // Its retry may have made a hold of its own by now.
      if (http?.signal?.aborted) throw callerGone();
      return ledger.reserve({ intent, offer, ruling: ruled });
    });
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

  return {
    /** Throws `NoQuote` for a reply that a recipient is to have and that is not recorded. A free one has been passed on. */
    purchase(request: PurchaseRequest): Promise<Outcome> {
      const attemptId = newId();
      const { http } = request;
      // A plain HTTP client cannot be told when to ask again, so its request waits. The seller is then asked afresh.
      const buying = http?.recipient
        ? () =>
            minute.inTurn({ agentId: request.ownerId, signal: http.signal }, (mayWait) =>
              purchase(attemptId, { ...request, mayWait }),
            )
        : () => purchase(attemptId, request);
      return underWay(attemptId, http, buying);
    },
    async approve(this: void, attemptId: string, seal: Seal | undefined): Promise<Outcome> {
      // Its agent may be asking for the answer at this very moment.
      while (inFlight.has(attemptId)) {
        await ledger.awaitingDecision(attemptId);
        await inFlight.waitFor(attemptId);
      }
      return inFlight.track(attemptId, () => approve(attemptId, seal));
    },
    isInFlight: inFlight.has,
    /** Takes no new purchase, and waits for those under way. */
    close(): Promise<void> {
      minute.close();
      return steps.close();
    },
  };
}

const callerGone = () => new GovernorError('CALLER_GONE', 'The caller went away, so nothing was paid.');

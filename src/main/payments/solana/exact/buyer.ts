import { z } from 'zod';
import { digestOf } from '../../../platform/digest.ts';
import type { SchemeBuyer } from '../../x402/scheme.ts';
import type { SolanaNode } from '../node.ts';
import { fromPayment, messageBytesOf, toPayment } from '../payment.ts';
import { createMessageBuilder } from './message.ts';
import { createPreflight } from './preflight.ts';
import { createHistorySearch } from '../search.ts';
import { confirmPayment, verdictOf } from '../verdict.ts';
import { wireOf } from '../wire-transaction.ts';

const offerTerms = z.object({ feePayer: z.string(), memo: z.string().nullable() });

/** `random` gives a number from 0 up to 1. It keeps messages apart, and guards no secret. */
export function createBuyer(
  { rpc, chain, clock }: SolanaNode,
  payer: string,
  random = Math.random,
): SchemeBuyer {
  const preflight = createPreflight(rpc, chain, payer, clock);
  const buildMessage = createMessageBuilder(chain.usdc, payer, random);
  const search = createHistorySearch(rpc, chain);

  return {
    async prepare({ attemptId, quote, ...order }, terms) {
      const { feePayer, memo: fixed } = offerTerms.parse(terms);
      const { blockhash, ...span } = await preflight.check(quote);
      const { payTo, amount } = quote;
      // The chain is public, and the attempt's id is what a seller takes as proof of who may have the goods.
      const memo = fixed ?? order.memo ?? digestOf(attemptId).slice(0, 32);
      const message = buildMessage({ feePayer, payTo, amount, memo, isMemoFixed: fixed !== null, blockhash });
      return toPayment({ ...span, payer, message });
    },

    sign: (payment, key) => key.sign(messageBytesOf(payment)),

    // The first signature is the fee payer's, which the facilitator adds.
    payload: (payment, signature) => ({
      transaction: wireOf(fromPayment(payment).message, [null, signature]).toString('base64'),
    }),

    async confirm(payment, claimedId, isPatient) {
      const verdict = await confirmPayment({ rpc, search, clock }, payment, claimedId, isPatient);
      if (verdict.state !== 'settled') preflight.forget();
      return verdict;
    },

    async resolve(payments) {
      const verdicts = (await search.statusesOf(payments)).map(verdictOf);
      if (verdicts.some(({ state }) => state === 'released')) preflight.forget();
      return verdicts;
    },
  };
}

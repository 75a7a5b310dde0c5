import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Payment, Verdict } from '../../../../shared/commerce.ts';
import {
  malformedPayment,
  PaymentRefused,
  type Sale,
  saleNotFound,
  saleTampered,
  type SchemeSeller,
  type TransactionStatus,
} from '../../x402/scheme.ts';
import { confirmAuthorization, findUse, resolveAuthorizations, toAuthorization } from '../authorization.ts';
import type { EvmNode } from '../node.ts';
import { nonceOf, signedOrder } from '../payment.ts';
import { address, bytes32, hexText, readTips, type Tips } from '../rpc.ts';
import { findSent } from '../transfer.ts';
import { debitsIn } from '../usdc.ts';
import { paymentHashOf } from '../payment-hash.ts';

/** An order stays pending until its payment's window has ended, so the buyer may not choose a long one. */
const LONGEST_WINDOW_SECONDS = 3600;
/** A smart wallet's signature can hold the call that deploys the wallet. */
const MAX_SIGNATURE_CHARACTERS = 10_000;
const TIPS_KEPT_MS = 60_000;

const digits = z.string().regex(/^\d{1,78}$/);
const exactPayload = z.object({
  signature: hexText.refine((text) => text.length <= MAX_SIGNATURE_CHARACTERS),
  authorization: z.object({
    from: address,
    to: address,
    value: digits,
    validAfter: digits,
    validBefore: digits,
    nonce: bytes32,
  }),
});

const refused = (fault: string, message: string) => new PaymentRefused(`invalid_exact_evm_${fault}`, message);

/**
 * Finds payments through the seller's own node. A payment counts only when its nonce has moved the price to this
 * wallet. The signature is left to the facilitator and the chain, as only they can check a smart wallet's.
 */
export function createSeller(node: EvmNode, wallet: string): SchemeSeller {
  const { rpc, chain } = node;
  const background = { rpc: rpc.background, chain };
  const recent = new LRUCache<string, Tips>({
    max: 1,
    ttl: TIPS_KEPT_MS,
    ignoreFetchAbort: true,
    fetchMethod: () => readTips(rpc, chain),
  });

  async function tipsFor(validBefore: number): Promise<Tips> {
    for (const forceRefresh of [false, true]) {
      const tips = await recent.forceFetch(wallet, { forceRefresh });
      if (validBefore <= tips.head.timestamp + LONGEST_WINDOW_SECONDS) return tips;
    }
    throw refused('payload_authorization_valid_before', 'The payment must expire within an hour.');
  }

  async function statusOf(payment: Payment, verdict: Verdict | undefined): Promise<TransactionStatus> {
    if (!verdict) throw new Error('The search gave no verdict.');
    if (verdict.state === 'settled') return { state: 'succeeded', id: verdict.receipt };
    if (verdict.code === 'PAYMENT_EXPIRED') return { state: 'expired' };
    const msLeft = (verdict.state === 'open' && verdict.msLeft) || null;
    const id = msLeft === null ? await spentElsewhere(payment).catch(() => null) : null;
    return id ? { state: 'failed', id } : { state: 'unknown', reason: verdict.reason, msLeft };
  }

  /** The finalized transaction in which the buyer cancelled the nonce, or used it for something else. */
  async function spentElsewhere(payment: Payment): Promise<string | null> {
    const order = signedOrder.parse(payment);
    const { chainId, final } = await readTips(background.rpc, chain);
    // What else the buyer signed with the nonce has a window of its own.
    const sought = { ...order, validBefore: final.timestamp + 1 };
    const use = chainId === order.chainId && (await findUse(background, sought, final.number));
    if (!use) return null;
    const isOther =
      use.debit && (use.debit.payTo !== order.payTo || String(use.debit.amount) !== order.amount);
    return use.isCanceled || isOther ? use.log.transactionHash : null;
  }

  /** Gives the block of the order's payment, having seen that this buyer paid this wallet this much. */
  async function provePayment({ orderId, receipt, payer, amount, hash }: Sale): Promise<number> {
    const id = bytes32.safeParse(receipt).data;
    const found = id && (await rpc.getReceipt(id));
    if (!found) throw saleNotFound();
    const isPaid = debitsIn(found.logs, chain, payer).some(
      ({ nonce, ...debit }) =>
        nonce &&
        paymentHashOf(chain, { payer, nonce }) === hash &&
        debit.payTo === wallet &&
        debit.amount === amount,
    );
    if (isPaid) return found.blockNumber;
    throw saleTampered(orderId);
  }

  return {
    read(written) {
      const payload = exactPayload.safeParse(written).data;
      if (!payload) throw malformedPayment();
      const { from: payer, to: payTo, nonce } = payload.authorization;
      const [amount, validBefore] = [
        String(BigInt(payload.authorization.value)),
        Number(payload.authorization.validBefore),
      ];

      async function track(): Promise<Payment> {
        const { chainId, final } = await tipsFor(validBefore);
        return toAuthorization({
          chainId,
          payer,
          payTo,
          amount,
          nonce,
          validBefore,
          fromBlock: final.number,
        });
      }

      return {
        hash: paymentHashOf(chain, { payer, nonce }),
        payer,
        payload,
        extra: {},
        verify(offer) {
          if (payTo !== offer.payTo)
            throw refused('recipient_mismatch', `The payment must be to ${offer.payTo}.`);
          if (amount !== offer.amount)
            throw refused(
              'payload_authorization_value_mismatch',
              `The payment must be for exactly ${offer.amount}.`,
            );
        },
        track,
        async renew(tracked) {
          const earlier = signedOrder.parse(tracked);
          if (validBefore <= earlier.validBefore) return null;
          await tipsFor(validBefore);
          return toAuthorization({ ...earlier, validBefore });
        },
      };
    },

    async find(payment, claimedId) {
      const [verdict] = claimedId
        ? [await confirmAuthorization(node, payment, claimedId)]
        : await resolveAuthorizations(node, [payment]);
      return statusOf(payment, verdict);
    },

    async findAll(payments) {
      const verdicts = payments.length === 0 ? [] : await resolveAuthorizations(background, payments);
      const statuses: TransactionStatus[] = [];
      for (const [index, payment] of payments.entries())
        statuses.push(await statusOf(payment, verdicts[index]));
      return statuses;
    },

    // The refund's nonce follows from the payment, so the chain takes it once, whatever the order book has lost.
    checkRefund: async (sale, _key, memo) =>
      findSent(node, wallet, nonceOf(memo), (await provePayment(sale)) - 1),
  };
}

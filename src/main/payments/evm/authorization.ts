// EIP-3009: a signed order to move an exact amount of USDC. Purchases, refunds and withdrawals all use it.
import type { Payment, Verdict } from '../../../shared/commerce.ts';
import type { Chain } from '../../../shared/networks.ts';
import { uncertain } from '../../core/chain/uncertain.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import { hexOf } from './keys.ts';
import { paymentIdOf, signedOrder, type SignedOrder } from './payment.ts';
import { debitsByReceipt } from './receipts.ts';
import { type BlockTag, bytes32, nullIfRefused, type Tips } from './rpc.ts';
import {
  awaitLanding,
  decidingBlock,
  judgeAll,
  NOT_GIVEN,
  searchLogs,
  USED_BEFORE,
  verdictIfCanceled,
  verdictIfUnused,
} from './search.ts';
import { struct, usdcMessage } from './typed-data.ts';
import {
  AUTHORIZATION_CANCELED,
  AUTHORIZATION_USED,
  type Debit,
  type OnChain,
  readUsdc,
  topicOf,
} from './usdc.ts';

const hashAuthorization = struct(
  'TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)',
);

type Signed = Omit<SignedOrder, 'chainId' | 'fromBlock'>;
type Nonce = Pick<SignedOrder, 'payer' | 'nonce'>;

export const toAuthorization = (fields: SignedOrder): Payment => ({
  id: paymentIdOf('exact', fields),
  ...fields,
});

/** What is signed. Ours are valid from the start of time, and other buyers' may not be. */
export const authorizationMessage = (chain: Chain, order: Signed, validAfter = 0n) =>
  usdcMessage(
    chain,
    hashAuthorization(
      order.payer,
      order.payTo,
      BigInt(order.amount),
      validAfter,
      order.validBefore,
      order.nonce,
    ),
  );

/** The `payload` of an `exact` payment, in both versions of x402. */
export function authorizationPayload(
  { payer, payTo, amount, validBefore, nonce }: Signed,
  signature: Uint8Array,
) {
  const window = { validAfter: '0', validBefore: String(validBefore) };
  return {
    signature: hexOf(signature),
    authorization: { from: payer, to: payTo, value: amount, ...window, nonce },
  };
}

/** True after a cancellation too. */
export const isNonceUsed = async (on: OnChain, { payer, nonce }: Nonce, at?: BlockTag) =>
  (await readUsdc(on, { functionName: 'authorizationState', args: [payer, nonce] }, at)) !== 0n;

const isOf = ({ payTo, amount }: SignedOrder, debit: Debit) =>
  debit.payTo === payTo && debit.amount === BigInt(amount);

/** The log of the use or the cancellation of a nonce that is used by `usedBy`, and what it moved. */
export async function findUse(
  on: OnChain,
  order: Nonce & Pick<SignedOrder, 'fromBlock' | 'validBefore'>,
  usedBy: number,
  isUsedAt = (block: number) => isNonceUsed(on, order, block),
) {
  const topics = [[AUTHORIZATION_USED, AUTHORIZATION_CANCELED], topicOf(order.payer), order.nonce];
  const filter = { address: on.chain.usdc, topics };
  const log = await searchLogs(on.rpc, order, usedBy, isUsedAt, filter, (logs) =>
    logs.find((one) => one.topics[2] === order.nonce),
  );
  if (!log) return undefined;
  const isCanceled = log.topics[0] === AUTHORIZATION_CANCELED;
  const debits = isCanceled ? null : await debitsByReceipt(on, order.payer)(log.transactionHash);
  return { log, isCanceled, debit: debits?.find(({ nonce }) => nonce === order.nonce) };
}

/** The rule that ends a hold. Settling does not wait for a finalized block, which errs towards spent. */
async function judge(on: OnChain, order: SignedOrder, tips: Tips): Promise<Verdict> {
  const at = decidingBlock(order, tips);
  if (!(await isNonceUsed(on, order, at))) return verdictIfUnused(order, tips.final);

  const use = await findUse(on, order, at);
  if (use?.isCanceled) return verdictIfCanceled(use.log, tips);
  if (!use && (await isNonceUsed(on, order, order.fromBlock).catch(nullIfRefused))) return USED_BEFORE;
  if (!use?.debit) return uncertain(NOT_GIVEN);
  if (isOf(order, use.debit)) return { state: 'settled', receipt: use.debit.transaction };
  return uncertain(
    `The payment's nonce paid another amount or payee, in transaction ${use.debit.transaction}. Either the ledger is an old copy, or someone else has the key.`,
  );
}

/** One verdict each, in order. Never throws. */
export const resolveAuthorizations = (on: OnChain, payments: readonly Payment[]) =>
  judgeAll(on, signedOrder, payments, (order, tips) => judge(on, order, tips));

/** Looks for one that has just been sent, which takes one call if the claim is true. Never throws. */
export function confirmAuthorization(
  on: OnChain & { clock: Clock },
  payment: Payment,
  claimedId: string | null,
  waitsMs?: number[],
  debitsOf = debitsByReceipt(on, payment.payer),
): Promise<Verdict> {
  const claimed = bytes32.safeParse(claimedId).data;
  const order = () => signedOrder.parse(payment);
  const looks = {
    async atClaim(): Promise<Verdict | 'other' | null> {
      const ours = order();
      const debits = claimed && (await debitsOf(claimed));
      if (!debits) return null;
      return debits.some((debit) => debit.nonce === ours.nonce && isOf(ours, debit))
        ? { state: 'settled', receipt: claimed }
        : 'other';
    },
    isUsed: () => isNonceUsed(on, order()),
    search: async () => (await resolveAuthorizations(on, [payment]))[0] ?? uncertain(NOT_GIVEN),
  };
  return awaitLanding(on.clock, looks, waitsMs);
}

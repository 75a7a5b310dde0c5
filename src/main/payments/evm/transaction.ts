// A transaction whose fee the wallet pays itself.
import { keccak256, parseSignature, serializeTransaction } from 'viem';
import { z } from 'zod';
import { formatCoin } from '../../../shared/amount.ts';
import { failedIn } from '../../../shared/withdrawal.ts';
import type { Verdict } from '../../../shared/commerce.ts';
import { GovernorError } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import type { WalletKey } from '../../core/chain/family.ts';
import { uncertain } from '../../core/chain/uncertain.ts';
import { bytesOf, type Hex, hexOf } from './keys.ts';
import { evmPayment } from './payment.ts';
import { address, type Block, hexText, type Tips } from './rpc.ts';
import { msUntilFinal, narrow, NOT_GIVEN } from './search.ts';
import type { OnChain } from './usdc.ts';

const wei = z.string().regex(/^\d+$/);

export const feeTerms = z.object({ nonce: z.int(), gas: wei, maxFeePerGas: wei, maxPriorityFeePerGas: wei });
export type FeeTerms = z.output<typeof feeTerms>;

const call = z.object({ to: address, value: wei, data: hexText });
export type Call = z.output<typeof call>;

/** A transfer of the chain's coin, or a change of allowance. No window binds it: `validBefore` is when it is given up. */
export const plainTransaction = evmPayment.extend({ call, fee: feeTerms });
type PlainTransaction = z.output<typeof plainTransaction>;

export const coinText = ({ coin }: Chain, amount: bigint) => `${formatCoin(amount, coin)} ${coin.symbol}`;

/** `most` is the most that the fee can be. The room in it also covers what a rollup charges for posting its data. */
export async function readFee(
  { rpc }: OnChain,
  from: string,
  { to, value, data }: Call,
  head: Block,
  extraGas = 0n,
): Promise<{ fee: FeeTerms; most: bigint }> {
  const [nonce, price, estimate] = await Promise.all([
    rpc.getTransactionCount(from, 'pending'),
    rpc.getGasPrice(),
    rpc.estimateGas({ from, to, data, value: BigInt(value) }),
  ]);
  const gas = (estimate * 3n) / 2n + extraGas;
  const tip = price - (head.baseFeePerGas ?? 0n);
  const prices = { maxFeePerGas: String(2n * price), maxPriorityFeePerGas: String(tip > 0n ? tip : 0n) };
  return { fee: { nonce, gas: String(gas), ...prices }, most: 3n * price * gas };
}

export const lacksCoin = (chain: Chain, wallet: string, needed: bigint, held: bigint, advice = '') =>
  new GovernorError(
    'PAYMENT_SETUP_REQUIRED',
    `This takes up to ${coinText(chain, needed)} with its fee, and the wallet holds ${coinText(chain, held)}. Send ${chain.coin.symbol} on ${chain.title} to ${wallet}${advice}.`,
  );

/** Gives the bytes that a node takes. */
export function signTransaction(
  chain: Chain,
  { to, value, data }: Call,
  fee: FeeTerms,
  key: WalletKey,
): Buffer {
  const transaction = {
    type: 'eip1559',
    chainId: Number(chain.nodeId),
    nonce: fee.nonce,
    gas: BigInt(fee.gas),
    maxFeePerGas: BigInt(fee.maxFeePerGas),
    maxPriorityFeePerGas: BigInt(fee.maxPriorityFeePerGas),
    to,
    value: BigInt(value),
    data,
  } as const;
  const signature = parseSignature(hexOf(key.sign(bytesOf(serializeTransaction(transaction)))));
  return bytesOf(serializeTransaction(transaction, signature));
}

export const hashOf = (signed: Uint8Array): Hex => keccak256(signed);

/** Finds it by the wallet's transaction count, since its hash is not known when it is committed. */
export async function judgeTransaction(
  { rpc }: OnChain,
  sent: PlainTransaction,
  tips: Tips,
): Promise<Verdict> {
  const { payer, call: ours, fee, fromBlock, validBefore } = sent;
  const { head, final } = tips;
  const isCounted = async (at: number | 'pending') => (await rpc.getTransactionCount(payer, at)) > fee.nonce;
  if (!(await isCounted(head.number))) {
    if (final.timestamp < validBefore || (await isCounted('pending')))
      return uncertain(
        'The transaction is not on the chain yet, and could still land.',
        msUntilFinal(validBefore, final),
      );
    const reason =
      "The node does not have the transaction, so nothing was sent. The wallet's next transaction takes its place, so the two cannot both land.";
    return { state: 'released', code: 'PAYMENT_EXPIRED', reason };
  }

  const { through: block } = await narrow({ after: fromBlock, through: head.number }, 1, isCounted);
  const found = (await rpc.getTransactionsIn(block)).find(
    ({ from, nonce }) => from === payer && nonce === fee.nonce,
  );
  const receipt = found && (await rpc.getReceipt(found.hash));
  if (!found || !receipt) return uncertain(NOT_GIVEN);
  const isOurs = found.to === ours.to && found.value === BigInt(ours.value) && found.input === ours.data;
  if (isOurs && receipt.status === 1) return { state: 'settled', receipt: found.hash };

  const what = `The transaction ${isOurs ? 'failed' : 'was replaced by another'}`;
  if (block > final.number)
    return uncertain(`${what} in a block that is not final yet.`, msUntilFinal(head.timestamp, final));
  const reason = isOurs
    ? `The transaction ${failedIn(found.hash)}, so nothing was sent.`
    : `${what} in a finalized block (transaction ${found.hash}), so nothing was sent.`;
  return { state: 'released', code: 'PAYMENT_FAILED', reason };
}

import type { SellerAnswer, SellerRequest } from '../../core/gate/rail.ts';
import { challengeIn } from './challenge.ts';
import { type Heard, receiptIn, wordsIn } from './seller-reply.ts';
import type { Receipt } from './wire.ts';

/** Wide enough for any chain's. The scheme checks a claim before it asks its node. */
const TRANSACTION_ID = /^\w{32,128}$/;

/** Reads the reply to a paid request. */
export function answerIn({ reply, content, isGoods }: Heard, request: SellerRequest): SellerAnswer {
  const receipt = receiptIn(reply);
  const claimedReceipt = claimIn(receipt);
  if (isGoods) return { goods: content, claimedReceipt, problem: null };

  const stated = receipt?.errorReason ?? (reply.status === 402 ? challengeIn(reply)?.error : null);
  const problem = `The seller answered the payment with HTTP ${reply.status} and no goods${wordsIn(reply, request, stated)}.`;
  return { goods: null, claimedReceipt, problem, errorReply: content };
}

export function claimIn(receipt: Receipt | null): string | null {
  return receipt && TRANSACTION_ID.test(receipt.transaction) ? receipt.transaction : null;
}

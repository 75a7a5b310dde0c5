import type { Goods } from '../../../shared/commerce.ts';
import { quoted } from '../../../shared/quoted.ts';
import { headerOf, type HttpReply } from '../../platform/http/client.ts';
import { decodeHeader, HEADERS, receipt as receiptSchema, type Receipt } from './wire.ts';
import type { SellerAnswer } from '../../core/gate/rail.ts';
import { challengeIn } from './challenge.ts';

/** Wide enough for any chain's. The scheme checks a claim before it asks its node. */
const TRANSACTION_ID = /^\w{32,128}$/;
const MEDIA_TYPE = /^[\w.+-]{1,64}\/[\w.+-]{1,128}(?=\s*(;|$))/;
const CHARSET = /;\s*charset="?([\w-]{1,40})/;
const BYTES = 'application/octet-stream';

/** Reads the reply to a paid request. */
export function answerIn(reply: HttpReply): SellerAnswer {
  const header = headerOf(reply, HEADERS[2].receipt) ?? headerOf(reply, HEADERS[1].receipt);
  const receipt = decodeHeader(receiptSchema, header);
  const claimedReceipt = claimIn(receipt);

  // With a receipt, a 202 hands over a job to collect later. Without one, it says that the payment is pending.
  const delivered = reply.status === 202 ? receipt?.success : reply.status >= 200 && reply.status < 300;
  if (delivered) return { goods: goodsIn(reply), claimedReceipt, problem: null };
  return { goods: null, claimedReceipt, problem: problemIn(reply, receipt) };
}

export function claimIn(receipt: Receipt | null): string | null {
  return receipt && TRANSACTION_ID.test(receipt.transaction) ? receipt.transaction : null;
}

function goodsIn(reply: HttpReply): Goods {
  const { body } = reply;
  // Compression was not asked for. What comes compressed all the same is kept, but is not passed off as text.
  if ((headerOf(reply, 'content-encoding') ?? 'identity') !== 'identity') return { mediaType: BYTES, body };

  const contentType = headerOf(reply, 'content-type')?.toLowerCase() ?? '';
  const mediaType = MEDIA_TYPE.exec(contentType)?.[0] ?? BYTES;
  const charset = CHARSET.exec(contentType)?.[1] ?? 'utf-8';
  return { mediaType: charset === 'utf-8' ? mediaType : `${mediaType}; charset=${charset}`, body };
}

function problemIn(reply: HttpReply, receipt: Receipt | null): string {
  const stated = receipt?.errorReason ?? (reply.status === 402 ? challengeIn(reply)?.error : null);
  return `The seller answered the payment with HTTP ${reply.status} and no goods${stated ? `, saying ${quoted(stated)}` : ''}.`;
}

// An order is kept beside its hold, so that it can be paid after an approval or redeemed after a crash.
import { z } from 'zod';
import { positiveAmount } from '../../../shared/amount.ts';
import { GovernorError, hasCode } from '../../../shared/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Purchase } from '../ledger/records.ts';
import type { Order } from './rail.ts';

const storedOrder = z.object({
  endpoint: z.object({ url: z.string(), method: z.string(), allowPrivate: z.boolean() }).nullable(),
  input: z.string(),
  memo: z.string().nullable().default(null),
  process: z.uuid().optional(),
  amount: positiveAmount,
  payTo: z.string(),
  terms: z.string(),
});

export function encodeOrder({ service, input, memo, process, quote }: Order): Uint8Array {
  const stored: z.input<typeof storedOrder> = {
    endpoint: service.endpoint,
    input,
    memo,
    process,
    amount: quote.amount.toString(),
    payTo: quote.payTo,
    terms: quote.terms,
  };
  return Buffer.from(JSON.stringify(stored));
}

export async function loadOrder(ledger: Ledger, purchase: Purchase): Promise<Order> {
  const bytes = await loadContent(ledger, purchase.order_seq);
  const { endpoint, input, memo, process, ...quote } = storedOrder.parse(
    JSON.parse(Buffer.from(bytes).toString()),
  );
  const { service_id: id, network } = purchase;
  return {
    attemptId: purchase.id,
    service: {
      id,
      network,
      description: '',
      payTo: quote.payTo,
      maxAmount: quote.amount,
      inputSchema: null,
      endpoint,
    },
    input,
    memo,
    process,
    quote,
  };
}

/** Content that went missing in any other way fails the audit. */
export async function loadContent(ledger: Ledger, seq: number | null): Promise<Uint8Array> {
  const bytes = seq === null ? null : await ledger.lists.content(seq);
  if (bytes) return bytes;
  throw new GovernorError(
    'GOODS_EXPIRED',
    'The goods and the input of this purchase have been removed, because they were older than the time for which they are kept. Its record stays, and nothing was paid now. To buy it again, use a new idempotency key.',
  );
}

/** For `catch`, where a purchase can be shown without what has been removed. */
export function nullIfExpired(error: unknown): null {
  if (hasCode(error, 'GOODS_EXPIRED')) return null;
  throw error;
}

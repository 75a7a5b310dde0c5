import { z } from 'zod';
import { positiveAmount } from '../../../shared/amount.ts';
import { boundedText, jsonObject } from '../../../shared/fields.ts';
import type { GoodsStore } from '../../core/gate/goods-store.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { spenderOf } from '../access/ownership.ts';
import { sessionId } from '../access/session-fields.ts';
import { purchaseView, replyFor } from '../spending/purchase-views.ts';
import type { Requests } from './requests.ts';

const operation = operationNeeding<{ ledger: Ledger; goodsStore: GoodsStore; requests: Requests }>();

export const requestOperations = [
  operation({
    name: 'paid_fetch',
    description:
      "Makes an HTTP request to a permitted seller, and pays if it asks and every cap allows it. Gives the seller's reply. " +
      'Each call is a new purchase, but a retry of one that failed or was cut off never pays twice.',
    roles: ['agent', 'operator'],
    effect: 'spend',
    input: z
      .strictObject({
        session_id: sessionId,
        url: z.string(),
        method: z.string().optional().describe('GET, or POST if there is a body'),
        headers: z.record(z.string(), z.string()).optional(),
        body: z
          .union([z.string(), jsonObject, z.array(z.unknown())])
          .optional()
          .describe('Text, or JSON'),
        body_base64: z.base64().optional(),
        max_amount: positiveAmount.optional().describe('The most to pay, in atomic USDC'),
        idempotency_key: boundedText(200).optional().describe('The same key gives the same purchase'),
      })
      .refine(({ body, body_base64 }) => body === undefined || body_base64 === undefined, {
        error: 'give at most one of body and body_base64',
      }),
    output: purchaseView,
    async run(input, { ledger, goodsStore, requests }, call) {
      const body = bodyOf(input);
      const isJson = input.body !== undefined && body !== null && typeof jsonOf(body) === 'object';
      const given = Object.entries(input.headers ?? {}).map(
        ([name, value]) => [name.toLowerCase(), value] as const,
      );
      const headers: Record<string, string> = {
        accept: '*/*',
        ...(isJson && { 'content-type': 'application/json' }),
        ...Object.fromEntries(given),
      };
      const outcome = await requests.buy(
        { ...spenderOf(call), sessionId: input.session_id },
        {
          url: input.url,
          method: input.method ?? (body ? 'POST' : 'GET'),
          headers,
          body: body && [body],
          idempotencyKey: input.idempotency_key ?? headers['idempotency-key']?.slice(0, 200) ?? null,
          maxAmount: input.max_amount ?? null,
          signal: call.signal,
        },
      );
      return replyFor(ledger, outcome, goodsStore, call.slot);
    },
  }),
];

function bodyOf({ body, body_base64 }: { body?: string | object; body_base64?: string }): Buffer | null {
  if (body_base64 !== undefined) return Buffer.from(body_base64, 'base64');
  if (body === undefined) return null;
  return Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
}

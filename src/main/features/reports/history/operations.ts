import { z } from 'zod';
import { amount } from '../../../../shared/amount.ts';
import { attemptId, boundedInteger, instant, MAX_PAGE, timeText } from '../../../../shared/fields.ts';
import { isModelCall } from '../../../../shared/model-calls.ts';
import { networkName, NETWORKS } from '../../../../shared/networks.ts';
import { ok } from '../../../../shared/reply.ts';
import { loadOrder, nullIfExpired } from '../../../core/gate/stored-order.ts';
import { parseChange } from '../../../core/ledger/changes.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { limitsMetBy } from '../../../core/ledger/past-limits.ts';
import { policySchema, type Purchase } from '../../../core/ledger/records.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { attemptView, viewAttempt } from '../../spending/purchase-views.ts';
import { firstSince, headOf } from './scan.ts';
import { searchOperations } from './search-operations.ts';
import { seriesOf, type SpendingSince } from './spending.ts';

const operation = operationNeeding<{ ledger: Ledger; spendingSince: SpendingSince }>();

const MOST_SERVICES_NAMED = 10;

const seriesView = z.object({
  key: z.string().nullable().describe('Null for all the smaller ones together'),
  services: z.array(z.string()).describe(`Up to ${MOST_SERVICES_NAMED} of those that were bought`),
  total: amount,
  hours: z.array(z.tuple([z.int(), amount])).describe('Hours after `since`, each with its amount'),
});

const signingView = z.object({
  at: z.iso.datetime(),
  payer: z.string(),
  chain_id: z.string(),
  message: z
    .string()
    .optional()
    .describe('On Solana: the one transaction that could be signed for it, in base64'),
  expiry_height: z.number().optional(),
  nonce: z
    .string()
    .optional()
    .describe('On an EVM chain: what lets it land only once, however often it is signed'),
  valid_before: z.iso.datetime().optional(),
});

const signedPayment = z.object({
  payer: z.string(),
  chainId: z.string(),
  message: z.string().optional(),
  expiryHeight: z.number().optional(),
  nonce: z.string().optional(),
  validBefore: z.number().optional(),
});

const limitsView = policySchema.extend({
  agent_daily_cap: amount.nullable().describe('Null if a budget took its place'),
  budget: amount.nullable().describe('The least among the agent and its ancestors'),
  monthly_cap: amount.nullable(),
  approved_price: amount.nullable().describe('Null for a service that is part of Governor'),
  guards: z.array(z.object({ name: z.string(), description: z.string(), agent_id: z.string().nullable() })),
});

/** A purchase's row drops its payment once it is delivered. The journal keeps it. */
async function signingOf(ledger: Ledger, { order_seq }: Purchase) {
  if (order_seq === null) return null;
  const [entry] = await ledger.lists.entries({}, { after: order_seq - 1, limit: 1 });
  const change = entry && parseChange(entry);
  if (!entry || (change?.kind !== 'AUTHORIZING' && change?.kind !== 'PAYMENT_RENEWED')) return null;
  const { payer, chainId, message, expiryHeight, nonce, validBefore } = signedPayment.parse(
    change.data.payment,
  );
  const valid_before = validBefore === undefined ? undefined : timeText(validBefore * 1000);
  return {
    at: timeText(entry.at),
    payer,
    chain_id: chainId,
    message,
    expiry_height: expiryHeight,
    nonce,
    valid_before,
  };
}

/** A purchase that waited for approval is checked again, and is then either signed or released. */
async function decidingSeq(ledger: Ledger, { status, authorized_at, ended_at, order_seq, seq }: Purchase) {
  if (status !== 'RELEASED' || authorized_at !== null || ended_at === null) return order_seq ?? seq;
  return firstSince(ledger, ended_at + 1, await headOf(ledger));
}

export const historyOperations = [
  ...searchOperations,

  operation({
    name: 'get_spending',
    description:
      'Gives what was paid on a network hour by hour, by agent or by vendor. A purchase counts in the hour that it was asked for.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({
      network: networkName,
      since: instant,
      by: z.enum(['agent', 'vendor']).default('agent'),
      limit: boundedInteger(2, 100).default(6).describe('How many series at most'),
    }),
    output: z.object({ since: instant, by: z.enum(['agent', 'vendor']), series: z.array(seriesView) }),
    async run({ network, since, by, limit }, { spendingSince }) {
      const sums = await spendingSince(network, since);
      // A month has thousands of amounts, and encoding each through its schema would take most of the call.
      const series = seriesOf(sums, by === 'agent' ? 'agent_id' : 'pay_to', since, limit).map((one) => ({
        key: one.key,
        services: [...one.services].toSorted().slice(0, MOST_SERVICES_NAMED),
        total: one.total.toString(),
        hours: [...one.hours]
          .toSorted(([hour], [other]) => hour - other)
          .map(([hour, paid]): [number, string] => [hour, paid.toString()]),
      }));
      return ok({ since: timeText(since), by, series });
    },
  }),

  operation({
    name: 'list_payees',
    description:
      'Lists the addresses that have asked for payment, on any network, with their approved services.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({}),
    output: z.object({ payees: z.array(z.object({ pay_to: z.string(), services: z.array(z.string()) })) }),
    async run(_input, { ledger }) {
      const addresses = new Set<string>();
      for (const network of NETWORKS) {
        for (const { name } of await ledger.lists.accounts('payee', network, MAX_PAGE)) addresses.add(name);
      }
      const approved = Map.groupBy(await ledger.lists.services(), ({ pay_to }) => pay_to);
      const payees = [...addresses].map((pay_to) => ({
        pay_to,
        services: approved.get(pay_to)?.map(({ service_id }) => service_id) ?? [],
      }));
      return ok({ payees });
    },
  }),

  operation({
    name: 'get_purchase_story',
    description: 'Gives a purchase by its id alone, with where it was quoted and what was signed for it.',
    roles: ['operator'],
    effect: 'read',
    command: 'purchase show <attempt_id>',
    input: z.strictObject({ attempt_id: attemptId }),
    output: attemptView.extend({
      was_held: z.boolean().describe('It passed the caps, and its funds were set aside'),
      endpoint: z
        .string()
        .nullable()
        .describe('Null in the sandbox, unless it was held, and once its input has been removed'),
      approved: z.boolean().describe('By the operator'),
      signing: signingView.nullable(),
    }),
    async run({ attempt_id }, { ledger }) {
      const purchase = await ledger.purchase(attempt_id);
      const was_held = purchase.order_seq !== null;
      const isPaidByWallet = was_held && !isModelCall(purchase);
      const endpoint = isPaidByWallet
        ? ((await loadOrder(ledger, purchase).catch(nullIfExpired))?.service.endpoint ?? null)
        : null;
      return ok({
        ...viewAttempt(purchase),
        was_held,
        endpoint: endpoint && `${endpoint.method} ${endpoint.url}`,
        approved: purchase.approved,
        signing: isPaidByWallet ? await signingOf(ledger, purchase) : null,
      });
    },
  }),

  operation({
    name: 'get_purchase_limits',
    description: 'Gives the caps and guards as they stood when a purchase was decided.',
    roles: ['operator'],
    effect: 'read',
    command: 'purchase limits <attempt_id>',
    input: z.strictObject({ attempt_id: attemptId }),
    output: limitsView,
    async run({ attempt_id }, { ledger }) {
      const purchase = await ledger.purchase(attempt_id);
      return ok(limitsView.encode(await limitsMetBy(ledger, purchase, await decidingSeq(ledger, purchase))));
    },
  }),
];

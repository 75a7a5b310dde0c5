import { z } from 'zod';
import { amount, positiveAmount } from '../../../shared/amount.ts';
import { BUILT_IN_AGENTS } from '../../../shared/built-in-agents.ts';
import { identifier, instant } from '../../../shared/fields.ts';
import { CHAIN_NETWORKS, chainNetworkName, networkName } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { type Permit, permitSchema } from '../../core/ledger/records.ts';
import { ANY_SELLER, isPattern } from '../../core/ledger/url-pattern.ts';
import { payeeOn } from '../../payments/families.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { warningsField, warningsFor } from './warnings.ts';

const operation = operationNeeding<{ ledger: Ledger }>();

export const permitInput = z.strictObject({
  permit_id: identifier.describe('A name of your choice'),
  network: chainNetworkName,
  match: z
    .string()
    .trim()
    .max(2048)
    .describe('An origin, a URL whose path may end in *, or * for any public seller'),
  max_amount: positiveAmount.describe('The most that one request may cost, in atomic USDC'),
  pay_to: z.string().trim().max(64).nullish().describe('The only address that may be paid; null for any'),
  daily_cap: amount.nullish().describe('The most that may be spent under it in any 24 hours'),
  agents: z
    .array(identifier)
    .max(1000)
    .nullish()
    .describe('The only agents that may use it, with their children; null for all'),
  expires_at: instant.nullish().describe('When it ends; null for never'),
});

const permitView = permitSchema.extend({ expires_at: instant.nullable() });

const listedPermit = permitView.extend({
  expired: z.boolean(),
  purchases: z.int(),
  spent: amount.describe('All that has been paid under it'),
  daily_left: amount.nullable().describe('What its daily cap still allows'),
});

async function withUse(ledger: Ledger, permits: Permit[]): Promise<z.output<typeof listedPermit>[]> {
  const accounts = permits.map(
    ({ network, permit_id }) => ({ kind: 'permit', network, name: permit_id }) as const,
  );
  const [states, now] = await Promise.all([ledger.accountStates(accounts), ledger.now()]);
  return permits.map((permit, index) => {
    const { totals, limits: [day] = [] } = states[index] ?? {};
    return {
      ...permit,
      expired: permit.expires_at !== null && permit.expires_at <= now,
      purchases: totals?.purchases ?? 0,
      spent: totals?.settled ?? 0n,
      daily_left: day ? (day.cap > day.used ? day.cap - day.used : 0n) : null,
    };
  });
}

async function warningsOf(ledger: Ledger, permit: Permit): Promise<string[]> {
  const warnings = await warningsFor(ledger, { ...permit, price: permit.max_amount });
  if (permit.expires_at !== null && permit.expires_at <= (await ledger.now()))
    warnings.push('It has already expired.');
  for (const name of permit.agents ?? []) {
    const agent = await ledger.findAgent(name);
    if (agent?.parent) warnings.push(`"${name}" is a child, and has only the permits of its parent.`);
    if (!agent && !BUILT_IN_AGENTS.includes(name)) warnings.push(`There is no agent "${name}" yet.`);
  }
  return warnings;
}

export const permitOperations = [
  operation({
    name: 'add_permit',
    description:
      'Lets agents buy any request to the URLs that match a pattern, up to a price. It replaces a permit of the same id.',
    roles: ['operator'],
    effect: 'write',
    command: 'permit add <network> <permit_id> <match>',
    input: permitInput,
    output: permitView.extend({ warnings: warningsField }),
    async run({ pay_to, ...input }, { ledger }, { seal }) {
      const { network, match } = input;
      if (match !== ANY_SELLER && isPattern(match)) {
        const { endpointFor } = await import('../../payments/x402/endpoint.ts');
        endpointFor(match, 'GET', 'match');
      }
      const payee = typeof pay_to === 'string' ? payeeOn(network, pay_to) : null;
      const permit = await ledger.setPermit({ ...input, pay_to: payee }, seal);
      return ok({ ...permitView.encode(permit), warnings: await warningsOf(ledger, permit) });
    },
  }),

  operation({
    name: 'list_permits',
    description: 'Lists permits, with what has been spent under each.',
    roles: ['operator'],
    effect: 'read',
    command: 'permit list [network]',
    input: z.strictObject({ network: networkName.optional().describe('Every network, unless this says') }),
    output: z.object({ permits: z.array(listedPermit) }),
    async run({ network }, { ledger }) {
      const networks = network ? [network] : CHAIN_NETWORKS;
      const permits = await Promise.all(networks.map((name) => ledger.lists.permits(name)));
      const listed = await withUse(ledger, permits.flat());
      return ok({ permits: listed.map((permit) => listedPermit.encode(permit)) });
    },
  }),

  operation({
    name: 'remove_permit',
    description: 'Withdraws a permit. Nothing more is signed under it.',
    roles: ['operator'],
    effect: 'write',
    command: 'permit remove <network> <permit_id>',
    input: z.strictObject({ network: chainNetworkName, permit_id: identifier }),
    output: z.object({ network: chainNetworkName, permit_id: z.string() }),
    async run(data, { ledger }, { seal }) {
      await ledger.removePermit(data, seal);
      return ok(data);
    },
  }),
];

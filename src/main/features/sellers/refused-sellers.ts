// The refused asks that still stand, by seller, each with the permit that would allow them.
import { z } from 'zod';
import { formatUsdc, positiveAmountText } from '../../../shared/amount.ts';
import { messageOf } from '../../../shared/errors.ts';
import { timeOrNull, timeText } from '../../../shared/fields.ts';
import { type ChainNetwork, chainNetworkName } from '../../../shared/networks.ts';
import type { Notice } from '../../../shared/notices.ts';
import { ok } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { stateIn } from '../../core/ledger/projection.ts';
import type { Permit } from '../../core/ledger/records.ts';
import { ANY_SELLER, originOf } from '../../core/ledger/url-pattern.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { freeName } from './names.ts';
import { permitInput } from './permit-operations.ts';
import { allowsQuote, type Ask, askProjection } from './refused-asks.ts';

const operation = operationNeeding<{ ledger: Ledger }>();

const sellerView = z.object({
  network: chainNetworkName,
  host: z.string(),
  origin: z.string(),
  is_private: z.boolean().describe('It is a loopback or private address'),
  agents: z.array(z.string()),
  paths: z.array(z.string()).describe("The latest that were asked for. They are the agents' words"),
  price: positiveAmountText.nullable().describe('The dearest quote. Null if the seller was never contacted'),
  last_asked_at: z.iso.datetime(),
  permit: permitInput.nullable().describe('The input of add_permit that would allow them'),
  problem: z.string().nullable().describe('Why no permit is suggested'),
});
type RefusedSeller = z.input<typeof sellerView>;

const largest = (amounts: bigint[]) => amounts.reduce((most, one) => (one > most ? one : most), 0n);
const distinct = (texts: string[]) => [...new Set(texts)];

/** Whether an origin is private, or why no permit can name it. */
async function checkOrigin(origin: string): Promise<{ is_private: boolean; problem: string | null }> {
  const { endpointFor } = await import('../../payments/x402/endpoint.ts');
  try {
    return { is_private: endpointFor(origin, 'GET').allowPrivate, problem: null };
  } catch (error) {
    return { is_private: false, problem: messageOf(error) };
  }
}

function payeeProblem(permit: Permit | undefined, quotes: { pay_to: string }[]): string | null {
  const unexpected = quotes.find(({ pay_to }) => pay_to !== (permit?.pay_to ?? pay_to));
  if (!permit || !unexpected) return null;
  return `It asked to be paid at ${unexpected.pay_to}, and the permit ${permit.permit_id} allows only ${permit.pay_to}. Check that with the seller before you change the permit.`;
}

async function viewSeller(
  ledger: Ledger,
  network: ChainNetwork,
  origin: string,
  asks: Ask[],
): Promise<RefusedSeller> {
  const agents = distinct(asks.map(({ agent_id }) => agent_id));
  const quotes = asks.flatMap(({ quote }) => quote ?? []);
  const price = largest(quotes.map(({ amount }) => BigInt(amount)));
  const [limits, permits, address] = await Promise.all([
    Promise.all(agents.map((name) => ledger.agentLimits(network, name))),
    ledger.lists.permits(network),
    checkOrigin(origin),
  ]);
  const seller = {
    network,
    host: new URL(origin).host,
    origin,
    is_private: address.is_private,
    agents,
    paths: distinct(asks.map(({ url }) => url.slice(origin.length))),
    price: price > 0n ? price.toString() : null,
    last_asked_at: timeText(Math.max(...asks.map(({ at }) => at))),
  };

  const own = permits.find(({ permit_id }) => permit_id === quotes[0]?.permit_id);
  const limited = agents.find((_, index) => limits[index]?.services);
  const problem =
    limited === undefined
      ? (address.problem ?? payeeProblem(own, quotes))
      : `${limited} may buy only the services in its grant, so no permit applies to it.`;
  if (problem !== null) return { ...seller, permit: null, problem };

  // A seller's own permit keeps its other terms. Raising the one for any seller would allow far more than was asked.
  if (own && own.match !== ANY_SELLER && price > own.max_amount) {
    const terms = { daily_cap: own.daily_cap?.toString() ?? null, expires_at: timeOrNull(own.expires_at) };
    return { ...seller, permit: { ...own, ...terms, network, max_amount: price.toString() }, problem };
  }
  const max_amount = price > 0n ? price : largest([1n, ...limits.map(({ per_call_cap }) => per_call_cap)]);
  // A permit names the agent that the operator added, and its children use that.
  const roots = agents.map((name, index) => limits[index]?.agent?.root ?? name);
  const permit_id = freeName([seller.host], (name) => permits.some((one) => one.permit_id === name));
  const permit = {
    permit_id,
    network,
    match: origin,
    max_amount: max_amount.toString(),
    agents: distinct(roots),
  };
  return { ...seller, permit, problem };
}

async function refusedSellers(ledger: Ledger): Promise<RefusedSeller[]> {
  const asks = stateIn(askProjection, (await ledger.projectionStates('global')).states);
  const revoked = await ledger.revokedAmong(distinct(asks.map(({ agent_id }) => agent_id)));
  const permits = await Promise.all(asks.map((ask) => ledger.permitsFor(ask)));
  const standing = asks.filter(
    (ask, index) =>
      !revoked.includes(ask.agent_id) && !permits[index]?.some((permit) => allowsQuote(permit, ask.quote)),
  );
  const groups = Map.groupBy(standing, ({ network, url }) => `${network} ${originOf(url)}`).values();
  return Promise.all(
    [...groups].flatMap(([first, ...others]) =>
      first && first.network !== 'sandbox' && originOf(first.url) !== ANY_SELLER
        ? viewSeller(ledger, first.network, originOf(first.url), [first, ...others])
        : [],
    ),
  );
}

export async function refusedSellerNotices({ ledger }: { ledger: Ledger }): Promise<Notice[]> {
  return (await refusedSellers(ledger)).map(({ network, host, origin, agents, price, permit, problem }) => {
    const cause = price === null ? 'which no permit covers' : `which asks ${formatUsdc(price)} USDC`;
    return {
      id: `asked/${network}/${origin}`,
      kind: 'asked',
      title: `${agents.join(', ')} asked for a seller that is not permitted`,
      body: `It is ${host} on ${network}, ${cause}. ${permit ? 'You can permit it under Needs you.' : problem}`,
    };
  });
}

export const refusedSellerOperations = [
  operation({
    name: 'list_refused_sellers',
    description: 'Lists the sellers that agents asked for and no permit allowed, with the permit that would.',
    roles: ['operator'],
    effect: 'read',
    command: 'permit asked',
    input: z.strictObject({}),
    output: z.object({ sellers: z.array(sellerView) }),
    run: async (_input, { ledger }) => ok({ sellers: await refusedSellers(ledger) }),
  }),

  operation({
    name: 'dismiss_refused_seller',
    description: 'Takes a refused seller off the list, until an agent asks it for something new.',
    roles: ['operator'],
    effect: 'write',
    command: 'permit dismiss <network> <origin>',
    input: z.strictObject({
      network: chainNetworkName,
      origin: z
        .url({ protocol: /^https?$/, error: 'must be an origin, such as https://api.example.com' })
        .max(2048),
    }),
    output: z.object({}),
    async run({ network, origin }, { ledger }) {
      await ledger.record({
        entries: [{ kind: 'ASKS_DISMISSED', data: { network, origin: originOf(origin) } }],
      });
      return ok({});
    },
  }),
];

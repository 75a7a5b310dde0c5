// What agents asked for and no permit allowed, kept so that the operator can permit it.
import { z } from 'zod';
import { type Network, networkName } from '../../../shared/networks.ts';
import type { EntryOf, Projection } from '../../core/ledger/projection.ts';
import type { Permit, Purchase } from '../../core/ledger/records.ts';
import { matches, originOf } from '../../core/ledger/url-pattern.ts';

const MOST_ASKS = 120;
const MOST_FOR_AN_AGENT = 60;
const MOST_FOR_AN_ORIGIN = 3;
const MOST_URL_CHARACTERS = 300;

export interface Ask {
  network: Network;
  agent_id: string;
  /** With no query. */
  url: string;
  /** The seller's terms, if a permit let it be asked for them. */
  quote: { amount: string; pay_to: string; permit_id: string | null } | null;
  at: number;
}

export const allowsQuote = (permit: Permit, quote: { amount: string; pay_to: string } | null) =>
  !quote || (BigInt(quote.amount) <= permit.max_amount && (permit.pay_to ?? quote.pay_to) === quote.pay_to);

const covers = (permit: Permit, ask: Ask) =>
  permit.network === ask.network &&
  matches(permit.match, ask.url) &&
  (permit.agents?.includes(ask.agent_id) ?? true) &&
  allowsQuote(permit, ask.quote);

function askIn(purchase: Purchase): Ask | null {
  const { code, network, agent_id, url, amount, pay_to, permit_id, created_at } = purchase;
  if (!url || network === 'sandbox' || !['UNKNOWN_SERVICE', 'PRICE_CHANGED'].includes(code)) return null;
  const quote = pay_to === null ? null : { amount: amount.toString(), pay_to, permit_id };
  return { network, agent_id, url: url.slice(0, MOST_URL_CHARACTERS), quote, at: created_at };
}

/** Newest first. The bounds keep the row small, and stop one agent from pushing out what others asked for. */
function withAsk(asks: Ask[], ask: Ask): Ask[] {
  const origin = originOf(ask.url);
  const others = asks.filter(
    ({ network, agent_id, url }) => network !== ask.network || agent_id !== ask.agent_id || url !== ask.url,
  );
  const agents = others.filter(({ agent_id }) => agent_id === ask.agent_id);
  const alike = agents.filter(({ network, url }) => network === ask.network && originOf(url) === origin);
  const dropped = alike[MOST_FOR_AN_ORIGIN - 1] ?? agents[MOST_FOR_AN_AGENT - 1];
  return [ask, ...others.filter((one) => one !== dropped)].slice(0, MOST_ASKS);
}

function without(asks: Ask[], isOver: (ask: Ask) => boolean): Ask[] {
  return asks.some(isOver) ? asks.filter((ask) => !isOver(ask)) : asks;
}

const entries = { ASKS_DISMISSED: z.object({ network: networkName, origin: z.string() }) };

export const askProjection: Projection<Ask[], EntryOf<typeof entries>> = {
  name: 'refused_asks',
  scope: 'global',
  isAdvisory: true,
  entries,
  follows: ['DENIED', 'RELEASED', 'PERMIT_SET'],
  initial: [],
  reduce(asks, { kind, data }, { purchase }) {
    if (kind === 'PERMIT_SET') return without(asks, (ask) => covers(data, ask));
    if (kind === 'ASKS_DISMISSED')
      return without(asks, ({ network, url }) => network === data.network && originOf(url) === data.origin);
    const ask = purchase && askIn(purchase);
    return ask ? withAsk(asks, ask) : asks;
  },
};

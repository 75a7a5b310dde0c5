// The latest refusal of each kind that each agent has met, until it has since paid for as much.
import { z } from 'zod';
import { networkName } from '../../../shared/networks.ts';
import type { EntryOf, Projection } from '../../core/ledger/projection.ts';
import type { Purchase } from '../../core/ledger/records.ts';

const entries = {
  /** A refusal that made no purchase, such as that of a session. */
  AGENT_STOPPED: z.object({
    agent_id: z.string(),
    network: networkName.nullable(),
    session_id: z.string().nullable(),
    code: z.string(),
  }),
  STOPPAGE_DISMISSED: z.object({ refusals: z.array(z.string()) }),
};

export type Stop = z.output<typeof entries.AGENT_STOPPED>;

export interface Refused extends Stop {
  attempt_id: string | null;
  amount: string;
  pay_to: string | null;
  at: number;
  dismissed: boolean;
}

export const keyOf = ({ agent_id, network, code }: Stop) => `${agent_id}/${network}/${code}`;

/** An agent that meets one of these can take another route, so any payment shows that it goes on. */
const AVOIDABLE = ['PER_CALL_CAP_EXCEEDED', 'SESSION_CAP_EXCEEDED', 'RULE_DENIED', 'POLICY_CHANGED'];
/** These may stop the purchases from one seller only. */
const BY_SELLER = [
  'PAYEE_CAP_EXCEEDED',
  'PERMIT_CAP_EXCEEDED',
  'PAYMENT_SETUP_REQUIRED',
  'TOO_MANY_UNRESOLVED',
];
const OTHERS = ['BUDGET_EXCEEDED', 'NETWORK_NOT_GRANTED', 'WALLET_LOCKED'];

const stopsAgent = (code: string) =>
  code.endsWith('_CAP_EXCEEDED') || [AVOIDABLE, BY_SELLER, OTHERS].some((codes) => codes.includes(code));

const MOST_KEPT = 300;
/** A refusal that repeats is written again only this often, so that a loop of retries costs the ledger little. */
const refreshMs = (code: string) => (code === 'RATE_CAP_EXCEEDED' ? 10_000 : 3_600_000);

function add(all: readonly Refused[], next: Omit<Refused, 'dismissed'>): readonly Refused[] {
  const earlier = all.find((one) => one.agent_id === next.agent_id && keyOf(one) === keyOf(next));
  const isRepeat =
    earlier?.session_id === next.session_id &&
    earlier.amount === next.amount &&
    earlier.pay_to === next.pay_to &&
    next.at - earlier.at < refreshMs(next.code);
  if (isRepeat) return all;
  const others = all.filter((one) => one !== earlier);
  return [...others, { ...next, dismissed: earlier?.dismissed ?? false }].slice(-MOST_KEPT);
}

const isEndedBy = (paid: Purchase, { agent_id, network, code, amount, pay_to }: Refused) =>
  agent_id === paid.agent_id &&
  (network ?? paid.network) === paid.network &&
  (AVOIDABLE.includes(code) ||
    (paid.amount >= BigInt(amount) &&
      (!BY_SELLER.includes(code) || (pay_to ?? paid.pay_to) === paid.pay_to)));

export const refusalProjection: Projection<readonly Refused[], EntryOf<typeof entries>> = {
  name: 'refusals',
  scope: 'global',
  entries,
  follows: ['DENIED', 'RELEASED', 'AUTHORIZING'],
  initial: [],
  isAdvisory: true,

  reduce(all, { kind, data }, { time, purchase }) {
    const at = time.now;
    if (kind === 'AGENT_STOPPED')
      return add(all, { ...data, attempt_id: null, amount: '0', pay_to: null, at });
    if (kind === 'STOPPAGE_DISMISSED')
      return all.map((one) => (data.refusals.includes(keyOf(one)) ? { ...one, dismissed: true } : one));
    if (!purchase) return all;
    if (kind === 'AUTHORIZING') {
      const left = all.filter((one) => !isEndedBy(purchase, one));
      return left.length < all.length ? left : all;
    }
    const { id: attempt_id, agent_id, network, session_id, code, pay_to, amount } = purchase;
    if (!stopsAgent(code)) return all;
    return add(all, { agent_id, network, session_id, code, attempt_id, amount: String(amount), pay_to, at });
  },
};

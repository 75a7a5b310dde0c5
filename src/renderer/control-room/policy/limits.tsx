import type { Output } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Usdc } from '../../ui/figures.tsx';

export type Limits = Omit<Output<'get_policy'>, 'network'>;
export type Limit = Exclude<keyof Limits, 'time_zone'>;

export const LIMITS: Record<Limit, { label: string; hint: string }> = {
  per_call_cap: { label: 'Per-call cap', hint: 'One purchase. An agent with a budget has its own.' },
  session_cap: { label: 'Session cap', hint: 'Each new session of an agent with no budget.' },
  minute_cap: { label: 'Minute cap', hint: 'The whole wallet, in any minute.' },
  agent_daily_cap: { label: 'Agent daily cap', hint: 'Each agent with no budget, in any 24 hours.' },
  payee_daily_cap: { label: 'Payee daily cap', hint: 'Each payee, in any 24 hours.' },
  wallet_daily_cap: { label: 'Wallet daily cap', hint: 'The whole wallet, in any 24 hours.' },
  wallet_monthly_cap: {
    label: 'Wallet monthly cap',
    hint: 'The whole wallet, in a calendar month. Leave it empty for none.',
  },
  approval_above: {
    label: 'Ask me above',
    hint: 'A purchase above this waits for your approval. Leave it empty for no approvals.',
  },
};

export const LIMIT_FIELDS = Object.keys(LIMITS) as Limit[];

export function changedLimits(before: Limits | undefined, after: Limits): (keyof Limits)[] {
  return [...LIMIT_FIELDS, 'time_zone' as const].filter((name) => before?.[name] !== after[name]);
}

function Value({ name, of }: { name: keyof Limits; of: Limits }) {
  if (name === 'time_zone') return of[name];
  const atomic = of[name];
  if (atomic !== null) return <Usdc atomic={atomic} />;
  return name === 'approval_above' ? 'Never ask' : 'None';
}

function Direction({ from, to }: { from: string | null; to: string | null }) {
  const isLooser = to === null || (from !== null && BigInt(to) > BigInt(from));
  return isLooser ? <Badge tone="warning">Looser</Badge> : <Badge tone="good">Tighter</Badge>;
}

/** Describes each limit that differs, or every limit if there is no `before`. */
export function changeFacts(before: Limits | undefined, after: Limits) {
  const change = (name: keyof Limits) =>
    before ? (
      <>
        <Value name={name} of={before} /> →{' '}
        <strong>
          <Value name={name} of={after} />
        </strong>{' '}
        {name !== 'time_zone' && <Direction from={before[name]} to={after[name]} />}
      </>
    ) : (
      <Value name={name} of={after} />
    );
  const labelOf = (name: keyof Limits) => (name === 'time_zone' ? 'Time zone' : LIMITS[name].label);
  return Object.fromEntries(changedLimits(before, after).map((name) => [labelOf(name), change(name)]));
}

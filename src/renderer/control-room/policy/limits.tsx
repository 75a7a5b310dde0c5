import type { Output } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Usdc } from '../../ui/figures.tsx';

export type Limits = Omit<Output<'get_policy'>, 'network'>;
export type Limit = keyof Limits;

export const LIMITS: Record<Limit, { label: string; hint: string }> = {
  per_call_cap: { label: 'Per-call cap', hint: 'The most for one purchase.' },
  session_cap: { label: 'Session cap', hint: 'The budget of each new session.' },
  minute_cap: { label: 'Minute cap', hint: 'The whole wallet, in any minute.' },
  agent_daily_cap: { label: 'Agent daily cap', hint: 'Each agent, in any 24 hours.' },
  payee_daily_cap: { label: 'Payee daily cap', hint: 'Each payee, in any 24 hours.' },
  wallet_daily_cap: { label: 'Wallet daily cap', hint: 'The whole wallet, in any 24 hours.' },
  approval_above: {
    label: 'Ask me above',
    hint: 'A dearer purchase waits for your approval. Leave it empty never to be asked.',
  },
};

export const LIMIT_NAMES = Object.keys(LIMITS) as Limit[];

export function changedLimits(before: Limits | undefined, after: Limits): Limit[] {
  return LIMIT_NAMES.filter((name) => before?.[name] !== after[name]);
}

function Amount({ atomic }: { atomic: string | null }) {
  return atomic === null ? 'Never ask' : <Usdc atomic={atomic} />;
}

function Direction({ from, to }: { from: string | null; to: string | null }) {
  const isLooser = to === null || (from !== null && BigInt(to) > BigInt(from));
  return isLooser ? <Badge tone="warning">Looser</Badge> : <Badge tone="good">Tighter</Badge>;
}

/** Describes each limit that differs, or every limit if there is no `before`. */
export function changeFacts(before: Limits | undefined, after: Limits) {
  const change = (name: Limit) =>
    before ? (
      <>
        <Amount atomic={before[name]} /> →{' '}
        <strong>
          <Amount atomic={after[name]} />
        </strong>{' '}
        <Direction from={before[name]} to={after[name]} />
      </>
    ) : (
      <Amount atomic={after[name]} />
    );
  return Object.fromEntries(changedLimits(before, after).map((name) => [LIMITS[name].label, change(name)]));
}

import type { LimitName } from '../../../shared/reply.ts';
import { rememberNetwork } from '../networks.tsx';
import type { Session } from '../runs/session.ts';

const CURES: Partial<Record<LimitName, [page: string, words: string]>> = {
  budget: ['agents', 'Top it up'],
  monthly_cap: ['agents', 'Edit the agent'],
  agent_daily_cap: ['agents', 'Edit the agent'],
  permit_daily_cap: ['services', 'Edit the permit'],
  wallet_balance: ['wallet', 'Add funds'],
};

/** Leads to the page that can lift what limits a session. */
export function LimitCure({ session: { network, budget } }: { session: Session }) {
  const [page, words] = CURES[budget.limited_by] ?? ['policy', 'Edit the policy'];
  return (
    <a className="button" href={`#${page}`} onClick={() => rememberNetwork(network)}>
      {words}
    </a>
  );
}

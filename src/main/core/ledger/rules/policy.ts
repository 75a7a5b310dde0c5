import { type Network, PLAY_NETWORKS } from '../../../../shared/networks.ts';
import { policyDigest } from '../predicates.ts';
import type { Policy } from '../records.ts';
import type { Books, RowReader } from './books.ts';

/** Journals rely on these for a network whose policy was never set, so changing them needs a migration. */
export const DEFAULT_POLICY: Policy = {
  per_call_cap: 3_000n,
  session_cap: 10_000n,
  minute_cap: 500_000n,
  agent_daily_cap: 1_000_000n,
  payee_daily_cap: 1_000_000n,
  wallet_daily_cap: 5_000_000n,
  approval_above: null,
};

export function policyOf(books: RowReader, network: Network): Policy {
  return books.get('policies', network) ?? DEFAULT_POLICY;
}

/** Gives a new ledger its policy for play money. Does nothing to any other. */
export function setFirstPolicy(books: Books, caps: Partial<Policy>): void {
  if (books.head().seq > 0) return;
  for (const network of PLAY_NETWORKS) {
    books.record({ kind: 'POLICY_SET', data: { network, policy: { ...DEFAULT_POLICY, ...caps } } });
  }
}

export function setPolicy(books: Books, network: Network, fields: Partial<Policy>): Policy {
  const current = policyOf(books, network);
  const policy = { ...current, ...fields };
  if (policyDigest(policy) !== policyDigest(current) || !books.get('policies', network)) {
    books.record({ kind: 'POLICY_SET', data: { network, policy } });
  }
  return policy;
}

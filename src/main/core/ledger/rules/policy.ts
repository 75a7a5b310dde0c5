import { type Network, PLAY_NETWORKS } from '../../../../shared/networks.ts';
import { DEFAULT_POLICY } from '../default-policy.ts';
import { allowsMore, policyDigest } from '../predicates.ts';
import type { Policy, Session } from '../records.ts';
import type { Books, RowReader } from './books.ts';

export function policyOf(books: RowReader, network: Network): Policy {
  return books.get('policies', network) ?? DEFAULT_POLICY;
}

/** Whether any cap is now lower than when the session began, or than the operator last accepted for it. */
export function isPolicyTighter(rows: RowReader, { network, policy_digest }: Session): boolean {
  const policy = policyOf(rows, network);
  if (policy_digest === policyDigest(policy)) return false;
  return allowsMore(rows.get('past_policies', policy_digest) ?? DEFAULT_POLICY, policy);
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
  const isSame = policyDigest(policy) === policyDigest(current) && policy.time_zone === current.time_zone;
  if (!isSame || !books.get('policies', network)) {
    books.record({ kind: 'POLICY_SET', data: { network, policy } });
  }
  return policy;
}

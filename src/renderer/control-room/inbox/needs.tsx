import { chainOf, type Network } from '../../../shared/networks.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { stalledNotice, useStalled } from '../automation/stalled.tsx';
import { shortfallNotice, useShortfalls } from '../runway/shortfalls.tsx';
import { driftNotices, useDrifted } from '../schema/drift.tsx';

export type Attention = Output<'get_attention'>;

export const lockedTitle = (network: Network) => `The ${NETWORK_NAMES[network]} wallet is locked`;

export const suspendedTitle = (agents: string[]) => `Suspended since a restore: ${agents.join(', ')}`;

export function nodeProblemTitle(problem: Attention['node_problems'][number]): string {
  const { title } = chainOf(problem);
  return problem.stops === 'payments'
    ? `Agents cannot pay on ${title}`
    : `The check of the ${title} wallet is behind`;
}

/**
 * How many things need the operator, and the notices of those that `get_attention` does not list. The sidebar, the
 * overview and the inbox all count with this.
 */
export function useNeeds() {
  const listed = useOperation('get_attention', {}).data?.count ?? 0;
  const others = [
    ...useShortfalls().map(shortfallNotice),
    ...driftNotices(useDrifted()),
    ...useStalled().map(stalledNotice),
  ];
  return { count: listed + others.length, others };
}

export function InboxCount() {
  const { count } = useNeeds();
  return count ? <span className="inbox-count">{count}</span> : null;
}

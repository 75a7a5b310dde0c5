// Puts the agents that keep passing their share under Needs you.
import type { Notice } from '../../../shared/notices.ts';
import { routes } from '../../../shared/routes.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Resource, Shares } from '../../platform/operations/shares.ts';

const CAUSES: Record<Resource, string> = {
  slots: 'It has too many requests open at once. Have it send fewer',
  memory: 'Its requests and replies take too much memory. Have it send fewer large ones at once',
  time: "Its requests take too much of Governor's time. Have it send fewer large ones",
  guards: 'Its purchases wait too long for guards. Remove the slow guard',
};

export async function shareNotices(parts: { ledger: Ledger; shares: Shares }): Promise<Notice[]> {
  const { ledger, shares } = parts;
  const overused = shares.overused();
  const revoked = overused.length > 0 ? await ledger.revokedAmong(overused.map(({ rootId }) => rootId)) : [];
  return overused
    .filter(({ rootId }) => !revoked.includes(rootId))
    .map(({ rootId, resource, firstAt }) => ({
      id: `share ${rootId} ${firstAt}`,
      kind: 'share',
      agent_id: rootId,
      title: `${rootId} keeps asking for more than its share`,
      body: `${CAUSES[resource]}, or revoke it if it has run away. Only its own requests and its children's are refused.`,
      route: resource === 'guards' ? routes.rules : routes.agents,
    }));
}

// What a network's RPC node is keeping Governor from doing, for the operator's inbox.
import { z } from 'zod';
import { timeText } from '../../../shared/fields.ts';
import { type ChainNetwork, isPublic, publicNetworkName } from '../../../shared/networks.ts';
import type { Clock } from '../../platform/timing/clock.ts';

export const nodeProblemView = z.object({
  network: publicNetworkName,
  stops: z
    .enum(['payments', 'scan'])
    .describe(
      "Purchases are being refused, or the scan of the wallet's history for unknown outflows is behind",
    ),
  reason: z.string(),
  cure: z.string(),
  since: z.iso.datetime(),
});
type NodeProblem = z.output<typeof nodeProblemView>;
type Stopped = NodeProblem['stops'];

const CURE =
  'Governor keeps trying. If this lasts, change to another RPC node, such as a provider’s with a key of your own.';

export function createNodeProblems(clock: Clock, onChange: () => void) {
  const problems = new Map<string, NodeProblem>();
  const stopsPayments = (network: ChainNetwork) => problems.has(`${network} payments`);

  return {
    stopsPayments,

    /** The local chain's node is Governor's own, and there is no other to change to. */
    report(network: ChainNetwork, stops: Stopped, reason: string): void {
      const earlier = problems.get(`${network} ${stops}`);
      if (!isPublic(network) || earlier?.reason === reason) return;
      const since = earlier?.since ?? timeText(clock.now());
      problems.set(`${network} ${stops}`, { network, stops, reason, cure: CURE, since });
      onChange();
    },

    end(network: ChainNetwork, stops: Stopped): void {
      if (problems.size > 0 && problems.delete(`${network} ${stops}`)) onChange();
    },

    /** The graver one for each network. */
    list: () =>
      [...problems.values()].filter(({ network, stops }) => stops === 'payments' || !stopsPayments(network)),
  };
}

// What a chain's RPC node is keeping Governor from doing, for the operator's inbox.
import { z } from 'zod';
import { timeText } from '../../../shared/fields.ts';
import { chainKey, type ChainRef, isPublic, publicNetworkName } from '../../../shared/networks.ts';
import type { Clock } from '../../platform/timing/clock.ts';

export const nodeProblemView = z.object({
  network: publicNetworkName,
  chain: z.string(),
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
  const keyOf = (on: ChainRef, stops: Stopped) => `${chainKey(on)} ${stops}`;
  const stopsPayments = (on: ChainRef) => problems.has(keyOf(on, 'payments'));

  return {
    stopsPayments,

    /** A local chain's node is Governor's own, and there is no other to change to. */
    report({ network, chain }: ChainRef, stops: Stopped, reason: string): void {
      const key = keyOf({ network, chain }, stops);
      const earlier = problems.get(key);
      if (!isPublic(network) || earlier?.reason === reason) return;
      const since = earlier?.since ?? timeText(clock.now());
      problems.set(key, { network, chain, stops, reason, cure: CURE, since });
      onChange();
    },

    end(on: ChainRef, stops: Stopped): void {
      if (problems.size > 0 && problems.delete(keyOf(on, stops))) onChange();
    },

    /** The graver one for each chain. */
    list: () => [...problems.values()].filter((one) => one.stops === 'payments' || !stopsPayments(one)),
  };
}

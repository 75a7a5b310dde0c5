// Tracks how many triggers in a row led to an agent's newest facts, so that endless chains can be stopped.

export const DEEPEST_CHAIN = 16;

export type Chains = ReturnType<typeof createChains>;

/**
 * Facts do not record which call made them, so they get the lowest depth among the calls that ran when they were stored.
 * Ordinary calls are therefore never mistaken for a chain. One hidden among them is still bounded by the rate limit.
 */
export function createChains() {
  const callsByAgent = new Map<string, { inFlight: number; endedAt: number }[]>();
  let moment = 0;

  return {
    /** A counter that orders events. It is not a time. */
    moment: () => ++moment,

    /** Returns a function to call when the call has ended. */
    begin(agentId: string, depth: number): () => void {
      const byDepth = callsByAgent.get(agentId) ?? [];
      callsByAgent.set(agentId, byDepth);
      const calls = (byDepth[depth] ??= { inFlight: 0, endedAt: 0 });
      calls.inFlight += 1;
      return () => {
        calls.inFlight -= 1;
        calls.endedAt = moment;
      };
    },

    /** Infinity if the agent has had no call in flight since that moment. */
    depthSince(agentId: string, since: number): number {
      const byDepth = callsByAgent.get(agentId) ?? [];
      const least = byDepth.findIndex((calls) => calls && (calls.inFlight > 0 || calls.endedAt >= since));
      return least < 0 ? Infinity : least;
    },
  };
}

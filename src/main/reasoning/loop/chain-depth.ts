// How deep in a chain of triggers an agent's newest facts are.

export const DEEPEST_CHAIN = 16;

export type Chains = ReturnType<typeof createChains>;

/**
 * Facts do not say which call made them, so they get the least depth among the calls of their time. A steady
 * stream of ordinary calls is thus never taken for a chain. A chain that hides in one meets the rate limit.
 */
export function createChains() {
  const callsByAgent = new Map<string, { inFlight: number; endedAt: number }[]>();
  let moment = 0;

  return {
    /** Moments only order things: they are not times. */
    moment: () => ++moment,

    /** Gives what to call when the call has ended. */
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

    depthSince(agentId: string, since: number): number {
      const byDepth = callsByAgent.get(agentId) ?? [];
      const least = byDepth.findIndex((calls) => calls && (calls.inFlight > 0 || calls.endedAt >= since));
      return Math.max(0, least);
    },
  };
}

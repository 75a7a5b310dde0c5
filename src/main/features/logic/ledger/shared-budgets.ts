// What is left for a session that follows its agent's budget, which top-ups and the rest of the tree also change.
import { MAX_AMOUNT, smallest } from '../../../../shared/amount.ts';
import type { Network } from '../../../../shared/networks.ts';
import type { Change } from '../../../core/ledger/changes.ts';
import type { Grant } from '../../../core/ledger/records.ts';
import { DEFAULT_POLICY } from '../../../core/ledger/default-policy.ts';

interface Spender {
  agentId: string;
  network: Network;
}

type Terms = Pick<Grant, 'budget' | 'session_cap' | 'overrides_policy'>;

/** `lineageOf` gives an agent and then its ancestors. */
export function createSharedBudgets(lineageOf: (agentId: string) => string[]) {
  const terms = new Map<string, Terms>();
  const policyCaps = new Map<Network, bigint>();
  /** Held and settled, by network and agent. */
  const used = new Map<string, bigint>();
  const changedRoots = new Set<string>();
  const markChanged = (agentId: string) => changedRoots.add(lineageOf(agentId).at(-1) ?? agentId);

  return {
    follow({ kind, data }: Change): void {
      if (kind === 'AGENT_ADDED' || kind === 'AGENT_CHANGED') {
        const { budget, session_cap, overrides_policy } = data.grant;
        terms.set(data.name, { budget, session_cap, overrides_policy });
        markChanged(data.name);
      } else if (kind === 'POLICY_SET') {
        policyCaps.set(data.network, data.policy.session_cap);
        for (const name of terms.keys()) markChanged(name);
      }
    },

    use({ agentId, network }: Spender, amount: bigint): void {
      for (const name of lineageOf(agentId))
        used.set(`${network} ${name}`, (used.get(`${network} ${name}`) ?? 0n) + amount);
      markChanged(agentId);
    },

    /** Negative if a limit has been passed. */
    leftFor({ agentId, network }: Spender, usedInSession: bigint): bigint {
      const lineage = lineageOf(agentId).map((name) => ({ name, ...terms.get(name) }));
      const hasBudget = lineage.at(-1)?.overrides_policy === true;
      const ceiling = hasBudget ? MAX_AMOUNT : (policyCaps.get(network) ?? DEFAULT_POLICY.session_cap);
      return smallest(
        smallest(ceiling, ...lineage.map(({ session_cap }) => session_cap)) - usedInSession,
        ...lineage.map(({ name, budget }) =>
          typeof budget === 'bigint' ? budget - (used.get(`${network} ${name}`) ?? 0n) : null,
        ),
      );
    },

    /** The roots of the trees that have changed since it was last asked. */
    takeChanged(): string[] {
      const roots = [...changedRoots];
      changedRoots.clear();
      return roots;
    },
  };
}

import { isPublic, type Network } from '../../../shared/networks.ts';
import { agentNamed, refusalOfAgent } from '../ledger/rules/agents.ts';
import type { BooksView } from '../ledger/rules/books.ts';
import { isFrozen, networkRefusal } from '../ledger/rules/controls.ts';

/** Those of these agents that may spend test or real money, unless spending is frozen. Their children may too. */
export function spendersAmong(books: BooksView, names: readonly string[]) {
  const agents = names.toSorted().flatMap((name) => {
    const agent = agentNamed(books, name);
    // A model's provider is paid with no wallet, so it needs no chain to be on.
    const canPay = (network: Network) => agent.providers.length > 0 || !networkRefusal(books, network);
    const networks = agent.networks.filter(
      (network) => isPublic(network) && !refusalOfAgent(books, agent, network) && canPay(network),
    );
    return networks.length > 0 ? { name, networks, budget: agent.budget } : [];
  });
  return { frozen: isFrozen(books), agents };
}

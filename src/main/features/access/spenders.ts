// If the whole data directory is put back, nothing in it shows a lost revocation. Only the operator can notice one.
import { z } from 'zod';
import { amount, formatUsdc } from '../../../shared/amount.ts';
import { messageOf } from '../../../shared/errors.ts';
import { networkName } from '../../../shared/networks.ts';
import type { Auditor } from '../../core/audit/auditor.ts';

const MOST_NAMED = 50;

export const spendersView = z.object({
  frozen: z.boolean().describe('If so, they may spend only once the freeze is lifted'),
  agents: z.array(z.object({ name: z.string(), networks: z.array(networkName), budget: amount.nullable() })),
});

/** For a reply's message. It never throws, because the operator must be able to unlock a ledger that fails its audit. */
export async function whoMaySpend(auditor: Auditor): Promise<string> {
  try {
    const { frozen, agents } = await auditor.spenders();
    if (agents.length === 0) return 'No agent may spend test or real money.';
    const named = agents.slice(0, MOST_NAMED).map(({ name, networks, budget }) => {
      const limit = budget === null ? '' : `, budget ${formatUsdc(budget)} USDC`;
      return `${name} (${networks.join(' and ')}${limit})`;
    });
    const more = agents.length > MOST_NAMED ? `, and ${agents.length - MOST_NAMED} more` : '';
    const state = frozen ? 'Spending is frozen. Once that is lifted, these' : 'Spending is not frozen. These';
    return `${state} agents and their children may spend: ${named.join(', ')}${more}. An agent that you revoked is listed only if an older ledger was put back: revoke it again.`;
  } catch (error) {
    return `Nothing is paid, because the ledger could not be checked. ${messageOf(error)}`;
  }
}

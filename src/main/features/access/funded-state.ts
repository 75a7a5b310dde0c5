import type { Network } from '../../../shared/networks.ts';
import type { SessionState } from '../../core/ledger/inputs.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';

export interface FundedParts {
  ledger: Ledger;
  /** Reads a network's wallets again, unless that was done lately. */
  balances: { refresh(network: Network): Promise<void> };
}

/** A slow node delays no reply for longer. The next reply then has the balance. */
const NODE_WAIT_MS = 1000;

/** The session's state, with a recent balance behind its `spendable`. */
export async function withFreshFunds(
  { ledger, balances }: FundedParts,
  state: SessionState,
): Promise<SessionState> {
  const { id, network, status } = state.session;
  if (network === 'sandbox' || status !== 'OPEN') return state;
  await waitAtMost(NODE_WAIT_MS, balances.refresh(network));
  return ledger.sessionState(id);
}

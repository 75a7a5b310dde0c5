import type { Ledger } from '../../core/ledger/ledger.ts';
import { passphraseRequired } from '../../core/ledger/refusal.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';

/** Any program with a shell can call as the operator, so steering what an agent does unattended takes the passphrase. */
export async function assertMaySteer(ledger: Ledger, { caller, seal }: AuthorizedCall): Promise<void> {
  if (caller.role === 'agent' || seal) return;
  if ((await ledger.sealKey()) !== undefined) throw passphraseRequired();
}

import type { Ledger } from '../../ledger/ledger.ts';
import { passphraseRequired, sealKeyOf } from '../../ledger/rules/authority.ts';
import type { AuthorizedCall } from '../../plumbing/operations/operation.ts';

/** Any program with a shell can call as the operator, so steering what an agent does unattended takes the passphrase. */
export async function assertMaySteer(ledger: Ledger, { caller, seal }: AuthorizedCall): Promise<void> {
  if (caller.role === 'agent' || seal) return;
  if ((await ledger.read(sealKeyOf)) !== undefined) throw passphraseRequired();
}

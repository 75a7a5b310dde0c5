import type { Limits } from '../../core/ledger/inputs.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';

/**
 * Caps from the environment are the first policy of a new ledger. In any other they can only lower it:
 * this removes those that say the same as the policy, and warns of those that would raise it.
 */
export async function adoptCaps(
  ledger: Ledger,
  caps: Limits,
  warn: ((message: string) => void) | null,
): Promise<void> {
  if ((await ledger.head()).seq === 0) await ledger.setFirstPolicy(caps);

  const policy = await ledger.policy('sandbox');
  for (const field of ['session_cap', 'per_call_cap'] as const) {
    const asked = caps[field];
    if (asked === policy[field]) delete caps[field];
    if (asked === undefined || asked <= policy[field]) continue;
    warn?.(
      `GOVERNOR_${field.toUpperCase()} is ${asked}, above the policy's ${policy[field]}, which stands. ` +
        `To raise it: governor policy set sandbox --${field.replaceAll('_', '-')} ${asked}`,
    );
  }
}

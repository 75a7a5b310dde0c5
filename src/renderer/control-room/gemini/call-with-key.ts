import { askPassphrase } from '../../client/authority.ts';
import { call, type Input, type OperationName } from '../../client/operations.ts';

/**
 * Like `call`, for an operation that needs Gemini's key. If the vault is locked, it is unlocked and the call is
 * retried.
 */
export async function callWithKey<Name extends OperationName>(name: Name, input: Input<Name>) {
  const reply = await call(name, input);
  const hasUnlocked = reply.code === 'VAULT_LOCKED' && (await askPassphrase('PASSPHRASE_REQUIRED'));
  return hasUnlocked ? call(name, input) : reply;
}

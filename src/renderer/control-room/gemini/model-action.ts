import { useMutation } from '@tanstack/react-query';
import { askPassphrase } from '../../client/authority.ts';
import { call, dataOf, type Input, type OperationName, type Output } from '../../client/operations.ts';

/**
 * Like `call`, for an operation that needs Gemini's key. If the vault is locked, it is unlocked and the call is
 * retried.
 */
export async function callWithKey<Name extends OperationName>(name: Name, input: Input<Name>) {
  const reply = await call(name, input);
  const hasUnlocked = reply.code === 'VAULT_LOCKED' && (await askPassphrase('PASSPHRASE_REQUIRED'));
  return hasUnlocked ? call(name, input) : reply;
}

export function useModelAction<Name extends OperationName>(
  name: Name,
  onDone?: (data: Output<Name>) => void,
) {
  return useMutation({
    mutationFn: async (input: Input<Name>) => dataOf(await callWithKey(name, input)),
    onSuccess: (data) => onDone?.(data),
  });
}

// Any program of this user's can write a row into loop.sqlite3. An action that spends real money therefore carries
// a MAC under a key that exists only while the wallet is unlocked, which it must be to pay.
import { createHmac } from 'node:crypto';
import { GovernorError } from '../../../../../shared/errors.ts';
import type { Keyring } from '../../../../core/custody/keyring.ts';
import type { Action } from './action.ts';

export const proofOf = ({ owner_id, agent_id, session_id, steps }: Action, keyring: Keyring) =>
  proofOver([owner_id, agent_id, session_id, steps], keyring);

export function proofOver(fields: unknown[], keyring: Keyring): string {
  const key = keyring.secretsKey();
  if (!key) {
    throw new GovernorError(
      'WALLET_LOCKED',
      'Unattended purchases on a public network are set up and made only while the wallet is unlocked. ' +
        'The operator can unlock it in the control room, or with: governor wallet unlock',
    );
  }
  const ownKey = createHmac('sha256', key).update('Governor unattended actions').digest();
  return createHmac('sha256', ownKey).update(JSON.stringify(fields)).digest('hex');
}

export function assertProven(action: Action, keyring: Keyring): void {
  if (action.proof === proofOf(action, keyring)) return;
  throw new GovernorError(
    'TASK_TAMPERED',
    'This would spend on a public network, but it is not as Governor stored it. Nothing was paid. Cancel it, and create it again.',
  );
}

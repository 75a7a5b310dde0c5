// Any program of this user's can write a row into loop.sqlite3. An action that spends real money therefore carries
// a MAC under a key that exists only while the wallet is unlocked, which it must be to pay.
import { createHash, createHmac } from 'node:crypto';
import { GovernorError } from '../../../../shared/errors.ts';
import type { Network } from '../../../../shared/networks.ts';
import type { Keyring } from '../../../core/custody/keyring.ts';
import type { Action } from './action.ts';
import type { Workflow } from './format.ts';

export const proofOf = ({ owner_id, agent_id, session_id, steps }: Action, keyring: Keyring) =>
  proofOver([owner_id, agent_id, session_id, steps], keyring);

function proofOver(fields: unknown[], keyring: Keyring): string {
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

export const proofOfRun = (
  { id, agent_id, digest, lineage }: Record<'id' | 'agent_id' | 'digest' | 'lineage', string>,
  keyring: Keyring,
) => proofOver(['workflow', id, agent_id, digest, lineage], keyring);

/** Identifies a job regardless of the file's layout and comments, and of how its inputs were written. */
export async function jobDigest(
  workflow: Workflow,
  network: Network,
  pagesOf: (name: string) => Iterable<string[]> | AsyncIterable<string[]>,
) {
  const hash = createHash('sha256').update(JSON.stringify([{ ...workflow, $schema: undefined }, network]));
  for (const name of Object.keys(workflow.inputs ?? {})) {
    hash.update(`\n\n${name}`);
    for await (const page of pagesOf(name)) for (const item of page) hash.update(`\n${item}`);
  }
  return hash.digest('hex');
}

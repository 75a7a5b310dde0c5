import { randomBytes } from 'node:crypto';
import { GovernorError } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { digestOf } from '../../platform/digest.ts';
import type { Caller } from '../../platform/operations/operation.ts';

/** 256 random bits, so a fast hash is enough to store it. The prefix lets secret scanners know it. */
export function newToken(prefix = 'gov_'): string {
  return `${prefix}${randomBytes(32).toString('base64url')}`;
}

/** Asks the ledger every time, so a revocation binds from its commit, in every process. */
export async function authenticate(ledger: Ledger, token: string): Promise<Caller> {
  const found = await ledger.agentWithToken(digestOf(token));
  if (found && !found.refusal) {
    const { name, root } = found.agent;
    return { role: 'agent', agentId: name, rootId: root ?? name, token: () => token };
  }
  throw new GovernorError(
    'UNAUTHENTICATED',
    found?.refusal?.reason ??
      'Send an agent\'s token as "Authorization: Bearer TOKEN". The operator makes one with: governor agent add NAME',
  );
}

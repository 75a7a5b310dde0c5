import { randomBytes } from 'node:crypto';
import { GovernorError } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { agentWithToken, dismissalOf } from '../../core/ledger/rules/agents.ts';
import { digestOf } from '../../platform/digest.ts';
import type { Caller } from '../../platform/operations/operation.ts';

/** 256 random bits, so a fast hash is enough to store it. The prefix lets secret scanners know it. */
export function newToken(prefix = 'gov_'): string {
  return `${prefix}${randomBytes(32).toString('base64url')}`;
}

/** Asks the ledger every time, so a revocation binds from its commit, in every process. */
export function authenticate(ledger: Ledger, token: string): Promise<Caller> {
  return ledger.read((books) => {
    const agent = agentWithToken(books, digestOf(token));
    const dismissal = agent && dismissalOf(agent, books.now);
    if (agent && !dismissal) return { role: 'agent', agentId: agent.name };
    throw new GovernorError(
      'UNAUTHENTICATED',
      dismissal?.reason ??
        'Send an agent\'s token as "Authorization: Bearer TOKEN". The operator makes one with: governor agent add NAME',
    );
  });
}

// An operator's sign-in from another machine. It is kept in the ledger, so it holds on every instance that shares one.
import { GovernorError } from '../../../shared/errors.ts';
import type { Custody } from '../../core/custody/custody.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { digestOf } from '../../platform/digest.ts';
import { newToken } from './tokens.ts';

const SIGN_IN_MS = 14 * 24 * 3_600_000;
const PREFIX = 'gov_operator_';

export const isSignInToken = (token: string) => token.startsWith(PREFIX);

export function createSignIns(ledger: Ledger, custody: Custody) {
  async function assertHasPassphrase(): Promise<void> {
    if ((await ledger.sealKey()) !== undefined) return;
    throw new GovernorError(
      'FORBIDDEN',
      'This server has no passphrase, so it takes no remote operator. Set one where its ledger can be opened: governor passphrase set',
    );
  }

  return {
    async stretching() {
      await assertHasPassphrase();
      return custody.stretching();
    },

    /** Takes the passphrase as the caller has stretched it, so that a guess costs the guesser and not this server. */
    async open(stretched: Uint8Array, address: string): Promise<string> {
      await assertHasPassphrase();
      const { seal } = await custody.openStretched(stretched);
      const token = newToken(PREFIX);
      await ledger.signIn({ token_digest: digestOf(token), forMs: SIGN_IN_MS, address }, seal);
      return token;
    },

    stateOf: (token: string) => ledger.signInState(digestOf(token)),

    end: (token: string) => ledger.signOut(digestOf(token)),
  };
}

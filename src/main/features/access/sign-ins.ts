// An operator's sign-in from another machine. It is kept in the ledger, so it holds on every instance that shares one.
import { GovernorError } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { sealKeyOf } from '../../core/ledger/rules/authority.ts';
import { digestOf } from '../../platform/digest.ts';
import { signInState } from '../../core/ledger/rules/sign-ins.ts';
import type { Custody } from '../../core/custody/custody.ts';
import { newToken } from './tokens.ts';

const SIGN_IN_MS = 14 * 24 * 3_600_000;
const PREFIX = 'gov_operator_';

export const isSignInToken = (token: string) => token.startsWith(PREFIX);

export function createSignIns(ledger: Ledger, custody: Custody) {
  async function assertHasPassphrase(): Promise<void> {
    if ((await ledger.read(sealKeyOf)) !== undefined) return;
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
      await ledger.commit((books) => {
        const data = { token_digest: digestOf(token), expires_at: books.now + SIGN_IN_MS, address };
        books.record({ kind: 'OPERATOR_SIGNED_IN', data });
      }, seal);
      return token;
    },

    stateOf: (token: string) => ledger.read((books) => signInState(books, digestOf(token))),

    end: (token: string) =>
      ledger.commit((books) => {
        const token_digest = digestOf(token);
        if (signInState(books, token_digest) === 'open')
          books.record({ kind: 'OPERATOR_SIGNED_OUT', data: { token_digest } });
      }),
  };
}

// Operators on other machines. A sign-in lets its holder read and tighten, and it seals nothing.
import type { FeatureEntry } from '../inputs.ts';
import { amendSettings, type Appliers, type Books, type BooksView, settingsOf } from './books.ts';
import { recordEntries } from './projections.ts';

export const signInAppliers = {
  OPERATOR_SIGNED_IN: (rows, { token_digest, expires_at }, { seq }) =>
    rows.put('sign_ins', token_digest, { seq, expires_at }),
  OPERATOR_SIGNED_OUT(rows, { token_digest }, { seq }) {
    if (token_digest === null) amendSettings(rows, { signed_out_seq: seq });
    else rows.put('sign_ins', token_digest, { seq, expires_at: 0 });
  },
} satisfies Partial<Appliers>;

export function signIn(
  books: Books,
  { token_digest, forMs, address }: { token_digest: string; forMs: number; address: string },
): void {
  books.record({
    kind: 'OPERATOR_SIGNED_IN',
    data: { token_digest, expires_at: books.now + forMs, address },
  });
}

export function signOut(books: Books, token_digest: string): void {
  if (signInState(books, token_digest) === 'open')
    books.record({ kind: 'OPERATOR_SIGNED_OUT', data: { token_digest } });
}

export function endSignIns(books: Books, { entries }: { entries?: readonly FeatureEntry[] }): void {
  recordEntries(books, entries);
  books.record({ kind: 'OPERATOR_SIGNED_OUT', data: { token_digest: null } });
}

export function signInState(books: BooksView, tokenDigest: string): 'open' | 'ended' | 'unknown' {
  const found = books.get('sign_ins', tokenDigest);
  if (!found) return 'unknown';
  return found.seq > settingsOf(books).signed_out_seq && books.now < found.expires_at ? 'open' : 'ended';
}

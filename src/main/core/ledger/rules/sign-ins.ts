// Operators on other machines. A sign-in lets its holder read and tighten; it seals nothing.
import type { Appliers, Books, BooksView } from './books.ts';
import { marks } from './keys.ts';

export const signInAppliers: Pick<Appliers, 'OPERATOR_SIGNED_IN' | 'OPERATOR_SIGNED_OUT'> = {
  OPERATOR_SIGNED_IN(sheet, { token_digest, expires_at }, { seq }) {
    sheet.put('marks', marks.signIn(token_digest), { value: `${seq} ${expires_at}` });
  },
  OPERATOR_SIGNED_OUT(sheet, { token_digest }, { seq }) {
    if (token_digest === null) sheet.put('marks', marks.allSignedOut, { value: String(seq) });
    else sheet.put('marks', marks.signIn(token_digest), { value: `${seq} 0` });
  },
};

export function endSignIns(books: Books): void {
  books.record({ kind: 'OPERATOR_SIGNED_OUT', data: { token_digest: null } });
}

/** An ended sign-in is kept, because it shows that its holder once knew the passphrase. */
export function signInState(books: BooksView, tokenDigest: string): 'open' | 'ended' | 'unknown' {
  const mark = books.get('marks', marks.signIn(tokenDigest));
  if (!mark) return 'unknown';
  const [seq = 0, expiresAt = 0] = mark.value.split(' ').map(Number);
  const lastSweep = Number(books.get('marks', marks.allSignedOut)?.value ?? 0);
  return seq > lastSweep && books.now < expiresAt ? 'open' : 'ended';
}

import { smallest } from '../../../../shared/amount.ts';
import { type BooksView, existing } from './books.ts';
import { scopes } from './keys.ts';
import type { Session } from '../records.ts';
import { totalsOf } from './totals.ts';

/** The session's own cap, or its agent's if that was lowered since. What is already used may be above it. */
export function sessionCapOf(books: BooksView, session: Session): bigint {
  const agent = existing(books, 'agents', session.agent_id);
  const binds = agent.session_cap_seq > session.session_cap_seq;
  return smallest(session.session_cap, binds ? agent.session_cap : null);
}

/** Settled and held. */
export function usedIn(books: BooksView, session: Session): bigint {
  const { settled, held } = totalsOf(books, scopes.session(session.id));
  return settled + held;
}

export function availableIn(books: BooksView, session: Session): bigint {
  const left = sessionCapOf(books, session) - usedIn(books, session);
  return left > 0n ? left : 0n;
}

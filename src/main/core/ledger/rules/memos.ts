// What each of our transactions says on the chain, so that the chain remembers what a restored ledger may not.
// A memo is hex digits that end in a check. Both are keyed, so a stranger can neither read one nor make one.
import { createHmac } from 'node:crypto';
import { rootNameOf } from './agents.ts';
import { sealKeyOf } from './authority.ts';
import type { BooksView } from './books.ts';
import type { Session } from '../records.ts';

const NAME_DIGITS = 16;
const CHECK_DIGITS = 8;

/** The seal's public key never leaves the operator's machines, is in every backup, and is known while locked. */
function keyed(books: BooksView, digits: number, ...parts: string[]): string {
  return createHmac('sha256', sealKeyOf(books) ?? '')
    .update(JSON.stringify(parts))
    .digest('hex')
    .slice(0, digits);
}

const withCheck = (books: BooksView, text: string) => text + keyed(books, CHECK_DIGITS, 'check', text);
const withAgent = (books: BooksView, name: string, agentId: string) =>
  name + keyed(books, CHECK_DIGITS, 'agent', name, agentId);

/** 32 digits, which the usual compute limit covers. `key` is the idempotency key, or failing that the attempt's id. */
export function purchaseMemo(books: BooksView, { agent_id }: Pick<Session, 'agent_id'>, key: string): string {
  // A restore may lose a child, so its payments name the agent whose budget they came from.
  const payer = rootNameOf(books, agent_id);
  return withCheck(books, withAgent(books, keyed(books, NAME_DIGITS, 'purchase', agent_id, key), payer));
}

export const transferMemo = withCheck;

export const isOwnMemo = (books: BooksView, memo: string) =>
  memo.length > CHECK_DIGITS && memo === withCheck(books, memo.slice(0, -CHECK_DIGITS));

export const transferIdIn = (memo: string) => memo.slice(0, -CHECK_DIGITS);

export const isMemoOf = (books: BooksView, memo: string, agentId: string) =>
  memo.startsWith(withAgent(books, memo.slice(0, NAME_DIGITS), agentId));

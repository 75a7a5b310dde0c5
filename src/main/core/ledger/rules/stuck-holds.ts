// An unresolved hold counts however old it is, so one agent's could fill a cap that all agents share. None is freed
// for that. Their agent is refused more, while most of the cap is still left for the others.
import { formatUsdc } from '../../../../shared/amount.ts';
import { isModelCall } from '../../../../shared/model-calls.ts';
import { LIMIT_NAMES } from '../../../../shared/reply.ts';
import type { Spend } from '../inputs.ts';
import { accountKey, keyOn } from '../keys.ts';
import { isHeld } from '../predicates.ts';
import type { Account, Purchase } from '../records.ts';
import type { Refusal } from '../refusal.ts';
import { accountsOf, limitsOn } from './accounts.ts';
import { rootNameOf } from './agents.ts';
import type { BooksView, RowReader, RowWriter } from './books.ts';

/** Fewer are ordinary bad luck, even under a small cap. */
const LEAST_HOLDS = 25;
const PARTS_OF_A_CAP = 4n;

/** It has no goods, and waits for the chain or the operator rather than for its seller's reply. */
const isStuck = (purchase: Purchase | undefined) =>
  purchase !== undefined &&
  isHeld(purchase.status) &&
  purchase.code !== 'PAYMENT_PENDING' &&
  purchase.goods_seq === null &&
  !isModelCall(purchase);

const isShared = ({ kind }: Account) => kind !== 'session' && kind !== 'agent';

const keyOf = (rows: RowReader, { network, agent_id = '' }: Spend) =>
  keyOn(network, rootNameOf(rows, agent_id));

/** Call before a purchase's row is written. */
export function trackStuck(rows: RowWriter, purchase: Purchase): void {
  const step = Number(isStuck(purchase)) - Number(isStuck(rows.get('purchases', purchase.id)));
  if (step === 0) return;
  const key = keyOf(rows, purchase);
  const accounts = new Map(Object.entries(rows.get('stuck_holds', key)?.accounts ?? {}));
  for (const name of accountsOf(rows, purchase).filter(isShared).map(accountKey)) {
    const { holds = 0, amount = '0' } = accounts.get(name) ?? {};
    const after = {
      holds: holds + step,
      amount: String(BigInt(amount) + BigInt(step) * purchase.max_amount),
    };
    if (after.holds > 0) accounts.set(name, after);
    else accounts.delete(name);
  }
  rows.put('stuck_holds', key, accounts.size > 0 ? { accounts: Object.fromEntries(accounts) } : undefined);
}

export function refusalByStuckHolds(books: BooksView, spend: Spend): Refusal | null {
  const accounts = books.get('stuck_holds', keyOf(books, spend))?.accounts;
  if (!accounts) return null;
  for (const { name, account, cap } of limitsOn(books, spend)) {
    const { holds = 0, amount = '0' } = accounts[accountKey(account)] ?? {};
    if (name === 'minute_cap' || holds < LEAST_HOLDS || BigInt(amount) * PARTS_OF_A_CAP < cap) continue;
    return {
      code: 'TOO_MANY_UNRESOLVED',
      reason: `${holds} unresolved purchases of this agent and its relatives hold ${formatUsdc(amount)} USDC, a quarter or more of the ${LIMIT_NAMES[name]}, which other agents share. Wait until some have ended, or ask the operator.`,
    };
  }
  return null;
}

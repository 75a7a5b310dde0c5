// Stores guards, and checks that a ruling is still current.
import { GovernorError } from '../../../../shared/errors.ts';
import type { Network } from '../../../../shared/networks.ts';
import { aboutAgent } from '../journal.ts';
import { accountKey, ownerKey, walletAccount } from '../keys.ts';
import type { Guard, GuardSet, Purchase } from '../records.ts';
import { invariant, type Refusal } from '../refusal.ts';
import { type Proposal, type Ruling, RulingNeeded } from '../ruling.ts';
import { totalsOf } from './accounts.ts';
import { lineageOf } from './agents.ts';
import {
  type Appliers,
  type Books,
  type BooksView,
  existing,
  type RowReader,
  type RowWriter,
} from './books.ts';

const MOST_GUARDS = { operator: 100, agent: 20 };
const MOST_GUARD_FACTS = 10_000;
const NO_GUARDS: GuardSet = { changed_seq: 0, guards: [], facts: [] };

/** With null, the operator's. */
export function guardsOf(rows: RowReader, agentId: string | null): GuardSet {
  return rows.get('guards', ownerKey(agentId)) ?? NO_GUARDS;
}

/** The purchases that an owner's guards see: the whole wallet's for the operator, and for an agent those of its subtree. */
export function countSeenBy(
  books: BooksView,
  agentId: string | null,
  network: Network,
): Ruling['counted'][number] {
  const key = accountKey(
    agentId === null ? walletAccount(network) : { kind: 'agent', network, name: agentId },
  );
  return [key, admittedIn(books, key)];
}

/** Grows whenever funds are held or authorised. */
function admittedIn(books: BooksView, scope: string): number {
  const { reservations, authorizations } = totalsOf(books, scope);
  return reservations + authorizations;
}

/** What the guards have against a purchase. Throws RulingNeeded if a guard changed, or a purchase got in ahead. */
export function refusalByGuards(books: BooksView, proposal: Proposal, ruling: Ruling): Refusal | null {
  if (ruling.refusal) return ruling.refusal;
  const isStale =
    changedSince(guardsOf(books, null), ruling) ||
    lineageOf(books, existing(books, 'agents', proposal.agent_id)).some(({ name }) =>
      changedSince(guardsOf(books, name), ruling),
    ) ||
    ruling.counted.some(([scope, count]) => admittedIn(books, scope) !== count);
  if (isStale) throw new RulingNeeded(proposal);
  return null;
}

function changedSince({ guards, changed_seq }: GuardSet, ruling: Ruling): boolean {
  return guards.length > 0 && changed_seq > ruling.seq;
}

/** For the signer, which reads the verified replica: finds a guard that an edited row hid from the commit. */
export function unaskedGuard(books: BooksView, held: Purchase, ruling: Ruling): Refusal | null {
  const unasked = guardsOf(books, null).guards.find(
    ({ seq }) => seq > ruling.seq && seq < (held.order_seq ?? Infinity),
  );
  return unasked ? { code: 'RULE_DENIED', reason: `The guard "${unasked.name}" was not asked.` } : null;
}

export function setGuard(books: Books, agentId: string | null, guard: Omit<Guard, 'seq' | 'set_at'>): Guard {
  const most = MOST_GUARDS[agentId === null ? 'operator' : 'agent'];
  if (guardsOf(books, agentId).guards.filter(({ name }) => name !== guard.name).length >= most) {
    throw new GovernorError('LIMIT_REACHED', `There may be ${most} guards at most. Remove one first.`);
  }
  books.record({ kind: 'GUARD_SET', data: guard }, aboutAgent(agentId));
  return { ...guard, seq: books.head().seq, set_at: books.now };
}

export function removeGuard(books: Books, agentId: string | null, name: string): void {
  if (!guardsOf(books, agentId).guards.some((guard) => guard.name === name)) {
    throw new GovernorError('UNKNOWN_GUARD', `There is no guard "${name}" here. list_guards gives them.`);
  }
  books.record({ kind: 'GUARD_REMOVED', data: { name } }, aboutAgent(agentId));
}

/** Changes the operator's facts as their guards read them. */
export function changeGuardFacts(books: Books, change: { add: string[]; remove: string[] }): void {
  const kept = new Set(guardsOf(books, null).facts);
  const added = [...new Set(change.add)].filter((fact) => !kept.has(fact));
  const removed = [...new Set(change.remove)].filter((fact) => kept.has(fact));
  if (kept.size + added.length - removed.length > MOST_GUARD_FACTS) {
    throw new GovernorError(
      'LIMIT_REACHED',
      `Guards may have ${MOST_GUARD_FACTS} facts at most. Forget some first.`,
    );
  }
  if (added.length + removed.length > 0)
    books.record({ kind: 'GUARD_FACTS_CHANGED', data: { added, removed } });
}

export const guardAppliers = {
  GUARD_SET(rows, guard, { seq, at, agent_id }) {
    const guards = [...without(rows, agent_id, guard.name), { ...guard, seq, set_at: at }];
    amend(rows, agent_id, { changed_seq: seq, guards });
  },
  GUARD_REMOVED(rows, { name }, { seq, agent_id }) {
    amend(rows, agent_id, { changed_seq: seq, guards: without(rows, agent_id, name) });
  },
  GUARD_FACTS_CHANGED(rows, { added, removed }, { seq, agent_id }) {
    invariant(agent_id === null, "an agent changed the guards' facts");
    const gone = new Set(removed);
    const facts = [...guardsOf(rows, null).facts.filter((fact) => !gone.has(fact)), ...added];
    amend(rows, null, { changed_seq: seq, facts });
  },
} satisfies Partial<Appliers>;

function without(rows: RowWriter, agentId: string | null, name: string): Guard[] {
  return guardsOf(rows, agentId).guards.filter((guard) => guard.name !== name);
}

function amend(rows: RowWriter, agentId: string | null, fields: Partial<GuardSet>): void {
  rows.put('guards', ownerKey(agentId), { ...guardsOf(rows, agentId), ...fields });
}

// Guards are kept here, and judged elsewhere: a commit cannot wait for Prolog. So a commit is handed a ruling, and
// takes it only if nothing that it rests on has changed since.
import { GovernorError } from '../../../../shared/errors.ts';
import { type Appliers, type Books, type BooksView, invariant, type Sheet } from './books.ts';
import { ownerKey, scopes } from './keys.ts';
import type { Guard, GuardSet, Purchase } from '../records.ts';
import type { Refusal } from './refusal.ts';
import { totalsOf } from './totals.ts';

const MOST_GUARDS = { operator: 100, agent: 20 };
const MOST_GUARD_FACTS = 10_000;
const NO_GUARDS: GuardSet = { changed_seq: 0, guards: [], facts: [] };

/** A purchase that every cap allows. */
export type Proposal = Pick<
  Purchase,
  'id' | 'agent_id' | 'session_id' | 'network' | 'service_id' | 'pay_to' | 'amount'
>;

export interface Ruling {
  /** The journal's last entry when the guards were read. */
  seq: number;
  /** For guards that read past purchases: how many had been let in, in each scope of totals that they saw. */
  counted: [scope: string, admitted: number][];
  denial: Refusal | null;
  /** Why the operator must approve it, if so. */
  approval: string | null;
}

/** Enough while there are no guards. */
export const NO_RULING: Ruling = { seq: 0, counted: [], denial: null, approval: null };

/** The commit recorded nothing. Ask the guards, and try again. */
export class RulingNeeded extends Error {
  readonly proposal: Proposal;

  constructor(proposal: Proposal) {
    super('The guards have not ruled on this purchase.');
    this.proposal = proposal;
  }
}

/** With null, the operator's. */
export function guardsOf(rows: Pick<BooksView, 'get'>, agentId: string | null): GuardSet {
  return rows.get('guards', ownerKey(agentId)) ?? NO_GUARDS;
}

/** The purchases that an owner's guards see: the whole wallet's for the operator, and an agent's own for it. */
export function countSeenBy(books: BooksView, agentId: string | null, { network }: Proposal) {
  const scope = agentId === null ? scopes.wallet(network) : scopes.agent(network, agentId);
  return [scope, admittedIn(books, scope)] satisfies Ruling['counted'][number];
}

/** Grows whenever funds are held or authorised. */
function admittedIn(books: BooksView, scope: string): number {
  const { reservations, authorizations } = totalsOf(books, scope);
  return reservations + authorizations;
}

/** What the guards have against a purchase. Throws RulingNeeded if a guard changed, or a purchase got in ahead. */
export function denialBy(books: BooksView, proposal: Proposal, ruling: Ruling): Refusal | null {
  if (ruling.denial) return ruling.denial;
  const isStale =
    changedSince(guardsOf(books, null), ruling) ||
    changedSince(guardsOf(books, proposal.agent_id), ruling) ||
    ruling.counted.some(([scope, count]) => admittedIn(books, scope) !== count);
  if (isStale) throw new RulingNeeded(proposal);
  return null;
}

function changedSince({ guards, changed_seq }: GuardSet, ruling: Ruling): boolean {
  return guards.length > 0 && changed_seq > ruling.seq;
}

/** For the signer, whose books are the journal's own: a guard that an edited row hid from the commit. */
export function unheardGuard(books: BooksView, held: Purchase, ruling: Ruling): Refusal | null {
  const unheard = guardsOf(books, null).guards.find(
    ({ seq }) => seq > ruling.seq && seq < (held.order_seq ?? Infinity),
  );
  return unheard ? { code: 'RULE_DENIED', reason: `The guard "${unheard.name}" was not asked.` } : null;
}

export function setGuard(books: Books, agentId: string | null, guard: Omit<Guard, 'seq' | 'set_at'>): Guard {
  const most = MOST_GUARDS[agentId === null ? 'operator' : 'agent'];
  if (guardsOf(books, agentId).guards.filter(({ name }) => name !== guard.name).length >= most) {
    throw new GovernorError('LIMIT_REACHED', `There may be ${most} guards at most. Remove one first.`);
  }
  books.record({ kind: 'GUARD_SET', data: guard }, { agent_id: agentId, session_id: null });
  return { ...guard, seq: books.head().seq, set_at: books.now };
}

export function removeGuard(books: Books, agentId: string | null, name: string): void {
  if (!guardsOf(books, agentId).guards.some((guard) => guard.name === name)) {
    throw new GovernorError('UNKNOWN_GUARD', `There is no guard "${name}" here. list_guards gives them.`);
  }
  books.record({ kind: 'GUARD_REMOVED', data: { name } }, { agent_id: agentId, session_id: null });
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
  GUARD_SET(sheet, guard, { seq, at, agent_id }) {
    const guards = [...without(sheet, agent_id, guard.name), { ...guard, seq, set_at: at }];
    amend(sheet, agent_id, { changed_seq: seq, guards });
  },
  GUARD_REMOVED(sheet, { name }, { seq, agent_id }) {
    amend(sheet, agent_id, { changed_seq: seq, guards: without(sheet, agent_id, name) });
  },
  GUARD_FACTS_CHANGED(sheet, { added, removed }, { seq, agent_id }) {
    invariant(agent_id === null, "an agent changed the guards' facts");
    const gone = new Set(removed);
    const facts = [...guardsOf(sheet, null).facts.filter((fact) => !gone.has(fact)), ...added];
    amend(sheet, null, { changed_seq: seq, facts });
  },
} satisfies Partial<Appliers>;

function without(sheet: Sheet, agentId: string | null, name: string): Guard[] {
  return guardsOf(sheet, agentId).guards.filter((guard) => guard.name !== name);
}

function amend(sheet: Sheet, agentId: string | null, fields: Partial<GuardSet>): void {
  sheet.put('guards', ownerKey(agentId), { ...guardsOf(sheet, agentId), ...fields });
}

// The caps and guards that a purchase met. They may have changed since, so they are replayed from the journal.
import { smallest } from '../../../shared/amount.ts';
import { perCallCapOf, sessionCapOf } from './rules/accounts.ts';
import { grantInForce, overridesPolicy, rootOf } from './rules/agents.ts';
import { apply } from './rules/apply.ts';
import { existing } from './rules/books.ts';
import { Draft } from './rules/draft.ts';
import { guardsOf } from './rules/guards.ts';
import { policyOf } from './rules/policy.ts';
import { type ChangeKind, parseChange } from './changes.ts';
import { EMPTY_JOURNAL, type Entry } from './journal.ts';
import { keyOn } from './keys.ts';
import type { Ledger } from './ledger.ts';
import type { Purchase } from './records.ts';
import type { Match } from './store.ts';

const LIMIT_KINDS: ChangeKind[] = [
  'POLICY_SET',
  'GUARD_SET',
  'GUARD_REMOVED',
  'SERVICE_APPROVED',
  'SERVICE_REMOVED',
];
const AGENT_KINDS: ChangeKind[] = ['AGENT_ADDED', 'AGENT_CHANGED'];

/** `decidedSeq` is the entry that decided the purchase. */
export async function limitsMetBy(ledger: Ledger, purchase: Purchase, decidedSeq: number) {
  const { network, agent_id, session_id } = purchase;
  const before = (where: Match<Entry>['where']) =>
    ledger.lists.matching('journal', { where }, { after: 0, before: decidedSeq }, decidedSeq);
  const lineage = await ledger.lineage(agent_id);
  // One kind at a time, or SQLite passes over the index of kinds.
  const asked = [
    ...LIMIT_KINDS.map((kind) => ({ session_id: null, kind })),
    ...AGENT_KINDS.map((kind) => ({ session_id: null, kind, agent_id: lineage })),
    { session_id, kind: 'SESSION_CAP_SET' },
  ];
  const changes = (await Promise.all(asked.map(before))).flat();
  const { seq: sessionSeq } = await ledger.session(session_id);
  const created = await ledger.lists.entries({}, { after: sessionSeq - 1, limit: 1 });

  const then = new Draft({ now: purchase.created_at, head: () => EMPTY_JOURNAL, load: () => undefined }, []);
  const entries = [...changes, ...created].toSorted((one, other) => one.seq - other.seq);
  for (const entry of entries) {
    const change = parseChange(entry);
    if (change) apply(then, change, entry);
  }

  const [policy, session] = [policyOf(then, network), existing(then, 'sessions', session_id)];
  const agent = existing(then, 'agents', agent_id);
  const { budget, monthly_cap, daily_cap } = grantInForce(then, agent);
  return {
    ...policy,
    budget,
    monthly_cap,
    per_call_cap: perCallCapOf(then, session),
    session_cap: sessionCapOf(then, session),
    agent_daily_cap: overridesPolicy(rootOf(then, agent))
      ? daily_cap
      : smallest(policy.agent_daily_cap, daily_cap),
    approved_price: then.get('services', keyOn(network, purchase.service_id))?.max_amount ?? null,
    guards: [null, ...lineage].flatMap((owner) =>
      guardsOf(then, owner).guards.map(({ name, description }) => ({ name, description, agent_id: owner })),
    ),
  };
}

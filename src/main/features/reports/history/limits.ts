// The caps and guards that a purchase met. They may have changed since, so they are replayed from the journal.
import { smallest } from '../../../../shared/amount.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { apply } from '../../../core/ledger/rules/apply.ts';
import { existing } from '../../../core/ledger/rules/books.ts';
import { type ChangeKind, parseChange } from '../../../core/ledger/changes.ts';
import { Draft } from '../../../core/ledger/rules/draft.ts';
import { guardsOf } from '../../../core/ledger/rules/guards.ts';
import { EMPTY_JOURNAL, type Entry } from '../../../core/ledger/journal.ts';
import { serviceKey } from '../../../core/ledger/rules/keys.ts';
import { policyOf } from '../../../core/ledger/rules/policy.ts';
import type { Purchase } from '../../../core/ledger/records.ts';
import { sessionCapOf } from '../../../core/ledger/rules/session-budget.ts';
import { perCallCapOf } from '../../../core/ledger/rules/sessions.ts';
import type { Match } from '../../../core/ledger/store.ts';
import { firstSince, headOf } from './scan.ts';

const LIMIT_KINDS: ChangeKind[] = [
  'POLICY_SET',
  'AGENT_ADDED',
  'AGENT_CHANGED',
  'GUARD_SET',
  'GUARD_REMOVED',
  'SERVICE_APPROVED',
  'SERVICE_REMOVED',
];

export async function limitsMetBy(ledger: Ledger, purchase: Purchase) {
  const { network, agent_id, session_id } = purchase;
  const head = await headOf(ledger);
  // One that waited for approval is checked again, and is then either signed or released.
  const releasedAt =
    purchase.status === 'RELEASED' && purchase.authorized_at === null ? purchase.ended_at : null;
  const decidedSeq =
    releasedAt === null
      ? (purchase.order_seq ?? purchase.seq)
      : await firstSince(ledger, releasedAt + 1, head);
  const before = (where: Match<Entry>['where']) =>
    ledger.lists.matching('journal', { where }, { after: 0, before: decidedSeq }, decidedSeq);
  // One kind at a time, or SQLite passes over the index of kinds.
  const asked = [
    ...LIMIT_KINDS.map((kind) => ({ session_id: null, kind })),
    { session_id, kind: 'SESSION_CAP_SET' },
  ];
  const changes = (await Promise.all(asked.map(before))).flat();
  const { seq: sessionSeq } = await ledger.read((books) => existing(books, 'sessions', session_id));
  const created = await ledger.lists.entries({}, { after: sessionSeq - 1, limit: 1 });

  const then = new Draft({ now: purchase.created_at, head: () => EMPTY_JOURNAL, load: () => undefined });
  const entries = [...changes, ...created].toSorted((one, other) => one.seq - other.seq);
  for (const entry of entries) {
    const change = parseChange(entry);
    if (change) apply(then, change, entry);
  }

  const [policy, session] = [policyOf(then, network), existing(then, 'sessions', session_id)];
  return {
    ...policy,
    per_call_cap: perCallCapOf(then, session),
    session_cap: sessionCapOf(then, session),
    agent_daily_cap: smallest(policy.agent_daily_cap, existing(then, 'agents', agent_id).daily_cap),
    approved_price: then.get('services', serviceKey(network, purchase.service_id))?.max_amount ?? null,
    guards: [null, agent_id].flatMap((owner) =>
      guardsOf(then, owner).guards.map(({ name, description }) => ({ name, description, agent_id: owner })),
    ),
  };
}

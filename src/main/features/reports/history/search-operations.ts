import { z } from 'zod';
import {
  boundedInteger,
  boundedText,
  identifier,
  instant,
  MAX_PAGE,
  pageFields,
  timeText,
} from '../../../../shared/fields.ts';
import { chainName, networkName } from '../../../../shared/networks.ts';
import { ok } from '../../../../shared/reply.ts';
import { eventView, viewEvent } from '../../../core/ledger/event-view.ts';
import type { Entry } from '../../../core/ledger/journal.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { Purchase } from '../../../core/ledger/records.ts';
import type { Match, Searchable, Span } from '../../../core/ledger/store.ts';
import { asShown } from '../../../payments/families.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { attemptView, viewAttempt } from '../../spending/purchase-views.ts';
import { sessionView, viewSession } from '../../spending/session-views.ts';
import { firstSince, headOf, scan, timeOf } from './scan.ts';

const operation = operationNeeding<{ ledger: Ledger }>();

const seq = boundedInteger(0, Number.MAX_SAFE_INTEGER);
const code = boundedText(64).toUpperCase();

const search = z.strictObject({
  text: boundedText(200).optional().describe('Words that must all be there, in either letter case'),
  agent_id: identifier.optional(),
  since: instant.optional().describe('From this time on'),
  until: instant.optional().describe('Before this time'),
  ...pageFields,
  after: seq.optional().describe('Only what is newer than the `head` of an earlier reply'),
  only: z.array(seq).max(MAX_PAGE).optional().describe('The `seq` of rows to read again'),
  budget_ms: boundedInteger(0, 60_000).default(10_000).describe('How long to look before giving a `next`'),
});
type Search = z.output<typeof search>;

const found = <Row extends z.ZodObject>(row: Row) =>
  z.object({
    rows: z.array(row),
    next: z.int().nullable().describe('Null once all has been searched'),
    searched_back_to: z.iso.datetime().nullable().describe('How far it got, if there is a `next`'),
    head: z.int().describe("The journal's last entry"),
  });

const wordsOf = (text = '') => [...new Set(text.split(/\s+/).filter(Boolean))];

const spanOf = (oldest?: { seq: number }, newest?: { seq: number }): Span =>
  oldest && newest ? { after: oldest.seq - 1, before: newest.seq + 1 } : { after: 0, before: 0 };

/** Where an index says that every match must be, which spares a search the rest of the journal. */
async function spansOf({ lists }: Ledger, where: Record<string, unknown>): Promise<Span[]> {
  const { session_id, status } = where;
  const spans = [];
  if (typeof session_id === 'string') {
    const [oldest] = await lists.entries({ session_id }, { after: 0, limit: 1 });
    const [newest] = await lists.entries({ session_id }, { before: undefined, limit: 1 });
    spans.push(spanOf(oldest, newest));
  }
  if (status === 'AUTHORIZING' || status === 'RESERVED') {
    const holds = await lists.holds();
    spans.push(spanOf(holds[0], holds.at(-1)));
  }
  return spans;
}

async function find<Name extends keyof Searchable>(
  ledger: Ledger,
  list: Name,
  match: Match<Searchable[Name]>,
  { since, until, limit, only, budget_ms, ...range }: Search,
  keep: (row: Searchable[Name]) => boolean = () => true,
) {
  const head = await headOf(ledger);
  const first = since === undefined ? 1 : await firstSince(ledger, since, head);
  const end = until === undefined ? head + 1 : await firstSince(ledger, until, head);
  const spans = [
    { after: first - 1, before: end },
    { after: range.after ?? 0, before: range.before ?? end },
    ...(await spansOf(ledger, match.where)),
  ];
  const span = {
    after: Math.max(...spans.map(({ after }) => after)),
    before: Math.min(...spans.map(({ before }) => before)),
  };
  if (only) {
    const rows = await ledger.lists.matching(list, { where: { ...match.where, seq: only } }, span, MAX_PAGE);
    return { rows, next: null, searched_back_to: null, head };
  }
  const { rows, next } = await scan(
    span,
    { limit, budgetMs: budget_ms },
    (step, wanted) => ledger.lists.matching(list, match, step, wanted),
    keep,
  );
  const reached = next === null ? undefined : await timeOf(ledger, next);
  return { rows, next, searched_back_to: reached === undefined ? null : timeText(reached), head };
}

const outcome = z.enum(['paid', 'undelivered', 'held', 'waiting', 'refused']);

const OUTCOMES: Record<z.output<typeof outcome>, Match<Purchase>['where']> = {
  paid: { status: 'SETTLED' },
  undelivered: { status: 'SETTLED', code: 'SETTLED', goods_seq: null },
  held: { status: 'AUTHORIZING' },
  waiting: { status: 'RESERVED' },
  refused: { status: ['DENIED', 'RELEASED'] },
};

/** An entry is stored with more than is shown of it, and a search must give no sign of the rest. */
function showsAll(words: string[], entry: Entry): boolean {
  const { kind, agent_id, session_id, data } = viewEvent(entry);
  const shown = `${kind} ${agent_id} ${session_id} ${JSON.stringify(data)}`.toLowerCase();
  return words.every((word) => shown.includes(word.toLowerCase()));
}

export const searchOperations = [
  operation({
    name: 'search_purchases',
    description:
      'Searches every purchase attempt, newest first. Text is looked for in its ids, names, payee, receipt, reason and the start of its input.',
    roles: ['operator'],
    effect: 'read',
    command: 'search purchases [text]',
    input: search.extend({
      network: networkName.optional(),
      chain: chainName.optional(),
      session_id: identifier.optional(),
      pay_to: boundedText(64).optional().describe("The vendor's address"),
      outcome: outcome.optional().describe('"refused" is all that ended with nothing paid'),
    }),
    output: found(attemptView.extend({ seq: z.int() })),
    async run({ network, chain, session_id, outcome, ...asked }, { ledger }) {
      const pay_to = asked.pay_to && asShown(asked.pay_to);
      const match: Match<Purchase> = {
        where: {
          agent_id: asked.agent_id,
          network,
          chain,
          session_id,
          pay_to,
          ...(outcome && OUTCOMES[outcome]),
        },
        text: {
          words: wordsOf(asked.text),
          columns: [
            'input_preview',
            'service_id',
            'agent_id',
            'session_id',
            'id',
            'pay_to',
            'receipt',
            'code',
            'reason',
          ],
        },
      };
      const page = await find(ledger, 'purchases', match, asked);
      return ok({ ...page, rows: page.rows.map((row) => ({ seq: row.seq, ...viewAttempt(row) })) });
    },
  }),

  operation({
    name: 'search_sessions',
    description:
      'Searches every session, newest first. Text is looked for in its name, agent, task and answer.',
    roles: ['operator'],
    effect: 'read',
    command: 'search sessions [text]',
    input: search.extend({
      network: networkName.optional(),
      status: code.optional().describe('OPEN, or how it ended'),
    }),
    output: found(sessionView.extend({ seq: z.int() })),
    async run({ network, status, ...asked }, { ledger }) {
      const where = { agent_id: asked.agent_id, network, status };
      const text = { words: wordsOf(asked.text), columns: ['id', 'agent_id', 'task', 'answer'] as const };
      const page = await find(ledger, 'sessions', { where, text }, asked);
      const states = await ledger.sessionStates(page.rows.map(({ id }) => id));
      return ok({
        ...page,
        rows: states.map((state) => ({ seq: state.session.seq, ...viewSession(state) })),
      });
    },
  }),

  operation({
    name: 'search_events',
    description: 'Searches the whole journal, newest first. Text is looked for in all that an entry shows.',
    roles: ['operator'],
    effect: 'read',
    command: 'search journal [text]',
    input: search.extend({
      session_id: identifier.optional(),
      kinds: z.array(code).max(100).optional().describe('Such as SETTLED or POLICY_SET'),
    }),
    output: found(eventView),
    async run({ session_id, kinds, ...asked }, { ledger }) {
      // An entry's data is JSON, in which a quote or a backslash is escaped.
      const words = wordsOf(asked.text).map((word) => JSON.stringify(word).slice(1, -1));
      const match: Match<Entry> = {
        where: { agent_id: asked.agent_id, session_id, kind: kinds },
        text: { words, columns: ['kind', 'agent_id', 'session_id', 'data'] },
      };
      const page = await find(ledger, 'journal', match, asked, (entry) => showsAll(words, entry));
      return ok({ ...page, rows: page.rows.map(viewEvent) });
    },
  }),
];

// Reports as streams of text, so that their memory does not grow with the ledger.
import { formatUsdc } from '../../../shared/amount.ts';
import { timeText } from '../../../shared/fields.ts';
import { explorerUrl, type Network } from '../../../shared/networks.ts';
import { viewEvent } from '../../core/ledger/event-view.ts';
import type { LedgerSnapshot } from '../../core/ledger/ledger.ts';
import type { Purchase } from '../../core/ledger/records.ts';
import { type Lists, pagesOf, type Range, type Snapshot } from '../../core/ledger/store.ts';
import { csvText } from '../../platform/operations/csv-text.ts';
import { jsonArray } from '../../platform/operations/json-text.ts';
import type { ReportProgress } from '../../platform/operations/long-jobs.ts';
import { viewRunway } from '../runway/views.ts';
import { viewAttempt } from '../spending/purchase-views.ts';
import { viewSession } from '../spending/session-views.ts';

/** Gives a `pagesOf` that reports how far it is through the journal's entries: those of one session, or all. */
async function pagerFor(lists: Lists, session_id: string | undefined, reportProgress: ReportProgress) {
  const [newest] = await lists.entries({ session_id }, { before: undefined, limit: 1 });
  const last = newest?.seq ?? 0;
  return async function* <Row extends { seq: number }>(step: string, list: (range: Range) => Promise<Row[]>) {
    let first: number | undefined;
    for await (const page of pagesOf(list)) {
      yield page;
      first ??= page[0]?.seq ?? 0;
      await reportProgress(step, (page.at(-1)?.seq ?? last) - first, last - first);
    }
  };
}

export async function* sessionJson(
  { sessionState, lists }: LedgerSnapshot,
  session_id: string,
  reportProgress: ReportProgress,
): AsyncGenerator<string> {
  const pages = await pagerFor(lists, session_id, reportProgress);
  const attempts = (range: Range) => lists.purchases({ session_id }, range);
  const events = (range: Range) => lists.entries({ session_id }, range);
  const state = await sessionState(session_id);
  const { forecast, task_list } = await viewRunway(lists, state);
  const session = { ...viewSession(state), runway: forecast, task_plan: task_list };

  yield `${JSON.stringify(session).slice(0, -1)},\n"attempts":`;
  yield* jsonArray(pages("Exporting the session's attempts", attempts), viewAttempt);
  yield ',\n"events":';
  yield* jsonArray(pages("Exporting the session's events", events), viewEvent);
  yield '}\n';
}

const EXPENSE_COLUMNS: Record<string, (purchase: Purchase) => string | null> = {
  session_id: ({ session_id }) => session_id,
  attempt_id: ({ id }) => id,
  service: ({ service_id }) => service_id,
  amount_atomic_usdc: ({ amount }) => amount.toString(),
  receipt: ({ receipt }) => receipt,
  network: ({ network }) => network,
  time: ({ ended_at }) => timeText(ended_at ?? 0),
  agent: ({ agent_id }) => agent_id,
  payee: ({ pay_to }) => pay_to,
  amount_usdc: ({ amount }) => formatUsdc(amount),
  delivered: ({ goods_seq, code }) =>
    goods_seq !== null || code === 'MODEL_SETTLED' || code === 'MODEL_OVER_HOLD' ? 'yes' : 'no',
  explorer_url: ({ network, chain, receipt }) => receipt && explorerUrl(network, 'tx', receipt, chain),
  chain: ({ chain }) => chain,
  refunded_usdc: ({ refund }) => formatUsdc(refund?.amount ?? 0n),
  refund_receipt: ({ refund }) => refund?.receipt ?? null,
};

export interface ExpenseFilter {
  session_id?: string;
  network?: Network;
  since?: number;
  until?: number;
}

/** Settled purchases only. A cell that a spreadsheet would run as a formula is written as text. */
export async function* expensesCsv(
  { lists }: Snapshot,
  filter: ExpenseFilter,
  reportProgress: ReportProgress,
): AsyncGenerator<string> {
  const { since = 0, until = Infinity, ...scope } = filter;
  const cells = Object.values(EXPENSE_COLUMNS);

  yield csvText([Object.keys(EXPENSE_COLUMNS)]);
  const settled = (range: Range) => lists.purchases({ ...scope, status: 'SETTLED' }, range);
  const pages = await pagerFor(lists, scope.session_id, reportProgress);
  for await (const page of pages('Exporting expenses', settled)) {
    const inPeriod = page.filter(
      ({ ended_at }) => ended_at !== null && ended_at >= since && ended_at < until,
    );
    yield csvText(inPeriod.map((purchase) => cells.map((cell) => cell(purchase))));
  }
}

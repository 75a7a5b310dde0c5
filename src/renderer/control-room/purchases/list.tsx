import { useOperation, type Input } from '../../client/operations.ts';
import type { RowOf } from '../../client/search.ts';
import { Usdc } from '../../ui/figures.tsx';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import type { SizedColumn } from '../../ui/virtual-table.tsx';
import { ChosenFilter, FilterBar, NetworkFilter, useFilters } from '../history/filters.tsx';
import { Results } from '../history/results.tsx';
import { timeColumn } from '../history/time-column.tsx';
import { OutcomeBadge, reasonFor } from './outcome.tsx';
import { purchaseName, sellerName } from './names.ts';

type Outcome = NonNullable<Input<'search_purchases'>['outcome']>;

const OUTCOMES: Record<Outcome, string> = {
  paid: 'Paid',
  undelivered: 'Not delivered',
  held: 'Held',
  waiting: 'Waiting',
  refused: 'Refused or not paid',
};

const COLUMNS: SizedColumn<RowOf<'search_purchases'>>[] = [
  {
    title: 'Purchase',
    cell: (attempt) => (
      <>
        <div>
          <a href={`#purchases/${attempt.attempt_id}`}>{purchaseName(attempt)}</a> by {attempt.agent_id}
        </div>
        <div className="muted">{attempt.reason === null ? attempt.input_preview : reasonFor(attempt)}</div>
      </>
    ),
  },
  { title: 'Outcome', width: 14, cell: (attempt) => <OutcomeBadge attempt={attempt} /> },
  {
    title: 'USDC',
    kind: 'number',
    width: 8,
    cell: ({ amount }) => (amount === '0' ? '–' : <Usdc bare atomic={amount} />),
  },
  timeColumn('Asked'),
];

export function PurchaseList() {
  const filters = useFilters();
  const { vendor, outcome } = filters.query;
  const payees = useOperation('list_payees', {}, { throttleMs: 2000 }).data?.payees ?? [];
  const vendors = Object.fromEntries(
    payees.map(({ pay_to, services }) => [pay_to, sellerName(pay_to, services)]),
  );
  return (
    <Page title="Purchases" summary="All that agents have asked to buy, paid or not. Open one for its story.">
      <FilterBar filters={filters} finds="Input, service, session, receipt">
        <ChosenFilter filters={filters} name="vendor" label="Seller" options={vendors} />
        <ChosenFilter filters={filters} name="outcome" label="Outcome" options={OUTCOMES} />
        <NetworkFilter filters={filters} />
      </FilterBar>
      <Results
        label="Purchases"
        name="search_purchases"
        input={{
          ...filters.common,
          network: filters.network,
          pay_to: vendor,
          outcome: outcome as Outcome | undefined,
        }}
        filters={filters}
        columns={COLUMNS}
        lines={2}
        empty={
          <Empty title="No purchases yet">
            Make the first from the <a href="#overview">overview</a>. It takes one click, with play money.
          </Empty>
        }
      />
    </Page>
  );
}

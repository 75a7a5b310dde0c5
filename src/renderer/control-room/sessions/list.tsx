import type { RowOf } from '../../client/search.ts';
import { Meter, Usdc } from '../../ui/figures.tsx';
import { Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import type { SizedColumn } from '../../ui/virtual-table.tsx';
import { sentenceCase } from '../../ui/words.ts';
import { ChosenFilter, FilterBar, NetworkFilter, useFilters } from '../history/filters.tsx';
import { Results } from '../history/results.tsx';
import { timeColumn } from '../history/time-column.tsx';
import { ENDINGS } from '../runs/endings.ts';
import { SessionStatus } from '../runs/session-status.tsx';

const STATUSES = Object.fromEntries(
  ['OPEN', ...Object.keys(ENDINGS)].map((code) => [code, sentenceCase(code)]),
);

const COLUMNS: SizedColumn<RowOf<'search_sessions'>>[] = [
  {
    title: 'Session',
    cell: ({ session_id, agent_id, task }) => (
      <>
        <div>
          <a href={`#sessions/${session_id}`}>{session_id}</a> by {agent_id}
        </div>
        <div className="muted">{task}</div>
      </>
    ),
  },
  { title: 'Status', width: 14, cell: (session) => <SessionStatus session={session} /> },
  {
    title: 'Spent of its cap',
    width: 15,
    optional: true,
    cell: ({ budget }) => (
      <>
        <Usdc bare atomic={budget.settled} /> of <Usdc bare atomic={budget.session_cap} />
        <Meter cap={budget.session_cap} settled={budget.settled} held={budget.held} />
      </>
    ),
  },
  timeColumn('Started'),
];

export function SessionList() {
  const filters = useFilters();
  return (
    <Page title="Sessions" summary="A session is one task of one agent, with a cap of its own in USDC.">
      <FilterBar filters={filters} finds="Name, task or answer">
        <ChosenFilter filters={filters} name="status" label="Status" options={STATUSES} />
        <NetworkFilter filters={filters} />
      </FilterBar>
      <Results
        label="Sessions"
        name="search_sessions"
        input={{ ...filters.common, network: filters.network, status: filters.query.status }}
        filters={filters}
        columns={COLUMNS}
        lines={2}
        empty={
          <Empty title="No sessions yet">
            Run a demo from the <a href="#overview">overview</a>, or <a href="#agents">add an agent</a> of
            your own.
          </Empty>
        }
      />
    </Page>
  );
}

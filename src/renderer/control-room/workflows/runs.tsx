import { type Output, useOperation } from '../../client/operations.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { usePage } from '../../ui/pager.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { sentenceCase } from '../../ui/words.ts';

const PAGE = 20;
const MOST_OPEN_SHOWN = 3;

type Run = Output<'workflow_list'>['runs'][number];

const TONES: Record<string, Tone> = { completed: 'good', failed: 'bad', stopped: 'neutral' };

export function RunStatus({ run: { status, steps } }: { run: Run }) {
  if (status === 'running') return <span className="badge good working">Running</span>;
  if (status === 'completed' && steps.some(({ failed }) => failed > 0))
    return <Badge tone="warning">Completed with failures</Badge>;
  return <Badge tone={TONES[status] ?? 'warning'}>{sentenceCase(status)}</Badge>;
}

const COLUMNS: Column<Run>[] = [
  {
    title: 'Workflow',
    kind: 'wide',
    cell: ({ run_id, name }) => <a href={`#workflows/${run_id}`}>{name}</a>,
  },
  { title: 'Status', cell: (run) => <RunStatus run={run} /> },
  { title: 'Agent', cell: ({ agent_id }) => <span className="clipped">{agent_id}</span> },
  { title: 'Network', cell: ({ network }) => <NetworkName network={network} /> },
  { title: 'Started', cell: ({ created_at }) => <Time at={created_at} /> },
  { title: 'USDC', kind: 'number', cell: ({ budget }) => <Usdc bare atomic={budget.settled} /> },
];

/** The list is far down the page, and a run that is spending should be seen at once. */
export function OpenRuns() {
  const runs = useOperation('workflow_list', { limit: PAGE }).data?.runs ?? [];
  return runs
    .filter(({ ended_at }) => ended_at === null)
    .slice(0, MOST_OPEN_SHOWN)
    .map((run) => (
      <span key={run.run_id} className="row">
        <a className="clipped" href={`#workflows/${run.run_id}`}>
          {run.name}
        </a>
        <RunStatus run={run} />
      </span>
    ));
}

export function Runs() {
  const { query, pager } = usePage('workflow_list', { limit: PAGE });
  const empty = (
    <Empty title="No runs yet">Runs from here, the command line, agents and schedules all appear here.</Empty>
  );
  return (
    <Card flush title="Runs" actions={pager}>
      <Loaded query={query}>
        {({ runs }) => (
          <Table label="Runs" columns={COLUMNS} rows={runs} keyOf={({ run_id }) => run_id} empty={empty} />
        )}
      </Loaded>
    </Card>
  );
}

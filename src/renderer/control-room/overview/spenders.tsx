import type { Network } from '../../../shared/networks.ts';
import { writeRoute } from '../../../shared/routes.ts';
import type { Output } from '../../client/operations.ts';
import { Meter, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { SessionStatus } from '../runs/session-status.tsx';

type Overview = Output<'get_overview'>;
type Spender = Overview['agents'][number];

const MOST_SHOWN = 6;

const columnsOn = (network: Network): Column<Spender>[] => [
  {
    title: 'Agent',
    kind: 'wide',
    cell: ({ agent_id }) => (
      <a className="one-line" href={`#${writeRoute('purchases', { agent: agent_id, network })}`}>
        {agent_id}
      </a>
    ),
  },
  { title: 'Spent', kind: 'number', cell: (agent) => <Usdc bare atomic={agent.settled_today} /> },
  { title: 'Left', kind: 'number', cell: (agent) => <Usdc bare atomic={agent.spendable} /> },
];

const byPaidToday = (one: Spender, other: Spender) =>
  Number(BigInt(other.settled_today) - BigInt(one.settled_today));

export function Spenders({ agents, network }: Pick<Overview, 'agents' | 'network'>) {
  return (
    <Card title="Who is spending" actions={<span className="muted">USDC, 24 hours</span>} flush>
      <Table
        label="Biggest spenders"
        columns={columnsOn(network)}
        rows={agents.toSorted(byPaidToday).slice(0, MOST_SHOWN)}
        keyOf={(agent) => agent.agent_id}
        empty={
          <Empty title="Nobody, on this network">
            <a href="#agents">Add an agent</a> to give it a budget.
          </Empty>
        }
      />
    </Card>
  );
}

export function LatestSession({ session }: { session: NonNullable<Overview['latest_session']> }) {
  const { session_id, budget, answer, task } = session;
  return (
    <Card title="Latest session" actions={<SessionStatus session={session} />}>
      <a className="one-line" href={`#sessions/${session_id}`}>
        {session_id}
      </a>
      <Meter cap={budget.session_cap} settled={budget.settled} held={budget.held} />
      <strong>
        <Usdc bare atomic={budget.settled} /> spent of its <Usdc atomic={budget.session_cap} /> cap
      </strong>
      <p className="few-lines muted">{answer ?? task}</p>
    </Card>
  );
}

import { useState } from 'react';
import { Badge } from '../../ui/badge.tsx';
import { Choice } from '../../ui/choice.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { AddAgent } from './add-agent.tsx';
import { ApiGuide } from './api-guide.tsx';
import { AgentControls } from './edit-agent.tsx';
import type { Agent } from './grant-fields.tsx';
import { Caps, Terms } from './terms.tsx';

const PAGE_SIZE = 25;

function AgentStatus({ agent, nowMs }: { agent: Agent; nowMs: number }) {
  const { revoked_at, suspended_at, expires_at } = agent;
  if (revoked_at !== null) return <Badge tone="bad">Revoked</Badge>;
  if (suspended_at !== null) return <Badge tone="warning">Suspended</Badge>;
  if (expires_at !== null && Date.parse(expires_at) <= nowMs) return <Badge>Expired</Badge>;
  return <Badge tone="good">Active</Badge>;
}

const columnsAt = (nowMs: number): Column<Agent>[] => [
  {
    title: 'Agent',
    kind: 'wide',
    cell: (agent) => (
      <>
        <strong>{agent.name}</strong>
        <Terms agent={agent} />
      </>
    ),
  },
  { title: 'Caps', cell: (agent) => <Caps agent={agent} /> },
  { title: 'Status', cell: (agent) => <AgentStatus agent={agent} nowMs={nowMs} /> },
  { title: 'Change', cell: (agent) => <AgentControls agent={agent} /> },
];

const KINDS = {
  external: { name: 'Yours', none: 'Add one to get its token. It starts with play money only.' },
  built_in: {
    name: 'Built in',
    none: 'Paying by hand and Gemini are each capped as an agent, listed here once used.',
  },
};

export function AgentsPage() {
  const [kind, setKind] = useState<keyof typeof KINDS>('external');
  const empty = <Empty title="No agents here">{KINDS[kind].none}</Empty>;
  const addButton = (
    <DialogButton look="primary" dialog={(close) => <AddAgent onClose={close} />}>
      Add an agent
    </DialogButton>
  );
  const choice = (
    <Choice
      label="Kind of agent"
      options={['external', 'built_in']}
      nameOf={(one) => KINDS[one].name}
      value={kind}
      onChange={setKind}
    />
  );
  return (
    <Page
      title="Agents"
      summary="An agent gets a token, never a key. It can only ask, and Governor decides."
      actions={addButton}
    >
      <Card title="Who may spend" actions={choice} flush>
        <Paged operation="list_agents" input={{ kind, limit: PAGE_SIZE }}>
          {({ agents }, { dataUpdatedAt }) => (
            <Table
              label="Agents"
              columns={columnsAt(dataUpdatedAt)}
              rows={agents}
              keyOf={({ name }) => name}
              empty={empty}
            />
          )}
        </Paged>
      </Card>
      <ApiGuide />
    </Page>
  );
}

import { useState, type ReactNode } from 'react';
import { useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Choice } from '../../ui/choice.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { Pager, usePaging } from '../../ui/pager.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Table, type Column } from '../../ui/table.tsx';
import { AddAgent } from './add-agent.tsx';
import { ApiGuide } from './api-guide.tsx';
import { AgentControls } from './edit-agent.tsx';
import type { Agent } from './grant-fields.tsx';
import { Caps, Terms } from './terms.tsx';

const PAGE_SIZE = 25;

function AgentStatus({
  agent: { revoked_at, suspended_at, expires_at },
  nowMs,
}: {
  agent: Agent;
  nowMs: number;
}) {
  if (revoked_at !== null) return <Badge tone="bad">Revoked</Badge>;
  if (suspended_at !== null) return <Badge tone="warning">Suspended</Badge>;
  if (expires_at !== null && new Date(expires_at).getTime() <= nowMs) return <Badge>Expired</Badge>;
  return <Badge tone="good">Active</Badge>;
}

function columnsAt(nowMs: number): Column<Agent>[] {
  return [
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
}

function AgentList({ kind, empty }: { kind: Agent['kind']; empty: ReactNode }) {
  const paging = usePaging();
  const query = useOperation(
    'list_agents',
    { kind, before: paging.before, limit: PAGE_SIZE },
    { keepPrevious: true },
  );
  return (
    <Loaded query={query}>
      {({ agents, next }) => (
        <>
          <Table
            label="Agents"
            columns={columnsAt(query.dataUpdatedAt)}
            rows={agents}
            keyOf={(agent) => agent.name}
            empty={empty}
          />
          <Pager paging={paging} next={next} />
        </>
      )}
    </Loaded>
  );
}

const KINDS = {
  external: { name: 'Yours', none: 'Add one to get its token. It starts with play money only.' },
  built_in: {
    name: 'Built in',
    none: 'Paying by hand and Gemini are each capped as an agent, listed here once used.',
  },
};

export function AgentsPage() {
  const [kind, setKind] = useState<keyof typeof KINDS>('external');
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
        <AgentList key={kind} kind={kind} empty={<Empty title="No agents here">{KINDS[kind].none}</Empty>} />
      </Card>
      <ApiGuide />
    </Page>
  );
}

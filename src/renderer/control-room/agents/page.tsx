import { type ReactNode, useState } from 'react';
import { count } from '../../../shared/words.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Choice } from '../../ui/choice.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { ModelGuide } from '../models/client-settings.tsx';
import { AddAgent } from './add-agent.tsx';
import { ApiGuide } from './api-guide.tsx';
import { AgentControls } from './edit-agent.tsx';
import type { Agent } from './grant-fields.tsx';
import { Caps, Left, Terms } from './terms.tsx';
import { hasEnded, type TreeRow, useTrees } from './tree.ts';

const PAGE_SIZE = 25;

function AgentStatus({ agent, nowMs }: { agent: Agent; nowMs: number }) {
  const { revoked_at, suspended_at } = agent;
  if (revoked_at !== null) return <Badge tone="bad">Revoked</Badge>;
  if (suspended_at !== null) return <Badge tone="warning">Suspended</Badge>;
  if (hasEnded(agent, nowMs)) return <Badge>Expired</Badge>;
  return <Badge tone="good">Active</Badge>;
}

const DESCENDANTS_SHOWN = 8;

function AgentTable({ roots, nowMs, empty }: { roots: Agent[]; nowMs: number; empty: ReactNode }) {
  const [whole, setWhole] = useState<string[]>([]);
  const rows = useTrees(roots, nowMs).flatMap((tree) =>
    whole.includes(tree[0]?.name ?? '') ? tree : tree.slice(0, 1 + DESCENDANTS_SHOWN),
  );

  function nameOf(agent: TreeRow) {
    const { name, depth, parent, descendants } = agent;
    if (depth > 0) {
      return (
        <div className="descendant" style={{ marginInlineStart: `${depth - 1}rem` }}>
          <strong>{name}</strong> <AgentStatus agent={agent} nowMs={nowMs} />{' '}
          <span className="visually-hidden">, a sub-agent of {parent}</span>
        </div>
      );
    }
    const isWhole = whole.includes(name);
    return (
      <>
        <strong>{name}</strong> <AgentStatus agent={agent} nowMs={nowMs} />
        <Terms agent={agent} />
        {descendants > DESCENDANTS_SHOWN && (
          <Button
            look="link"
            aria-expanded={isWhole}
            onClick={() => setWhole(isWhole ? whole.filter((one) => one !== name) : [...whole, name])}
          >
            {isWhole ? 'Show fewer' : `Show all ${count(descendants, 'sub-agent')}`}
          </Button>
        )}
      </>
    );
  }

  const columns: Column<TreeRow>[] = [
    { title: 'Agent', kind: 'wide', cell: nameOf },
    { title: 'Money', cell: (agent) => <Left agent={agent} hasEnded={hasEnded(agent, nowMs)} /> },
    { title: 'Caps', cell: (agent) => <Caps agent={agent} /> },
    { title: 'Change', kind: 'number', cell: (agent) => <AgentControls agent={agent} /> },
  ];
  return <Table label="Agents" columns={columns} rows={rows} keyOf={({ name }) => name} empty={empty} />;
}

const KINDS = { external: 'Yours', built_in: 'Built in' };
const IF_NONE = {
  external: 'Add one to get its token. It starts with play money only.',
  built_in: 'Paying by hand and Gemini are each capped as an agent, listed here once used.',
};

export function AgentsPage() {
  const [kind, setKind] = useState<keyof typeof KINDS>('external');
  const empty = <Empty title="No agents here">{IF_NONE[kind]}</Empty>;
  const addButton = (
    <DialogButton look="primary" dialog={<AddAgent />}>
      Add an agent
    </DialogButton>
  );
  const choice = <Choice label="Kind of agent" options={KINDS} value={kind} onChange={setKind} />;
  return (
    <Page
      title="Agents"
      summary="An agent gets a token, never a key. It can only ask, and Governor decides."
      actions={addButton}
    >
      <Card title="Who may spend" actions={choice} flush>
        <Paged operation="list_agents" input={{ kind, root: null, limit: PAGE_SIZE }}>
          {({ agents }, { dataUpdatedAt }) => (
            <AgentTable roots={agents} nowMs={dataUpdatedAt} empty={empty} />
          )}
        </Paged>
      </Card>
      <ApiGuide />
      <ModelGuide />
    </Page>
  );
}

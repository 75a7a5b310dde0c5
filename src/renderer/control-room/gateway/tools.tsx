import { useState } from 'react';
import { count } from '../../../shared/words.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { RemoveButton } from '../../ui/operation-button.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { ApproveTool, type Tool } from './approve-tool.tsx';

const FIRST_SHOWN = 6;

function ApproveButton({ tool }: { tool: Tool }) {
  return (
    <DialogButton about={`for ${tool.name}`} small dialog={<ApproveTool tool={tool} />}>
      Approve payment
    </DialogButton>
  );
}

function Price({ tool }: { tool: Tool }) {
  const [asked] = tool.asks;
  if (tool.approvals.length > 0) {
    return tool.approvals.map(({ network, max_amount }) => (
      <div key={network}>
        Up to <Usdc atomic={max_amount} /> on <NetworkName network={network} />
      </div>
    ));
  }
  if (!asked) return <span className="muted">None asked</span>;
  return (
    <>
      <Badge tone="warning">
        Asks <Usdc atomic={asked.amount} />
      </Badge>{' '}
      <ApproveButton tool={tool} />
    </>
  );
}

function Details({ tool }: { tool: Tool }) {
  const approvals = tool.approvals.map(({ network, pay_to }) => (
    <div key={network} className="row">
      <span>
        {pay_to} on <NetworkName network={network} />
      </span>
      {network !== 'sandbox' && (
        <RemoveButton
          operation="remove_service"
          input={{ network, service_id: tool.name }}
          verb="Withdraw"
          noun="approval"
          name={tool.name}
        >
          <p>Nothing more is signed for this tool on that network.</p>
        </RemoveButton>
      )}
    </div>
  ));
  return (
    <Facts
      facts={{
        'Its own name': tool.original_name,
        'Its own words': tool.description ? <span className="verbatim">{tool.description}</span> : null,
        Effect: tool.read_only ? 'It says that it only reads.' : 'It may change things.',
        Pays: approvals.length > 0 ? approvals : null,
        Payment: <ApproveButton tool={tool} />,
      }}
    />
  );
}

const COLUMNS: Column<Tool>[] = [
  { title: 'Tool', cell: ({ name }) => name },
  { title: 'Does', kind: 'wide', cell: ({ description }) => <span className="one-line">{description}</span> },
  { title: 'Price', cell: (tool) => <Price tool={tool} /> },
];

export function Tools({ tools }: { tools: Tool[] }) {
  const [showsAll, setShowsAll] = useState(false);
  // A tool with a price may need the operator's approval, so it is never hidden.
  const shown = tools.filter(
    ({ asks, approvals }, index) => showsAll || index < FIRST_SHOWN || asks.length + approvals.length > 0,
  );
  return (
    <>
      <Table
        label="Tools"
        columns={COLUMNS}
        rows={shown}
        keyOf={({ name }) => name}
        details={(tool) => <Details tool={tool} />}
        empty={<p className="muted">It has listed no tools.</p>}
      />
      {shown.length < tools.length && (
        <div className="row">
          <Button small onClick={() => setShowsAll(true)}>
            Show all {count(tools.length, 'tool')}
          </Button>
        </div>
      )}
    </>
  );
}

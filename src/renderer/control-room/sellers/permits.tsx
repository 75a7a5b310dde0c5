import type { ChainNetwork } from '../../../shared/networks.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { RemoveButton } from '../../ui/operation-button.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { PermitDialog } from './permit-dialog.tsx';

type Permit = Output<'list_permits'>['permits'][number];

function Covers({ permit: { permit_id, match, agents, pay_to, expires_at, expired } }: { permit: Permit }) {
  return (
    <>
      <strong className="verbatim">{match === '*' ? 'Any public seller' : match}</strong>{' '}
      {expired && <Badge>Expired</Badge>}
      <p className="muted verbatim">
        {permit_id} · for {agents ? agents.join(', ') || 'no agent' : 'all agents'}
        {pay_to && ` · pays only ${pay_to}`}
        {expires_at && (
          <>
            {' '}
            · until <Time at={expires_at} />
          </>
        )}
      </p>
    </>
  );
}

function Actions({ permit, network }: { permit: Permit; network: ChainNetwork }) {
  const { expired, purchases, spent, daily_left, ...terms } = permit;
  const { permit_id } = terms;
  return (
    <>
      <DialogButton small about={permit_id} dialog={<PermitDialog isEdit initial={{ ...terms, network }} />}>
        Edit
      </DialogButton>{' '}
      <RemoveButton operation="remove_permit" input={{ network, permit_id }} noun="permit" name={permit_id}>
        <p>Nothing more is signed under it. What was bought stays in the ledger.</p>
      </RemoveButton>
    </>
  );
}

export function Permits({ network }: { network: ChainNetwork }) {
  const columns: Column<Permit>[] = [
    { title: 'Covers', kind: 'wide', cell: (permit) => <Covers permit={permit} /> },
    { title: 'Ceiling', kind: 'number', cell: ({ max_amount }) => <Usdc atomic={max_amount} /> },
    {
      title: 'Spent',
      kind: 'number',
      cell: ({ spent, daily_left }) => (
        <>
          <Usdc atomic={spent} />
          {daily_left && (
            <p className="muted">
              <Usdc bare atomic={daily_left} /> left of its daily cap
            </p>
          )}
        </>
      ),
    },
    { title: 'Actions', kind: 'number', cell: (permit) => <Actions permit={permit} network={network} /> },
  ];
  const add = (
    <DialogButton small dialog={<PermitDialog initial={{ network }} />}>
      Add a permit
    </DialogButton>
  );
  const none = (
    <Empty title="No permits">
      A permit lets agents buy any request to the URLs that it covers, up to a price.
    </Empty>
  );
  return (
    <Card title="Permits" actions={add} flush>
      <Loaded query={useOperation('list_permits', { network })}>
        {({ permits }) => (
          <Table
            label="Permits"
            columns={columns}
            rows={permits}
            keyOf={({ permit_id }) => permit_id}
            empty={none}
          />
        )}
      </Loaded>
    </Card>
  );
}

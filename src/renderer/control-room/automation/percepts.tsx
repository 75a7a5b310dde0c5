import { useState } from 'react';
import { count } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { NameField } from '../../ui/fields.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { NetworkSelect } from '../../ui/network.tsx';
import { RemoveButton } from '../../ui/operation-button.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { useNetworks } from '../networks.tsx';
import { forOperator } from '../purchases/outcome.tsx';

type Percept = Output<'governor_add_percept'>;

function WatchWallet({ agent_id }: { agent_id: string }) {
  const networks = useNetworks().filter((network) => network !== 'sandbox');
  const [wallet, setWallet] = useState<(typeof networks)[number]>('local');
  const [name, setName] = useState('balance');
  return (
    <OperationDialog
      title="Watch the wallet"
      does="Watch"
      operation="governor_add_percept"
      input={{ agent_id, name: name.trim(), wallet }}
    >
      <p>Its balance becomes the fact percept(Name, Value), which a trigger can watch.</p>
      <div className="fields">
        <NetworkSelect options={networks} value={wallet} onChange={setWallet} />
        <NameField value={name} onChange={setName} />
      </div>
    </OperationDialog>
  );
}

export function Percepts({ agent_id, percepts }: { agent_id: string; percepts: Percept[] }) {
  const columns: Column<Percept>[] = [
    {
      title: 'Percept',
      kind: 'wide',
      cell: ({ name, type, source, every_seconds, problem }) => (
        <>
          <strong>{name}</strong>
          <p className="muted">
            {type === 'tool' ? source : `The ${source} wallet`}, every {count(every_seconds, 'second')}
          </p>
          {problem && <p className="why">{forOperator(problem)}</p>}
        </>
      ),
    },
    {
      title: 'Reads',
      kind: 'number',
      cell: ({ type, value }) =>
        type === 'tool' ? (
          <span className="clipped" title={String(value)}>
            {value}
          </span>
        ) : (
          <Usdc atomic={String(value)} />
        ),
    },
    { title: 'Since', cell: (percept) => <Time at={percept.changed_at} /> },
    {
      title: 'Change',
      kind: 'number',
      cell: ({ name }) => (
        <RemoveButton
          operation="governor_remove_percept"
          input={{ name, agent_id }}
          noun="percept"
          name={name}
        >
          <p>Its reading leaves the facts.</p>
        </RemoveButton>
      ),
    },
  ];
  const add = (
    <DialogButton small dialog={<WatchWallet agent_id={agent_id} />}>
      Watch the wallet
    </DialogButton>
  );
  return (
    <Card title="Percepts" actions={add} flush>
      <Table
        label="Percepts"
        columns={columns}
        rows={percepts}
        keyOf={(percept) => percept.name}
        empty={<Empty title="No percepts">A percept polls a tool or the wallet's balance into a fact.</Empty>}
      />
    </Card>
  );
}

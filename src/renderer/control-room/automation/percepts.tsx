import { useState } from 'react';
import { count } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { nameError, TextField } from '../../ui/fields.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { RemoveButton } from '../remove-button.tsx';
import { NetworkSelect, useNetworks } from '../networks.tsx';

type Percept = Output<'governor_add_percept'>;

function WatchWallet({ agent_id, onClose }: { agent_id: string; onClose: () => void }) {
  const networks = useNetworks().filter((network) => network !== 'sandbox');
  const [wallet, setWallet] = useState<(typeof networks)[number]>('local');
  const [name, setName] = useState('balance');
  return (
    <OperationDialog
      title="Watch the wallet"
      does="Watch"
      operation="governor_add_percept"
      input={{ agent_id, name, wallet }}
      onClose={onClose}
    >
      <p>Its balance becomes the fact percept(Name, Value), which a trigger can watch.</p>
      <div className="fields">
        <NetworkSelect options={networks} value={wallet} onChange={setWallet} />
        <TextField label="Name" value={name} error={nameError(name)} onChange={setName} />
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
          {problem && <p className="why">{problem}</p>}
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
          verb="Remove"
          noun="percept"
          name={name}
        >
          <p>Its reading leaves the facts.</p>
        </RemoveButton>
      ),
    },
  ];
  const add = (
    <DialogButton small dialog={(close) => <WatchWallet agent_id={agent_id} onClose={close} />}>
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

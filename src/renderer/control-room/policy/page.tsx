import { Fragment, useState } from 'react';
import type { Network } from '../../../shared/networks.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts, Page } from '../../ui/layout.tsx';
import { NetworkName, NetworkNote } from '../../ui/network.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { PageNetwork, useChosenNetwork } from '../networks.tsx';
import { PolicyEditor } from './editor.tsx';
import { changeFacts } from './limits.tsx';

type Change = Output<'get_policy_history'>['changes'][number];

const PAGE_SIZE = 20;

/** The change before the last one of a page is on the next page, so it is read apart. */
function Difference({ change, before }: { change: Change; before: Change | undefined }) {
  const earlier = useOperation(
    'get_policy_history',
    { network: change.network, before: change.seq, limit: 1 },
    { enabled: !before },
  );
  if (before) return <Facts facts={changeFacts(before, change)} />;
  return (
    <Loaded query={earlier}>{({ changes }) => <Facts facts={changeFacts(changes[0], change)} />}</Loaded>
  );
}

const COLUMNS: Column<{ change: Change; before: Change | undefined }>[] = [
  { title: 'Time', cell: ({ change }) => <Time at={change.time} /> },
  { title: 'Change', kind: 'wide', cell: (row) => <Difference {...row} /> },
  { title: 'Passphrase', cell: ({ change }) => (change.sealed ? 'Sealed' : '–') },
];

function History({ network }: { network: Network }) {
  return (
    <Card title="History" flush>
      <Paged operation="get_policy_history" input={{ network, limit: PAGE_SIZE }}>
        {({ changes }) => (
          <Table
            label="Policy history"
            columns={COLUMNS}
            rows={changes.map((change, index) => ({ change, before: changes[index + 1] }))}
            keyOf={({ change }) => change.seq}
            empty={
              <Empty title="No earlier changes">
                Each change to this network's policy is kept in the journal.
              </Empty>
            }
          />
        )}
      </Paged>
    </Card>
  );
}

function Caps({ network }: { network: Network }) {
  const [savedAtMs, setSavedAtMs] = useState<number>();
  const actions = (
    <>
      <output>
        {savedAtMs && (
          <>
            Saved at <Time at={savedAtMs} />
          </>
        )}
      </output>
      <span className="muted">
        <NetworkName network={network} />
      </span>
    </>
  );
  return (
    <Card title="Caps" actions={actions}>
      <Loaded query={useOperation('get_policy', { network })}>
        {/* The key resets the form whenever the policy changes. */}
        {(policy) => (
          <PolicyEditor
            key={JSON.stringify(policy)}
            policy={policy}
            onSaved={() => setSavedAtMs(Date.now())}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function PolicyPage() {
  const [network, setNetwork] = useChosenNetwork();
  return (
    <Page
      title="Policy"
      summary={
        <>
          Each network has its own caps. <NetworkNote network={network} />
        </>
      }
      actions={<PageNetwork value={network} onChange={setNetwork} />}
    >
      <Fragment key={network}>
        <Caps network={network} />
        <History network={network} />
      </Fragment>
    </Page>
  );
}

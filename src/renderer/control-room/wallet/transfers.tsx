import { shortAddress } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { ChainName } from '../../ui/network-name.tsx';
import { usePage } from '../../ui/pager.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Table, type Column } from '../../ui/table.tsx';
import { amountOf, TransferBadge, TransferDialog } from '../../ui/transfer.tsx';
import { Receipt } from '../purchases/outcome.tsx';

type Transfer = Output<'list_transfers'>['transfers'][number];

const PAGE_SIZE = 10;

function describeTransfer({ kind, amount, destination }: Transfer): string {
  if (kind === 'revocation') return 'Revoking the allowance';
  return kind === 'token_account'
    ? 'Opening the USDC account'
    : `${amountOf(kind, amount)} to ${shortAddress(destination)}`;
}

function TransferFacts({ transfer }: { transfer: Transfer }) {
  const { destination, reason, receipt } = transfer;
  return <Facts facts={{ To: destination, Reason: reason, Receipt: receipt && <Receipt {...transfer} /> }} />;
}

export function TransferOutcome({ transfer, onClose }: { transfer: Transfer; onClose: () => void }) {
  return (
    <TransferDialog
      status={transfer.status}
      title={describeTransfer(transfer)}
      advice="It has not been seen on the chain yet. Do not repeat it: it settles or expires by itself, and Your transfers shows which."
      onClose={onClose}
    >
      <TransferFacts transfer={transfer} />
    </TransferDialog>
  );
}

const COLUMNS: Column<Transfer>[] = [
  { title: 'Time', cell: (transfer) => <Time at={transfer.created_at} /> },
  { title: 'Transfer', kind: 'wide', cell: describeTransfer },
  { title: 'Network', cell: (transfer) => <ChainName {...transfer} /> },
  { title: 'Status', cell: ({ status }) => <TransferBadge status={status} /> },
];

export function Transfers() {
  const { query, pager, isLatest } = usePage('list_transfers', { limit: PAGE_SIZE });
  return (
    <Loaded query={query}>
      {({ transfers }) =>
        (transfers.length > 0 || !isLatest) && (
          <Card title="Your transfers" flush>
            <Table
              label="Transfers"
              columns={COLUMNS}
              rows={transfers}
              keyOf={(transfer) => transfer.transfer_id}
              details={(transfer) => <TransferFacts transfer={transfer} />}
              empty={null}
            />
            {pager}
          </Card>
        )
      }
    </Loaded>
  );
}

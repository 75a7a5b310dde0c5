import { chainOf } from '../../../shared/networks.ts';
import { vendorRoutes } from '../../../shared/routes.ts';
import { shortAddress } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty } from '../../ui/states.tsx';
import { Table, type Column } from '../../ui/table.tsx';
import { amountOf, TransferBadge, TransferDialog } from '../../ui/transfer.tsx';
import { Receipt } from '../receipt.tsx';
import { useShop } from '../shop.tsx';

type Transfer = Output<'vendor_withdraw'>;

const PAGE_SIZE = 10;

function describeTransfer({ kind, amount, destination }: Transfer): string {
  if (kind === 'token_account') return 'Opening the USDC account';
  const what =
    kind === 'refund' ? `Refund of ${amountOf('usdc', amount)}` : `Withdrawal of ${amountOf(kind, amount)}`;
  return `${what} to ${shortAddress(destination)}`;
}

function TransferFacts({ transfer }: { transfer: Transfer }) {
  const { network, destination, order_id, reason, receipt } = transfer;
  return (
    <Facts
      facts={{
        To: destination,
        Order: order_id && <a href={`#${vendorRoutes.order({ order_id, network })}`}>{order_id}</a>,
        Reason: reason,
        Receipt: receipt && <Receipt on={transfer} id={receipt} />,
      }}
    />
  );
}

export function TransferOutcome({ transfer, onClose }: { transfer: Transfer; onClose: () => void }) {
  return (
    <TransferDialog
      status={transfer.status}
      title={describeTransfer(transfer)}
      advice="It is not on the chain yet. It will settle or expire, and the Wallet page shows which."
      onClose={onClose}
    >
      <TransferFacts transfer={transfer} />
    </TransferDialog>
  );
}

const COLUMNS: Column<Transfer>[] = [
  { title: 'Time', cell: (transfer) => <Time at={transfer.created_at} /> },
  { title: 'Transfer', kind: 'wide', cell: describeTransfer },
  { title: 'Chain', cell: (transfer) => chainOf(transfer).title },
  { title: 'Status', cell: ({ status }) => <TransferBadge status={status} /> },
];

export function Transfers() {
  return (
    <Card title="Refunds and withdrawals" flush>
      <Paged operation="vendor_transfers" input={{ network: useShop().network, limit: PAGE_SIZE }}>
        {({ transfers }) => (
          <Table
            label="Transfers"
            columns={COLUMNS}
            rows={transfers}
            keyOf={(transfer) => transfer.transfer_id + transfer.created_at}
            details={(transfer) => <TransferFacts transfer={transfer} />}
            empty={
              <Empty title="Nothing has been sent">
                Each refund and withdrawal appears here, with its receipt.
              </Empty>
            }
          />
        )}
      </Paged>
    </Card>
  );
}

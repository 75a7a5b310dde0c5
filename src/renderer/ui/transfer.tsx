// Transfers out of a wallet, the buyer's or the vendor's.
import type { ReactNode } from 'react';
import { formatCoin, formatUsdc } from '../../shared/amount.ts';
import { type Asset, COINS } from '../../shared/networks.ts';
import { vendorRoutes } from '../../shared/routes.ts';
import { shortAddress } from '../../shared/words.ts';
import type { Output } from '../client/operations.ts';
import { Badge } from './badge.tsx';
import { DoneDialog } from './dialog.tsx';
import { Time } from './figures.tsx';
import { Facts } from './layout.tsx';
import { ChainName } from './network.tsx';
import { Notice } from './notice.tsx';
import { Receipt } from './receipt.tsx';
import { type Column, Table } from './table.tsx';

type Transfer = Output<'withdraw' | 'vendor_withdraw'>;

const TRANSFER_STATES = {
  SETTLED: { tone: 'good', name: 'Sent' },
  AUTHORIZING: { tone: 'warning', name: 'Under way' },
  RELEASED: { tone: 'bad', name: 'Not sent' },
} as const;

export function amountOf(asset: Asset, amount: string): string {
  if (asset === 'usdc') return `${formatUsdc(amount)} USDC`;
  return `${formatCoin(amount, COINS[asset])} ${COINS[asset].symbol}`;
}

function describe({ kind, amount, destination }: Transfer): string {
  if (kind === 'revocation') return 'Revoking the allowance';
  if (kind === 'token_account') return 'Opening the USDC account';
  const what =
    kind === 'refund' ? `Refund of ${amountOf('usdc', amount)}` : `Withdrawal of ${amountOf(kind, amount)}`;
  return `${what} to ${shortAddress(destination)}`;
}

function details(transfer: Transfer) {
  const { network, destination, reason, receipt } = transfer;
  const order_id = 'order_id' in transfer ? transfer.order_id : null;
  return (
    <Facts
      facts={{
        To: destination,
        Order: order_id && <a href={`#${vendorRoutes.order({ order_id, network })}`}>{order_id}</a>,
        Reason: reason,
        Receipt: receipt && <Receipt {...transfer} />,
      }}
    />
  );
}

export function TransferOutcome({ transfer }: { transfer: Transfer }) {
  const { tone, name } = TRANSFER_STATES[transfer.status];
  return (
    <DoneDialog title={name}>
      <Notice tone={tone} title={describe(transfer)}>
        {transfer.status === 'AUTHORIZING' &&
          "It has not been seen on the chain yet. Do not repeat it: it settles or expires by itself, and the wallet's list of transfers shows which."}
      </Notice>
      {details(transfer)}
    </DoneDialog>
  );
}

const COLUMNS: Column<Transfer>[] = [
  { title: 'Time', cell: (transfer) => <Time at={transfer.created_at} /> },
  { title: 'Transfer', kind: 'wide', cell: describe },
  { title: 'Network', cell: (transfer) => <ChainName {...transfer} /> },
  {
    title: 'Status',
    cell: ({ status }) => <Badge tone={TRANSFER_STATES[status].tone}>{TRANSFER_STATES[status].name}</Badge>,
  },
];

export function TransferTable({ transfers, empty }: { transfers: Transfer[]; empty?: ReactNode }) {
  return (
    <Table
      label="Transfers"
      columns={COLUMNS}
      rows={transfers}
      keyOf={(transfer) => transfer.transfer_id + transfer.created_at}
      details={details}
      empty={empty}
    />
  );
}

import type { ReactNode } from 'react';
import { chainOf } from '../../../shared/networks.ts';
import { shortAddress } from '../../../shared/words.ts';
import { useAction, type Output } from '../../client/operations.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { Receipt } from '../../ui/receipt.tsx';
import { Empty } from '../../ui/states.tsx';
import { Table, type Column } from '../../ui/table.tsx';
import { useShop } from '../shop.tsx';
import { RefundButton } from './refund.tsx';

export type Order = Output<'vendor_order'>;

export const STATUSES: Record<
  Order['status'] | 'UNCOLLECTED' | 'RUNNING',
  { tone: Tone; name: string; recheck?: string }
> = {
  PENDING: { tone: 'warning', name: 'Pending', recheck: 'Look for the payment now' },
  RUNNING: { tone: 'warning', name: 'Paid, job running' },
  SETTLED: { tone: 'good', name: 'Paid' },
  UNCOLLECTED: { tone: 'warning', name: 'Not collected' },
  REFUND_DUE: { tone: 'bad', name: 'Refund due', recheck: 'Try the job again' },
  REFUNDING: { tone: 'warning', name: 'Refunding', recheck: 'Look for the refund now' },
  REFUNDED: { tone: 'neutral', name: 'Refunded' },
  UNPAID: { tone: 'neutral', name: 'Not paid' },
};

function stateOf({ status, delivered, transaction }: Order) {
  if (status === 'PENDING' && transaction) return STATUSES.RUNNING;
  return STATUSES[status === 'SETTLED' && !delivered ? 'UNCOLLECTED' : status];
}

export function OrderBadge({ order }: { order: Order }) {
  const { tone, name } = stateOf(order);
  return <Badge tone={tone}>{name}</Badge>;
}

const COLUMNS: Column<Order>[] = [
  { title: 'Time', cell: (order) => <Time at={order.created_at} /> },
  {
    title: 'Product',
    kind: 'wide',
    cell: ({ product_id, reason }) => (
      <>
        {product_id}
        <p className="muted">{reason}</p>
      </>
    ),
  },
  { title: 'Chain', cell: (order) => chainOf(order).title },
  { title: 'Buyer', cell: (order) => shortAddress(order.payer) },
  { title: 'USDC', kind: 'number', cell: (order) => <Usdc bare atomic={order.amount} /> },
  { title: 'Status', cell: (order) => <OrderBadge order={order} /> },
];

export function OrderDetails({ order }: { order: Order }) {
  const recheck = useAction('vendor_recheck_order');
  const { order_id, network, payer, transaction, refund_transaction, status } = order;
  const awaitsBuyer = status === 'REFUND_DUE' && order.delivered === false;
  const recheckName = !awaitsBuyer && stateOf(order).recheck;
  return (
    <div className="stack">
      <Facts
        facts={{
          Order: order_id,
          Buyer: payer,
          Payment: transaction ? (
            <Receipt {...order} receipt={transaction} />
          ) : status === 'UNPAID' ? (
            'None was made'
          ) : (
            'Not seen on the chain yet'
          ),
          Refund: refund_transaction && <Receipt {...order} receipt={refund_transaction} />,
        }}
      />
      {awaitsBuyer && (
        <p>The refund stays owed until the buyer collects the goods, by sending the same request again.</p>
      )}
      <div className="row">
        {recheckName && (
          <Button small busy={recheck.isPending} onClick={() => recheck.mutate({ order_id, network })}>
            {recheckName}
          </Button>
        )}
        <RefundButton order={order} />
        <output className="muted">
          {recheckName && recheck.data?.status === status && `No change. ${recheck.data.reason ?? ''}`}
        </output>
      </div>
      <ErrorNotice error={recheck.error} />
    </div>
  );
}

export function NoOrders() {
  return (
    <Empty title="No orders yet">
      Each appears here as it is paid.{' '}
      {useShop().network === 'local' ? (
        'To make one with play money, buy a summary in the control room, under Buying.'
      ) : (
        <>
          Give buyers the URL of one of your <a href="#products">products</a>.
        </>
      )}
    </Empty>
  );
}

export function OrderTable({ orders, empty }: { orders: Order[]; empty: ReactNode }) {
  return (
    <Table
      label="Orders"
      columns={COLUMNS}
      rows={orders}
      keyOf={(order) => order.order_id}
      details={(order) => <OrderDetails order={order} />}
      empty={empty}
    />
  );
}

import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { saveAs, useOperation } from '../../client/operations.ts';
import { useRoute } from '../../client/route.ts';
import { useDebounced } from '../../client/debounced.ts';
import { Button } from '../../ui/button.tsx';
import { Select } from '../../ui/choice.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { useShop } from '../shop.tsx';
import { NoOrders, OrderBadge, OrderDetails, OrderTable, STATUSES } from './table.tsx';

const PAGE_SIZE = 25;
const FILTERS = [
  'ALL',
  'PENDING',
  'SETTLED',
  'UNCOLLECTED',
  'REFUND_DUE',
  'REFUNDING',
  'REFUNDED',
  'UNPAID',
] as const;

function AllOrders() {
  const { network } = useShop();
  const linked = useRoute().query.status;
  const [status, setStatus] = useState(FILTERS.find((one) => one === linked) ?? 'ALL');
  const [typed, setTyped] = useState('');
  const uncollected = status === 'UNCOLLECTED';
  const filter = {
    network,
    status: status === 'ALL' ? undefined : uncollected ? ('SETTLED' as const) : status,
    uncollected,
    search: useDebounced(typed.trim()),
  };
  const conditions = [
    status !== 'ALL' && `the status “${STATUSES[status].name}”`,
    filter.search && `the search “${filter.search}”`,
  ].filter(Boolean);
  const isFiltered = conditions.length > 0;
  const save = useMutation({
    async mutationFn() {
      const saved = await saveAs('vendor_export_orders', filter, `orders-${network}.csv`);
      const what = isFiltered ? `Only the orders that match ${conditions.join(' and ')}` : 'All orders';
      return saved && `${what} were saved to ${saved.path}`;
    },
  });
  const noMatch = (
    <Empty title="No order matches">Check the letter case of an address, or choose another status.</Empty>
  );
  const empty = isFiltered ? noMatch : <NoOrders />;
  const exportButton = (
    <Button small busy={save.isPending} onClick={() => save.mutate()}>
      {isFiltered ? 'Export matching orders' : 'Export all orders'}
    </Button>
  );
  return (
    <Card title="Orders" actions={exportButton} flush>
      <ErrorNotice error={save.error} />
      {save.data && <Notice tone="good">{save.data}</Notice>}
      <search className="toolbar">
        <TextField
          type="search"
          label="Search"
          placeholder="The start of an order, buyer, transaction or product"
          maxLength={128}
          value={typed}
          onChange={setTyped}
        />
        <Select
          label="Status"
          options={FILTERS}
          nameOf={(one) => (one === 'ALL' ? 'Any' : STATUSES[one].name)}
          value={status}
          onChange={setStatus}
        />
      </search>
      <Paged operation="vendor_orders" input={{ ...filter, limit: PAGE_SIZE }}>
        {({ orders }) => <OrderTable orders={orders} empty={empty} />}
      </Paged>
    </Card>
  );
}

function OneOrder({ order_id }: { order_id: string }) {
  const query = useOperation('vendor_order', { order_id, network: useShop().network });
  return (
    <Card title="Order" actions={<a href="#orders">All orders</a>}>
      <Loaded query={query}>
        {(order) => (
          <>
            <p>
              <OrderBadge order={order} /> <Usdc atomic={order.amount} /> for {order.product_id}, at{' '}
              <Time at={order.created_at} />. {order.reason}
            </p>
            <OrderDetails order={order} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function OrdersPage() {
  const { item } = useRoute();
  return item ? <OneOrder order_id={item} /> : <AllOrders />;
}

import { count } from '../../shared/words.ts';
import { useOperation } from '../client/operations.ts';
import { Stat, Usdc } from '../ui/figures.tsx';
import { Card } from '../ui/layout.tsx';
import { Notice } from '../ui/notice.tsx';
import { Loaded } from '../ui/states.tsx';
import { RefundsDue, Uncollected } from './orders/refund.tsx';
import { NoOrders, OrderTable } from './orders/table.tsx';
import { Revenue } from './revenue.tsx';
import { Readiness } from './setup/readiness.tsx';
import { useShop, useStatus, type Status } from './shop.tsx';
import { Balance } from './wallet/balance.tsx';

const LATEST_ORDERS = 5;

function LatestOrders() {
  const query = useOperation('vendor_orders', { network: useShop().network, limit: LATEST_ORDERS });
  return (
    <Card title="Latest orders" actions={<a href="#orders">All orders</a>} flush>
      <Loaded query={query}>{({ orders }) => <OrderTable orders={orders} empty={<NoOrders />} />}</Loaded>
    </Card>
  );
}

function Figures({ status }: { status: Status }) {
  return (
    <div className="stats">
      <Stat label="Revenue" note={`From ${count(status.settled_count, 'completed order')}`}>
        <Usdc atomic={status.revenue} />
      </Stat>
      <Balance status={status} />
      <Stat label="Pending" note="Orders waiting for payment or for their job">
        {status.pending_count}
      </Stat>
    </div>
  );
}

/** Shown to a vendor who has only the demo's products. */
function Welcome() {
  const products = useOperation('vendor_products', {}).data?.products;
  if (useShop().network !== 'local' || products?.some(({ endpoint }) => endpoint) !== false) return null;
  return (
    <Notice title="This is a demo shop">
      To sell something of your own, <a href="#products">add your HTTP endpoint as a product</a> and try it
      here. Then choose Test money or Real money above.
    </Notice>
  );
}

export function OverviewPage() {
  return (
    <Loaded query={useStatus()}>
      {(status) => (
        <>
          <Welcome />
          <RefundsDue status={status} />
          <Uncollected status={status} />
          <Readiness status={status} onlyFaults />
          <Figures status={status} />
          {status.settled_count > 0 && <Revenue />}
          <LatestOrders />
        </>
      )}
    </Loaded>
  );
}

import { isRealMoney, PUBLIC_NETWORKS } from '../../../shared/networks.ts';
import { routes } from '../../../shared/routes.ts';
import { useOperation } from '../../client/operations.ts';
import { useRoute } from '../../client/route.ts';
import { Card, Page } from '../../ui/layout.tsx';
import { usePage } from '../../ui/pager.tsx';
import { Loaded } from '../../ui/states.tsx';
import { TransferTable } from '../../ui/transfer.tsx';
import { IsolationOffer } from '../settings/isolation.tsx';
import { setupsIn } from '../networks.tsx';
import { CustodyCard } from './custody-card.tsx';
import { LocalCard, NetworkCard } from './network-card.tsx';
import { RealMoneyGuide } from './real-money.tsx';
import { SpareKeys } from './spare-keys.tsx';

const TRANSFERS_SHOWN = 10;

function Transfers() {
  const { query, pager, isLatest } = usePage('list_transfers', { limit: TRANSFERS_SHOWN });
  if (isLatest && !query.isError && !query.data?.transfers.length) return null;
  return (
    <Card title="Your transfers" flush>
      <Loaded query={query}>{({ transfers }) => <TransferTable transfers={transfers} />}</Loaded>
      {pager}
    </Card>
  );
}

export function WalletPage() {
  const { page, item } = useRoute();
  const networks = useOperation('list_networks', {});
  if (`${page}/${item}` === routes.realMoney) return <RealMoneyGuide />;
  return (
    <Page
      title="Wallets"
      summary="What Governor pays from. Agents never see its keys. The sandbox needs no wallet."
      actions={
        <a className="button primary" href={`#${routes.realMoney}`}>
          Go to real money, step by step
        </a>
      }
    >
      <Loaded query={networks}>
        {(listed) => (
          <>
            {PUBLIC_NETWORKS.map((network) => (
              <NetworkCard
                key={network}
                network={network}
                setups={setupsIn(listed).filter((setup) => setup.network === network)}
              />
            ))}
            {setupsIn(listed).some(({ network, enabled }) => enabled && isRealMoney(network)) && (
              <IsolationOffer />
            )}
            <SpareKeys />
            <Transfers />
            <CustodyCard />
            <LocalCard />
          </>
        )}
      </Loaded>
    </Page>
  );
}

import { isRealMoney, PUBLIC_NETWORKS } from '../../../shared/networks.ts';
import { routes } from '../../../shared/routes.ts';
import { useOperation } from '../../client/operations.ts';
import { useRoute } from '../../client/route.ts';
import { Page } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { IsolationOffer } from '../isolation/offer.tsx';
import { setupsIn } from '../networks.tsx';
import { CustodyCard } from './custody-card.tsx';
import { LocalCard, NetworkCard } from './network-card.tsx';
import { RealMoneyGuide } from './real-money.tsx';
import { SpareKeys } from './spare-keys.tsx';
import { Transfers } from './transfers.tsx';
import './wallet.css';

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

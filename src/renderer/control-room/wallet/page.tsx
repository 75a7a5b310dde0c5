import { PUBLIC_NETWORKS } from '../../../shared/networks.ts';
import { useOperation } from '../../client/operations.ts';
import { Page } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { setupsIn } from '../networks.tsx';
import { CustodyCard } from './custody-card.tsx';
import { LocalCard, NetworkCard } from './network-card.tsx';
import { SpareKeys } from './spare-keys.tsx';
import { Transfers } from './transfers.tsx';
import './wallet.css';

export function WalletPage() {
  return (
    <Page
      title="Wallets"
      summary="What Governor pays from. Agents never see its keys. The sandbox needs no wallet."
    >
      <Loaded query={useOperation('list_networks', {})}>
        {(listed) => (
          <>
            {PUBLIC_NETWORKS.map((network) => (
              <NetworkCard
                key={network}
                network={network}
                setups={setupsIn(listed).filter((setup) => setup.network === network)}
              />
            ))}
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

import { useOperation } from '../../client/operations.ts';
import { Card, Page } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Balances, CheckAgain } from './balances.tsx';
import { CustodyCard } from './custody-card.tsx';
import { NetworkCard } from './network-card.tsx';
import { SpareKeys } from './spare-keys.tsx';
import { Transfers } from './transfers.tsx';
import './wallet.css';

export function WalletPage() {
  return (
    <Page
      title="Wallet"
      summary="What Governor pays from. Agents never see its keys. The sandbox needs no wallet."
    >
      <Loaded query={useOperation('list_networks', {})}>
        {({ networks }) => (
          <>
            {networks.map((setup) => (
              <NetworkCard key={setup.network} setup={setup} />
            ))}
            <SpareKeys />
            <Transfers />
            <CustodyCard />
            <Card title="Local chain" actions={<CheckAgain network="local" />}>
              <Balances network="local" />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

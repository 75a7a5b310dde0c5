import { useState } from 'react';
import { hasCode } from '../../shared/errors.ts';
import { isRealMoney, CHAIN_NETWORKS, type ChainNetwork } from '../../shared/networks.ts';
import { type Output, useOperation } from '../client/operations.ts';
import { goTo, useRoute } from '../client/route.ts';
import { Brand } from '../ui/brand.tsx';
import { ErrorBoundary } from '../ui/error-boundary.tsx';
import { NetworkChoice, NetworkNote } from '../ui/network.tsx';
import { JobProgress } from '../ui/job-progress.tsx';
import { Loaded } from '../ui/states.tsx';
import { OrdersPage } from './orders/page.tsx';
import { RefundHost } from './orders/refund.tsx';
import { OverviewPage } from './overview.tsx';
import { ProductsPage } from './products/page.tsx';
import { NewShop } from './setup/new-shop.tsx';
import { SetupPage } from './setup/page.tsx';
import { Locked } from './setup/unlock.tsx';
import { ShopState, StillOpen } from './shop-state.tsx';
import { ShopContext } from './shop.tsx';
import { StatementPage } from './statement.tsx';
import { WalletPage } from './wallet/page.tsx';

const PAGES = [
  { path: 'overview', title: 'Overview', Content: OverviewPage },
  { path: 'orders', title: 'Orders', Content: OrdersPage },
  { path: 'products', title: 'Products', Content: ProductsPage },
  { path: 'wallet', title: 'Wallet', Content: WalletPage },
  { path: 'statement', title: 'Statement', Content: StatementPage },
  { path: 'setup', title: 'Set-up', Content: SetupPage },
] as const;

function Console({ setup }: { setup: Output<'vendor_setup'> }) {
  const route = useRoute();
  const [chosen, setChosen] = useState(setup.usual_network);
  // A link from outside names its network, which then stays chosen.
  const linked = CHAIN_NETWORKS.find((one) => one === route.query.network);
  if (linked && linked !== chosen) setChosen(linked);

  const current = PAGES.find(({ path }) => path === route.page) ?? PAGES[0];
  const networkSetup = setup.networks.find(({ network }) => network === chosen);
  const isSetUp = chosen === 'local' || networkSetup !== undefined;
  function choose(network: ChainNetwork) {
    // The route may name an order or a network, which would undo the choice.
    goTo(current.path);
    setChosen(network);
  }

  return (
    <ShopContext value={{ network: chosen, networkSetup, hasPassphrase: setup.passphrase_set }}>
      <div className="console">
        <header className={isRealMoney(chosen) ? 'real-money' : undefined}>
          <div className="row spread">
            <Title />
            {isSetUp && <ShopState key={chosen} />}
          </div>
          <div className="row spread">
            <nav aria-label="Pages">
              {PAGES.map(({ path, title }) => (
                <a key={path} href={`#${path}`} aria-current={path === current.path ? 'page' : undefined}>
                  {title}
                </a>
              ))}
            </nav>
            <NetworkChoice options={CHAIN_NETWORKS} value={chosen} onChange={choose} />
          </div>
        </header>
        {/* The key makes each page start at its top, with no state left over. */}
        <main key={`${chosen}/${current.path}/${route.item}`}>
          <div className="page">
            <p className="muted">
              <NetworkNote network={chosen} />
            </p>
            {isSetUp && <StillOpen networks={setup.networks.map(({ network }) => network)} />}
            <ErrorBoundary>
              <RefundHost>
                {chosen === 'local' || isSetUp || current.path === 'products' ? (
                  <current.Content />
                ) : (
                  <NewShop network={chosen} />
                )}
              </RefundHost>
            </ErrorBoundary>
          </div>
        </main>
        <JobProgress source="vendor_progress" />
      </div>
    </ShopContext>
  );
}

function Title() {
  return (
    <h1>
      <Brand name="Vendor console" />
    </h1>
  );
}

export function Frame() {
  const query = useOperation('vendor_setup', {});
  if (query.isSuccess) return <Console setup={query.data} />;
  const isLocked = hasCode(query.error, 'VENDOR_LOCKED');
  return (
    <main className="page">
      <Title />
      {isLocked ? <Locked /> : <Loaded query={query}>{() => null}</Loaded>}
    </main>
  );
}

import { lazy, Suspense, useEffect, useState } from 'react';
import { isPublic } from '../../../shared/networks.ts';
import { routes } from '../../../shared/routes.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { Card, Page } from '../../ui/layout.tsx';
import { NetworkNote } from '../../ui/network.tsx';
import { Loaded, LoadedPage, LoadingPage } from '../../ui/states.tsx';
import { PageNetwork, rememberNetwork, useNetworks } from '../networks.tsx';
import { SpendingStats } from '../purchases/spending-stats.tsx';
import { Funds } from '../wallet/balances.tsx';
import { Activity } from './activity.tsx';
import { NeedsYou } from './needs-you.tsx';
import { DemoButtons } from './demos.tsx';
import { FirstSteps } from './first-steps.tsx';
import { LatestSession, Spenders } from './spenders.tsx';

// The chart loads after the figures, which the user wants to see first.
const SpendChart = lazy(async () => ({ default: (await import('./spend-chart.tsx')).SpendChart }));
const SellersAndModels = lazy(async () => ({
  default: (await import('./spend-chart.tsx')).SellersAndModels,
}));

function Overview({ steps }: { steps: Output<'get_first_steps'> }) {
  // The steps stay until the user leaves the page, so that they see the last one completed.
  const [isNew] = useState(steps.is_new);
  const [chosen, setChosen] = useState(steps.last_network);
  // The page switches to the first network that is used. After that, only the user changes it.
  if (!chosen && steps.last_network) setChosen(steps.last_network);
  const network = useNetworks().find((one) => one === chosen) ?? 'local';
  // Other pages then open on the network whose figures were just seen.
  useEffect(() => rememberNetwork(network), [network]);
  const query = useOperation('get_overview', { network });

  return (
    <Page
      title="Overview"
      summary={
        <>
          <NetworkNote network={network} /> {isPublic(network) && <Funds network={network} />}
        </>
      }
      actions={<PageNetwork value={network} onChange={setChosen} />}
    >
      {isNew && <FirstSteps steps={steps} onStart={setChosen} />}
      <Loaded query={query}>
        {(overview) => (
          <>
            <SpendingStats
              {...overview}
              cap={overview.daily_cap}
              availableLabel="Daily cap left"
              settled={overview.settled_today}
              settledNote="In the last 24 hours"
            />
            <div className="panels overview-columns">
              <div className="panels">
                <NeedsYou />
                <Spenders agents={overview.agents} network={network} />
                {overview.purchases > 0 && (
                  <Suspense>
                    <SellersAndModels network={network} />
                  </Suspense>
                )}
                {overview.latest_session && <LatestSession session={overview.latest_session} />}
              </div>
              <div className="panels">
                {overview.purchases > 0 && (
                  <Suspense>
                    <SpendChart network={network} />
                  </Suspense>
                )}
                <Activity network={network} />
              </div>
            </div>
          </>
        )}
      </Loaded>
      {!isNew && !isPublic(network) && (
        <Card
          title="See it work, with play money"
          actions={<a href={`#${routes.realMoney}`}>Go on to real money</a>}
        >
          <DemoButtons onStart={setChosen} explained />
        </Card>
      )}
    </Page>
  );
}

export function OverviewPage() {
  const query = useOperation('get_first_steps', {});
  // The first result decides the layout, so it must not be a cached one from an earlier visit.
  if (!query.isFetchedAfterMount) return <LoadingPage title="Overview" />;
  return (
    <LoadedPage title="Overview" query={query}>
      {(steps) => <Overview steps={steps} />}
    </LoadedPage>
  );
}

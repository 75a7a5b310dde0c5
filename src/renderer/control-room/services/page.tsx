import { useOperation } from '../../client/operations.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { Page } from '../../ui/layout.tsx';
import { NetworkNote } from '../../ui/network.tsx';
import { Explained, Notice } from '../../ui/notice.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { PageNetwork, useChosenNetwork } from '../networks.tsx';
import { FindSellers } from '../scout/find-sellers.tsx';
import { AddSeller } from '../sellers/add-seller.tsx';
import { Permits } from '../sellers/permits.tsx';
import { ServiceCard } from './service-card.tsx';

export function ServicesPage() {
  const [network, setNetwork] = useChosenNetwork();
  const actions = (
    <>
      <PageNetwork value={network} onChange={setNetwork} />
      {network !== 'sandbox' && (
        <DialogButton dialog={<AddSeller network={network} />}>Add a seller</DialogButton>
      )}
    </>
  );
  return (
    <Page
      title="Sellers and permits"
      summary={
        <>
          What agents may pay for, and at what price. <NetworkNote network={network} />
        </>
      }
      actions={actions}
    >
      {network !== 'sandbox' && <Permits network={network} />}
      <Loaded query={useOperation('list_catalogue', { network })}>
        {({ services, problem }) => (
          <>
            {problem && (
              <Notice tone="warning" title="Nothing can be bought on this network now">
                <Explained message={problem} />
              </Notice>
            )}
            {!problem && services.length === 0 && (
              <Empty title="No services">
                A service is one request that agents buy by name. Add a seller by pasting its URL.
              </Empty>
            )}
            <div className="columns">
              {services.map((service) => (
                <ServiceCard key={`${network}/${service.id}`} service={service} />
              ))}
            </div>
          </>
        )}
      </Loaded>
      {network !== 'sandbox' && <FindSellers key={network} network={network} />}
    </Page>
  );
}

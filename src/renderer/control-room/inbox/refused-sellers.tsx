import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Explained, Notice } from '../../ui/notice.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { InboxList } from './item.tsx';
import { PermitDialog } from '../sellers/permit-dialog.tsx';

const MOST_PATHS_SHOWN = 5;

type Seller = Output<'list_refused_sellers'>['sellers'][number];

const keyOf = ({ network, origin }: Seller) => `${network} ${origin}`;

function RefusedSeller({ seller }: { seller: Seller }) {
  const { network, host, origin, agents, paths, price, last_asked_at, is_private, permit, problem } = seller;
  return (
    <li className="stack">
      <h3>{host}</h3>
      <Facts
        facts={{
          'Asked by': (
            <>
              {agents.join(', ')}, last at <Time at={last_asked_at} />
            </>
          ),
          For: paths.slice(0, MOST_PATHS_SHOWN).map((path) => <p key={path}>{path}</p>),
          Price: price ? <Usdc atomic={price} /> : 'Not known, since it was not contacted',
          Network: <NetworkName network={network} />,
          'Would permit': permit && `${permit.match}, for ${permit.agents?.join(', ') ?? 'all agents'}`,
        }}
      />
      {is_private && network !== 'local' && (
        <Notice tone="warning">
          This address is on your own machine or network. Permit it only if you run this seller.
        </Notice>
      )}
      {problem && (
        <Notice tone="warning">
          <Explained message={problem} />
        </Notice>
      )}
      <div className="row">
        {permit && (
          <>
            <OperationButton look="primary" about={`for ${host}`} operation="add_permit" input={permit}>
              Permit up to {formatUsdc(permit.max_amount)} USDC a call
            </OperationButton>
            <DialogButton about={`for ${host}`} dialog={<PermitDialog initial={permit} />}>
              Choose the terms
            </DialogButton>
          </>
        )}
        <OperationButton about={host} operation="dismiss_refused_seller" input={{ network, origin }}>
          Dismiss
        </OperationButton>
      </div>
    </li>
  );
}

export function RefusedSellers() {
  const sellers = useOperation('list_refused_sellers', {}).data?.sellers ?? [];
  // A new ask goes last, or it could take another's place under the pointer just before a click.
  const [order, setOrder] = useState<string[]>([]);
  const unseen = sellers.map(keyOf).filter((key) => !order.includes(key));
  if (unseen.length > 0) setOrder([...order, ...unseen]);
  const place = (seller: Seller) => order.indexOf(keyOf(seller));
  const items = sellers
    .toSorted((one, other) => place(one) - place(other))
    .map((seller) => <RefusedSeller key={keyOf(seller)} seller={seller} />);
  return <InboxList title="Sellers that agents asked for" items={items} />;
}

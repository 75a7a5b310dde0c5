import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { type Output, useAction, useOperation } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import { ErrorNotice, Explained, Notice } from '../../ui/notice.tsx';
import { PermitDialog } from './permit-dialog.tsx';

const MOST_PATHS_SHOWN = 5;

type Seller = Output<'list_refused_sellers'>['sellers'][number];

const keyOf = ({ network, origin }: Seller) => `${network} ${origin}`;

function RefusedSeller({ seller }: { seller: Seller }) {
  const { network, host, origin, agents, paths, price, last_asked_at, is_private, permit, problem } = seller;
  const [add, dismiss] = [useAction('add_permit'), useAction('dismiss_refused_seller')];
  const whose = <span className="visually-hidden">: {host}</span>;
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
          This address is on your own machine or network, and is no public seller.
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
            <Button look="primary" busy={add.isPending} onClick={() => add.mutate(permit)}>
              Permit up to {formatUsdc(permit.max_amount)} USDC a call{whose}
            </Button>
            <DialogButton dialog={(close) => <PermitDialog initial={permit} onClose={close} />}>
              Choose the terms{whose}
            </DialogButton>
          </>
        )}
        <Button busy={dismiss.isPending} onClick={() => dismiss.mutate({ network, origin })}>
          Dismiss{whose}
        </Button>
      </div>
      <ErrorNotice error={add.error ?? dismiss.error} />
    </li>
  );
}

/** For Needs you. */
export function RefusedSellers() {
  const sellers = useOperation('list_refused_sellers', {}).data?.sellers ?? [];
  // A new ask goes last, or it could take another's place under the pointer just before a click.
  const [order, setOrder] = useState<string[]>([]);
  const unseen = sellers.map(keyOf).filter((key) => !order.includes(key));
  if (unseen.length > 0) setOrder([...order, ...unseen]);
  if (sellers.length === 0) return null;
  const place = (seller: Seller) => order.indexOf(keyOf(seller));
  return (
    <Card title="Sellers that agents asked for" flush>
      <ol className="inbox divided">
        {sellers
          .toSorted((one, other) => place(one) - place(other))
          .map((seller) => (
            <RefusedSeller key={keyOf(seller)} seller={seller} />
          ))}
      </ol>
    </Card>
  );
}

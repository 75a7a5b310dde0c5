import { explorerUrl } from '../../../shared/networks.ts';
import { count } from '../../../shared/words.ts';
import { Copyable } from '../../ui/copy.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Stat, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { OutsideLink } from '../../ui/outside-link.tsx';
import { Loaded } from '../../ui/states.tsx';
import { useStatus, type Status } from '../shop.tsx';
import { Balance } from './balance.tsx';
import { ExportKey, Withdraw } from './dialogs.tsx';
import { Transfers } from './transfers.tsx';

function Wallet({ status }: { status: Status }) {
  const { network, address, refunds_due_count: owed } = status;
  const url = explorerUrl(network, 'address', address);
  const actions = (
    <>
      {url && <OutsideLink url={url}>Explorer</OutsideLink>}
      {network !== 'local' && (
        <DialogButton dialog={(close) => <ExportKey network={network} onClose={close} />}>
          Back up the key
        </DialogButton>
      )}
      <DialogButton look="primary" dialog={(close) => <Withdraw status={status} onClose={close} />}>
        Withdraw
      </DialogButton>
    </>
  );
  return (
    <>
      <div className="stats">
        <Balance balances={status.balances} />
        <Stat label="Owed" note={owed > 0 ? `For ${count(owed, 'order')}` : 'No refund is due'}>
          <Usdc atomic={status.refunds_due} />
        </Stat>
        <Stat label="Refunded" note="In all">
          <Usdc atomic={status.refunded} />
        </Stat>
      </div>
      <Card title="Your wallet" actions={actions}>
        <p>Buyers pay this address. Selling needs no SOL; each refund and withdrawal takes a little.</p>
        <Copyable text={address} what="the vendor's address" />
      </Card>
      <Transfers />
    </>
  );
}

export function WalletPage() {
  return <Loaded query={useStatus()}>{(status) => <Wallet status={status} />}</Loaded>;
}

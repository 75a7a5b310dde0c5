import { type ChainNetwork, chainOn, explorerUrl } from '../../../shared/networks.ts';
import { count } from '../../../shared/words.ts';
import { Copyable } from '../../ui/copy.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Stat, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { OutsideLink } from '../../ui/outside-link.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { amountOf, TransferTable } from '../../ui/transfer.tsx';
import { type ChainStatus, useStatus, type Status } from '../shop.tsx';
import { Balance } from './balance.tsx';
import { ExportKey, Withdraw } from './dialogs.tsx';

const TRANSFERS_SHOWN = 10;

function Transfers({ network }: { network: ChainNetwork }) {
  const empty = (
    <Empty title="Nothing has been sent">Each refund and withdrawal appears here, with its receipt.</Empty>
  );
  return (
    <Card title="Refunds and withdrawals" flush>
      <Paged operation="vendor_transfers" input={{ network, limit: TRANSFERS_SHOWN }}>
        {({ transfers }) => <TransferTable transfers={transfers} empty={empty} />}
      </Paged>
    </Card>
  );
}

function Wallet({ network, wallet }: { network: ChainNetwork; wallet: ChainStatus }) {
  const { chain, address, balances } = wallet;
  const { title, coin } = chainOn(network, chain);
  const url = explorerUrl(network, 'address', address, chain);
  const actions = (
    <>
      {url && <OutsideLink url={url}>Explorer</OutsideLink>}
      {network !== 'local' && (
        <DialogButton dialog={<ExportKey network={network} chain={chain} />}>Back up the key</DialogButton>
      )}
      <DialogButton look="primary" dialog={<Withdraw wallet={wallet} />}>
        Withdraw
      </DialogButton>
    </>
  );
  return (
    <Card title={`Your wallet on ${title}`} actions={actions}>
      <p>
        {balances.known
          ? `It holds ${amountOf('usdc', balances.usdc ?? '0')} and ${amountOf(coin.asset, balances.native)}.`
          : balances.reason}{' '}
        Buyers pay this address. Selling needs no {coin.symbol}; each refund and withdrawal takes a little
        {coin.asset === 'sol' ? '.' : ', or else the facilitator is asked to pay.'}
      </p>
      <Copyable text={address} what={`the vendor's address on ${title}`} />
    </Card>
  );
}

function Wallets({ status }: { status: Status }) {
  const owed = status.refunds_due_count;
  return (
    <>
      <div className="stats">
        <Balance status={status} />
        <Stat label="Owed" note={owed > 0 ? `For ${count(owed, 'order')}` : 'No refund is due'}>
          <Usdc atomic={status.refunds_due} />
        </Stat>
        <Stat label="Refunded" note="In all">
          <Usdc atomic={status.refunded} />
        </Stat>
      </div>
      {status.chains.map((wallet) => (
        <Wallet key={wallet.chain} network={status.network} wallet={wallet} />
      ))}
      <Transfers network={status.network} />
    </>
  );
}

export function WalletPage() {
  return <Loaded query={useStatus()}>{(status) => <Wallets status={status} />}</Loaded>;
}

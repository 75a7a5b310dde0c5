import { QRCodeSVG } from 'qrcode.react';
import { formatCoin } from '../../../shared/amount.ts';
import {
  type ChainNetwork,
  chainOf,
  type ChainRef,
  isPublic,
  LOCAL_SOLANA,
} from '../../../shared/networks.ts';
import { useOperation, type Output } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { useDialog } from '../../ui/dialog.tsx';
import { Stat, Time, Usdc } from '../../ui/figures.tsx';
import { Explained, Notice } from '../../ui/notice.tsx';
import { OutsideLink } from '../../ui/outside-link.tsx';
import { Loaded } from '../../ui/states.tsx';
import { useSetups } from '../networks.tsx';
import { Allowance } from './allowance.tsx';
import { OpenTokenAccount } from './token-account.tsx';

type Wallet = Output<'get_wallet'>;

/** A public node limits its callers, and payments need that allowance more than this page does. */
const NODE_THROTTLE_MS = 3000;

/** For the coin that pays fees, on test chains. Circle's faucet has the USDC of all of them. */
const COIN_FAUCETS: Record<string, string> = {
  solana: 'https://faucet.solana.com',
  base: 'https://portal.cdp.coinbase.com/products/faucet',
};

export function useWallet({ network, chain }: ChainRef) {
  return useOperation(
    'get_wallet',
    { network, chain },
    { throttleMs: isPublic(network) ? NODE_THROTTLE_MS : 0 },
  );
}

/** Solana, except on a system where it cannot run. The local Base is not started only to be shown. */
export function useFirstLocalChain(): ChainRef {
  return useWallet(LOCAL_SOLANA).data?.address === null ? { network: 'local', chain: 'base' } : LOCAL_SOLANA;
}

function Figures({ wallet: { network, chain, balances, problem } }: { wallet: Wallet }) {
  const { coin, family } = chainOf({ network, chain });
  const [openAccount, dialog] = useDialog(isPublic(network) && <OpenTokenAccount on={{ network, chain }} />);
  if (!balances)
    return (
      <Notice tone="warning" title="The balances are unknown">
        {problem && <Explained message={problem} />}
      </Notice>
    );
  const coins = formatCoin(balances.native, coin);
  const noAccount = (
    <>
      No USDC account yet. A first deposit usually opens one.{' '}
      {isPublic(network) && balances.native !== '0' && (
        <Button look="link" onClick={openAccount}>
          Open it now
        </Button>
      )}
    </>
  );
  return (
    <>
      {dialog}
      {balances.frozen_by_issuer && (
        <Notice tone="bad">USDC's issuer has frozen this account, so it cannot pay.</Notice>
      )}
      <div className="stats">
        <Stat
          label="For purchases"
          note={balances.has_token_account ? 'Caps limit how much of it agents can spend' : noAccount}
        >
          <Usdc atomic={balances.usdc} />
        </Stat>
        <Stat
          label="For fees"
          note={
            family === 'evm'
              ? "Purchases at a fixed price need none: the seller's side pays their fees"
              : "Purchases need none: the seller's side pays their fees"
          }
        >
          <span title={coins}>{coins.replace(/(\.\d{6})\d+/, '$1…')}</span>
          <span className="unit"> {coin.symbol}</span>
        </Stat>
        {balances.allowance !== undefined && (
          <Allowance on={{ network, chain }} amount={balances.allowance} />
        )}
      </div>
    </>
  );
}

function Address({ address, wallet }: { address: string; wallet: Wallet }) {
  const { network, chain, funding, explorer_url } = wallet;
  const coinFaucet = COIN_FAUCETS[chain];
  return (
    <div className="address">
      {/* Real funds sent to the local wallet would sit under a key that is not encrypted, so it offers no code to scan. */}
      {isPublic(network) && (
        <QRCodeSVG value={address} size={136} marginSize={4} title="The address as a QR code" />
      )}
      <div className="stack">
        <Copyable text={address} what="the address" />
        <p className="verbatim">{funding}</p>
        {explorer_url && (
          <div className="row">
            {network === 'devnet' && (
              <>
                <OutsideLink url="https://faucet.circle.com">USDC faucet</OutsideLink>
                {coinFaucet && (
                  <OutsideLink url={coinFaucet}>{chainOf({ network, chain }).coin.symbol} faucet</OutsideLink>
                )}
              </>
            )}
            <OutsideLink url={explorer_url}>Explorer</OutsideLink>
          </div>
        )}
      </div>
    </div>
  );
}

export function Balances({ on }: { on: ChainRef }) {
  return (
    <Loaded query={useWallet(on)}>
      {(wallet) => (
        <>
          <Figures wallet={wallet} />
          {wallet.address && <Address address={wallet.address} wallet={wallet} />}
        </>
      )}
    </Loaded>
  );
}

/** A deposit changes nothing in the ledger, so nothing announces it. */
export function CheckAgain({ on }: { on: ChainRef }) {
  const query = useWallet(on);
  return (
    <>
      {query.data?.balances && (
        <span className="muted">
          Checked <Time at={query.dataUpdatedAt} />
        </span>
      )}
      <Button small onClick={() => void query.refetch()}>
        Check again
      </Button>
    </>
  );
}

function WalletFunds({ on, isNamed }: { on: ChainRef; isNamed: boolean }) {
  const { data } = useWallet(on);
  if (!data) return null;
  const wallet = isNamed ? `The ${chainOf(on).title} wallet` : 'The wallet';
  return (
    <a href="#wallet">
      {data.balances ? (
        <>
          {wallet} holds <Usdc atomic={data.balances.usdc} />
        </>
      ) : (
        `${wallet}'s balance is unknown`
      )}
    </a>
  );
}

const LocalFunds = () => <WalletFunds on={useFirstLocalChain()} isNamed />;

/** A cap may allow more than the wallets hold. */
export function Funds({ network }: { network: ChainNetwork }) {
  const wallets = useSetups().filter((setup) => setup.network === network && setup.enabled && setup.wallet);
  if (!isPublic(network)) return <LocalFunds />;
  return wallets.map((on) => <WalletFunds key={on.chain} on={on} isNamed={wallets.length > 1} />);
}

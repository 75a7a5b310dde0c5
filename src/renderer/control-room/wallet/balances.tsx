import { QRCodeSVG } from 'qrcode.react';
import { useState } from 'react';
import { formatSol } from '../../../shared/amount.ts';
import { isPublic, type ChainNetwork } from '../../../shared/networks.ts';
import { useOperation, type Output } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { Stat, Time, Usdc } from '../../ui/figures.tsx';
import { Notice } from '../../ui/notice.tsx';
import { OutsideLink } from '../../ui/outside-link.tsx';
import { Loaded } from '../../ui/states.tsx';
import { OpenTokenAccount } from './token-account.tsx';

type Wallet = Output<'get_wallet'>;

/** A public node limits its callers, and payments need that allowance more than this page does. */
const NODE_THROTTLE_MS = 3000;

export function useWallet(network: ChainNetwork) {
  return useOperation('get_wallet', { network }, { throttleMs: isPublic(network) ? NODE_THROTTLE_MS : 0 });
}

function Figures({ wallet: { network, balances, problem } }: { wallet: Wallet }) {
  const [opening, setOpening] = useState(false);
  if (!balances)
    return (
      <Notice tone="warning" title="The balances are unknown">
        {problem}
      </Notice>
    );
  const noAccount = (
    <>
      No USDC account yet. A first deposit usually opens one.{' '}
      {isPublic(network) && (
        <Button look="link" onClick={() => setOpening(true)}>
          Open it now
        </Button>
      )}
    </>
  );
  return (
    <>
      {opening && isPublic(network) && (
        <OpenTokenAccount network={network} onClose={() => setOpening(false)} />
      )}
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
        <Stat label="For fees" note="Purchases need none: the seller's side pays their fees">
          {formatSol(balances.native)}
          <span className="unit"> SOL</span>
        </Stat>
      </div>
    </>
  );
}

function Address({
  address,
  wallet: { network, funding, explorer_url },
}: {
  address: string;
  wallet: Wallet;
}) {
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
                <OutsideLink url="https://faucet.solana.com">SOL faucet</OutsideLink>
              </>
            )}
            <OutsideLink url={explorer_url}>Explorer</OutsideLink>
          </div>
        )}
      </div>
    </div>
  );
}

export function Balances({ network }: { network: ChainNetwork }) {
  return (
    <Loaded query={useWallet(network)}>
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
export function CheckAgain({ network }: { network: ChainNetwork }) {
  const query = useWallet(network);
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

/** A cap may allow more than the wallet holds. */
export function Funds({ network }: { network: ChainNetwork }) {
  const { data } = useWallet(network);
  if (!data) return null;
  return (
    <a href="#wallet">
      {data.balances ? (
        <>
          The wallet holds <Usdc atomic={data.balances.usdc} />
        </>
      ) : (
        "The wallet's balance is unknown"
      )}
    </a>
  );
}

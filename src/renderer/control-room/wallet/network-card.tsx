import { useId, useState } from 'react';
import { chainOf, chainsOn, type PublicChainRef, type PublicNetwork } from '../../../shared/networks.ts';
import { askPassphrase } from '../../client/authority.ts';
import { useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Choice } from '../../ui/choice.tsx';
import { DialogButton, useDialog } from '../../ui/dialog.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { rememberNetwork, type Setup } from '../networks.tsx';
import { Balances, CheckAgain, useFirstLocalChain } from './balances.tsx';
import { FundWallet } from './fund.tsx';
import { BackUpPrompt, CreateWallet, ExportKey, ImportWallet } from './keys.tsx';
import { DisableNetwork, EnableNetwork } from './network-dialogs.tsx';
import { Withdraw } from './withdraw.tsx';

const ABOUT = {
  devnet: 'Test USDC, on public test chains. Try a seller here before you risk anything.',
  mainnet: 'Real USDC. Each chain stays off until you turn it on.',
};

/** The buttons that turn a chain on and off. */
function Switches({ setup }: { setup: Setup }) {
  const { network, chain, enabled } = setup;
  const hasPassphrase = useOperation('get_custody', {}).data?.passphrase_set;
  const [open, dialog] = useDialog(<EnableNetwork setup={setup} />);
  async function edit() {
    if (hasPassphrase !== false || (await askPassphrase('PASSPHRASE_NOT_SET'))) open();
  }
  return (
    <>
      <Button small onClick={() => void edit()}>
        {enabled ? 'Change node' : `Turn ${chainOf(setup).title} on`}
      </Button>
      {enabled && (
        <DialogButton small dialog={<DisableNetwork on={{ network, chain }} />}>
          Turn off
        </DialogButton>
      )}
      {dialog}
    </>
  );
}

export function NewWalletButtons({ on }: { on: PublicChainRef }) {
  return (
    <>
      <DialogButton look="primary" dialog={<CreateWallet on={on} />}>
        Create a wallet
      </DialogButton>
      <DialogButton dialog={<ImportWallet on={on} />}>Import a key</DialogButton>
    </>
  );
}

function ChainWallet({ setup }: { setup: Setup }) {
  const { network, chain, enabled, wallet, rpc_origin, facilitator_origin } = setup;
  const on = { network, chain };
  const titleId = useId();
  const walletButtons = (
    <>
      <DialogButton dialog={<Withdraw on={on} />}>Withdraw</DialogButton>
      <DialogButton dialog={<ExportKey on={on} />}>Export key</DialogButton>
    </>
  );
  return (
    <section className="chain" aria-labelledby={titleId}>
      <div className="row spread">
        <div className="row">
          <h3 id={titleId}>{chainOf(on).title}</h3>
          <Badge tone={enabled ? 'good' : 'neutral'}>{enabled ? 'On' : 'Off'}</Badge>
        </div>
        <div className="row">
          {wallet && <CheckAgain on={on} />}
          <Switches setup={setup} />
        </div>
      </div>
      {enabled && !wallet && (
        <Setting actions={<NewWalletButtons on={on} />}>
          It has no wallet yet. A new one, used for nothing else, is safest.
        </Setting>
      )}
      {wallet && (
        <>
          <BackUpPrompt backedUp={setup.backed_up} />
          <Balances on={on} />
        </>
      )}
      {(enabled || wallet) && (
        <Setting actions={wallet && walletButtons}>
          <span className="muted">
            {enabled
              ? `Node ${rpc_origin}${facilitator_origin ? ` · facilitator ${facilitator_origin}` : ''}`
              : 'It is off, so nothing is bought here. The wallet and its funds are kept.'}
          </span>
        </Setting>
      )}
    </section>
  );
}

export function NetworkCard({ network, setups }: { network: PublicNetwork; setups: Setup[] }) {
  const ready = setups.filter(({ enabled, wallet }) => enabled && wallet);
  const isInUse = setups.some(({ enabled, wallet }) => enabled || wallet);
  const actions = isInUse && (
    <>
      {network === 'mainnet' && <NetworkName network={network} />}
      {setups.filter(({ enabled }) => enabled).length > 1 && (
        <DialogButton small dialog={<DisableNetwork on={{ network }} />}>
          Turn all chains off
        </DialogButton>
      )}
    </>
  );
  return (
    <Card title={NETWORK_NAMES[network]} actions={actions}>
      {ready.length === 0 ? (
        <p>{ABOUT[network]}</p>
      ) : (
        <p>
          To buy here,{' '}
          <a href="#services" onClick={() => rememberNetwork(network)}>
            approve a seller
          </a>{' '}
          and <a href="#agents">grant an agent</a> this network. One set of caps covers all its chains, and
          Governor takes the cheapest offer that a wallet can pay.
        </p>
      )}
      {setups.map((setup) => (
        <ChainWallet key={setup.chain} setup={setup} />
      ))}
    </Card>
  );
}

/** One chain at a time, since each starts only when it is used. */
export function LocalCard() {
  const first = useFirstLocalChain();
  const [chain = first.chain, setChain] = useState<string>();
  const on = { network: 'local', chain } as const;
  const actions = (
    <>
      <CheckAgain on={on} />
      <DialogButton small dialog={<FundWallet on={on} />}>
        Add play money
      </DialogButton>
      <Choice
        label="Local chain"
        options={chainsOn('local').map(({ name }) => name)}
        nameOf={(name) => chainOf({ ...on, chain: name }).title}
        value={chain}
        onChange={setChain}
      />
    </>
  );
  return (
    <Card title={NETWORK_NAMES.local} actions={actions}>
      <Balances key={chain} on={on} />
    </Card>
  );
}

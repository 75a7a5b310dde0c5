import { useState } from 'react';
import { isRealMoney } from '../../../shared/networks.ts';
import { askPassphrase } from '../../client/authority.ts';
import { useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { rememberNetwork } from '../networks.tsx';
import { Balances, CheckAgain } from './balances.tsx';
import { BackUpPrompt, CreateWallet, ExportKey, ImportWallet } from './keys.tsx';
import { DisableNetwork, EnableNetwork, type Setup } from './network-dialogs.tsx';
import { Withdraw } from './withdraw.tsx';

const WHEN_OFF = {
  devnet: "Test money on Solana's public test network. Try a seller here before you risk anything.",
  mainnet: 'Real USDC. It stays off until you turn it on.',
};

function Connection({ setup }: { setup: Setup }) {
  const { network, enabled, rpc_origin, facilitator_origin, wallet } = setup;
  const hasPassphrase = useOperation('get_custody', {}).data?.passphrase_set;
  const [editing, setEditing] = useState(false);
  const edit = async () => setEditing(hasPassphrase !== false || (await askPassphrase('PASSPHRASE_NOT_SET')));
  const actions = (
    <>
      <Button small={enabled} onClick={() => void edit()}>
        {enabled ? 'Change node' : `Turn ${NETWORK_NAMES[network]} on`}
      </Button>
      {enabled && (
        <DialogButton small dialog={(close) => <DisableNetwork network={network} onClose={close} />}>
          Turn off
        </DialogButton>
      )}
      {editing && <EnableNetwork setup={setup} onClose={() => setEditing(false)} />}
    </>
  );
  return (
    <Setting actions={actions}>
      {enabled ? (
        <span className="muted">
          Node {rpc_origin}
          {facilitator_origin && ` · facilitator ${facilitator_origin}`}
        </span>
      ) : wallet ? (
        'It is off, so nothing is bought here. The wallet and its funds are kept.'
      ) : (
        WHEN_OFF[network]
      )}
    </Setting>
  );
}

export function NetworkCard({ setup }: { setup: Setup }) {
  const { network, enabled, wallet } = setup;
  const marks = (
    <>
      {wallet && <CheckAgain network={network} />}
      {isRealMoney(network) && (enabled || wallet) && <NetworkName network={network} />}
      <Badge tone={enabled ? 'good' : 'neutral'}>{enabled ? 'On' : 'Off'}</Badge>
    </>
  );
  const waysIn = (
    <>
      <DialogButton look="primary" dialog={(close) => <CreateWallet network={network} onClose={close} />}>
        Create a wallet
      </DialogButton>
      <DialogButton dialog={(close) => <ImportWallet network={network} onClose={close} />}>
        Import a key
      </DialogButton>
    </>
  );
  const waysOut = (
    <>
      <DialogButton dialog={(close) => <Withdraw network={network} onClose={close} />}>Withdraw</DialogButton>
      <DialogButton dialog={(close) => <ExportKey network={network} onClose={close} />}>
        Export key
      </DialogButton>
    </>
  );
  return (
    <Card title={NETWORK_NAMES[network]} actions={marks}>
      {enabled && !wallet && (
        <Setting actions={waysIn}>It has no wallet yet. A new one, used for nothing else, is safest.</Setting>
      )}
      {wallet && (
        <>
          <BackUpPrompt backedUp={setup.backed_up} />
          <Balances network={network} />
          <Setting actions={waysOut}>
            To buy here,{' '}
            <a href="#services" onClick={() => rememberNetwork(network)}>
              approve a seller
            </a>{' '}
            and <a href="#agents">grant an agent</a> this network.
          </Setting>
        </>
      )}
      <Connection setup={setup} />
    </Card>
  );
}

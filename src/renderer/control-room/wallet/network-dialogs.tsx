import { chainOf, isRealMoney, MAINNET_CONFIRMATION, type PublicNetwork } from '../../../shared/networks.ts';
import { OperationDialog } from '../../ui/dialog.tsx';
import { TextField, useTexts } from '../../ui/fields.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import type { Setup } from '../networks.tsx';

export function EnableNetwork({ setup }: { setup: Setup }) {
  const { network, chain, enabled, rpc_origin, facilitator_origin } = setup;
  const { title, family, coin } = chainOf(setup);
  const [{ rpcUrl, facilitatorUrl, confirmation }, bind] = useTexts({
    rpcUrl: '',
    facilitatorUrl: '',
    confirmation: '',
  });
  const mustConfirm = isRealMoney(network) && !enabled;
  const input = {
    network,
    chain,
    confirmation,
    rpc_url: rpcUrl.trim() || undefined,
    facilitator_url: facilitatorUrl.trim() || undefined,
  };

  return (
    <OperationDialog
      title={enabled ? `Change the ${title} node` : `Turn ${title} on`}
      does={enabled ? 'Check and save' : 'Check and turn on'}
      operation="enable_network"
      input={input}
    >
      {mustConfirm && (
        <Notice tone="warning">
          <NetworkName network={network} /> Payments cannot be undone. Keep in this wallet only what you would
          let agents spend.
        </Notice>
      )}
      <TextField
        label="RPC URL"
        hint={`Leave it empty to use ${rpc_origin}. Governor relies on this node to say whether a payment went through, so choose one that you trust.`}
        {...bind('rpcUrl')}
      />
      <TextField
        label="Facilitator URL (optional)"
        hint={
          facilitator_origin
            ? `Leave it empty to keep ${facilitator_origin}.`
            : family === 'evm'
              ? `It sends your withdrawals while the wallet has no ${coin.symbol} for the fee.`
              : 'A service that submits x402 payments. You do not need one to buy.'
        }
        {...bind('facilitatorUrl')}
      />
      {mustConfirm && (
        <TextField
          label={`To confirm, type: ${MAINNET_CONFIRMATION}`}
          error={
            confirmation.trim().toLowerCase() === MAINNET_CONFIRMATION ? null : 'Type those words exactly.'
          }
          {...bind('confirmation')}
        />
      )}
    </OperationDialog>
  );
}

/** With no `chain`, it turns off every chain of the network. */
export function DisableNetwork({ on }: { on: { network: PublicNetwork; chain?: string } }) {
  const { network, chain } = on;
  return (
    <OperationDialog
      danger
      title={`Turn ${chain ? chainOf({ network, chain }).title : NETWORK_NAMES[network]} off?`}
      does="Turn it off"
      operation="disable_network"
      input={on}
    >
      <p>
        {chain
          ? 'Nothing more is bought on this chain. Its wallet and funds are kept, and its open holds still end.'
          : 'Nothing more is bought on any of its chains. Their wallets and funds are kept, and open holds still end. Model calls need no chain, so freeze spending to stop those too.'}
      </p>
    </OperationDialog>
  );
}

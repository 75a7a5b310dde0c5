import { useState } from 'react';
import {
  chainOf,
  isRealMoney,
  MAINNET_CONFIRMATION,
  type PublicChainRef,
  type PublicNetwork,
} from '../../../shared/networks.ts';
import { useAction } from '../../client/operations.ts';
import { ActionDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import { Notice } from '../../ui/notice.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import type { Setup } from '../networks.tsx';

export interface ChainDialogProps {
  on: PublicChainRef;
  onClose: () => void;
}

export function EnableNetwork({ setup, onClose }: { setup: Setup; onClose: () => void }) {
  const { network, chain, enabled, rpc_origin, facilitator_origin } = setup;
  const { title, family, coin } = chainOf(setup);
  const enable = useAction('enable_network', onClose);
  const [rpcUrl, setRpcUrl] = useState('');
  const [facilitatorUrl, setFacilitatorUrl] = useState('');
  const [confirmation, setConfirmation] = useState('');
  const mustConfirm = isRealMoney(network) && !enabled;
  const submit = () =>
    enable.mutate({
      network,
      chain,
      confirmation,
      rpc_url: rpcUrl.trim() || undefined,
      facilitator_url: facilitatorUrl.trim() || undefined,
    });

  return (
    <ActionDialog
      title={enabled ? `Change the ${title} node` : `Turn ${title} on`}
      does={enabled ? 'Check and save' : 'Check and turn on'}
      action={enable}
      onSubmit={submit}
      onClose={onClose}
    >
      {mustConfirm && (
        <Notice tone="warning">
          <NetworkName network={network} /> Payments cannot be undone. Keep in this wallet only what you would
          let agents spend.
        </Notice>
      )}
      <TextField
        label="RPC URL"
        hint={`Leave it empty to use ${rpc_origin}. Holds end on this node's word, so choose one that you trust.`}
        value={rpcUrl}
        onChange={setRpcUrl}
      />
      <TextField
        label="Facilitator URL (optional)"
        hint={
          facilitator_origin
            ? `Leave it empty to keep ${facilitator_origin}.`
            : family === 'evm'
              ? `It sends your withdrawals while the wallet has no ${coin.symbol} for the fee.`
              : 'Governor checks that it supports this chain.'
        }
        value={facilitatorUrl}
        onChange={setFacilitatorUrl}
      />
      {mustConfirm && (
        <TextField
          label={`To confirm, type: ${MAINNET_CONFIRMATION}`}
          value={confirmation}
          error={
            confirmation.trim().toLowerCase() === MAINNET_CONFIRMATION ? null : 'Type those words exactly.'
          }
          onChange={setConfirmation}
        />
      )}
    </ActionDialog>
  );
}

/** With no `chain`, it turns off every chain of the network. */
export function DisableNetwork({
  on,
  onClose,
}: {
  on: { network: PublicNetwork; chain?: string };
  onClose: () => void;
}) {
  const { network, chain } = on;
  const disable = useAction('disable_network', onClose);
  return (
    <ActionDialog
      danger
      title={`Turn ${chain ? chainOf({ network, chain }).title : NETWORK_NAMES[network]} off?`}
      does="Turn it off"
      action={disable}
      onClose={onClose}
      onSubmit={() => disable.mutate(on)}
    >
      <p>
        {chain
          ? 'Nothing more is bought on this chain. Its wallet and funds are kept, and its open holds still end.'
          : 'Nothing more is bought on any of its chains. Their wallets and funds are kept, and open holds still end. Model calls need no chain, so freeze spending to stop those too.'}
      </p>
    </ActionDialog>
  );
}

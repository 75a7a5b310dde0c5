import { useState } from 'react';
import { isRealMoney, MAINNET_CONFIRMATION, type PublicNetwork } from '../../../shared/networks.ts';
import { useAction, type Output } from '../../client/operations.ts';
import { ActionDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import { Notice } from '../../ui/notice.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';

export type Setup = Output<'list_networks'>['networks'][number];

export interface NetworkDialogProps {
  network: PublicNetwork;
  onClose: () => void;
}

export function EnableNetwork({ setup, onClose }: { setup: Setup; onClose: () => void }) {
  const { network, enabled, rpc_origin, facilitator_origin } = setup;
  const enable = useAction('enable_network', onClose);
  const [rpcUrl, setRpcUrl] = useState('');
  const [facilitatorUrl, setFacilitatorUrl] = useState('');
  const [confirmation, setConfirmation] = useState('');
  const mustConfirm = isRealMoney(network) && !enabled;
  const submit = () =>
    enable.mutate({
      network,
      confirmation,
      rpc_url: rpcUrl.trim() || undefined,
      facilitator_url: facilitatorUrl.trim() || undefined,
    });

  return (
    <ActionDialog
      title={enabled ? `Change the ${NETWORK_NAMES[network]} node` : `Turn ${NETWORK_NAMES[network]} on`}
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
            : 'Governor checks that it supports this network.'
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

export function DisableNetwork({ network, onClose }: NetworkDialogProps) {
  const disable = useAction('disable_network', onClose);
  return (
    <ActionDialog
      danger
      title={`Turn ${NETWORK_NAMES[network]} off?`}
      does="Turn it off"
      action={disable}
      onClose={onClose}
      onSubmit={() => disable.mutate({ network })}
    >
      <p>Nothing more is bought there. Its wallet and funds are kept, and its open holds still end.</p>
    </ActionDialog>
  );
}

import { useState } from 'react';
import { chainOn, defaultNodeOf, type PublicNetwork, serverUrl } from '../../../shared/networks.ts';
import { useAction } from '../../client/operations.ts';
import { ActionDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { WholeField, wholeOf } from '../../ui/whole-field.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { usePassphraseIfSet, useShop } from '../shop.tsx';

/** A stored URL may hold an API key, so only its origin is shown, and an empty field keeps it. */
function useServerField(label: string, hint: string, storedOrigin: string | undefined, usual: string | null) {
  const [typed, setTyped] = useState(storedOrigin ? '' : (usual ?? ''));
  const url = typed.trim() || undefined;
  const fault = storedOrigin && !url ? undefined : serverUrl.safeParse(typed).error?.issues[0]?.message;
  const field = (
    <TextField
      label={label}
      hint={storedOrigin ? `Leave it empty to keep ${storedOrigin}.` : hint}
      value={typed}
      error={fault && `It ${fault}.`}
      onChange={setTyped}
    />
  );
  return [url, field] as const;
}

export function ChooseServers({ network, onClose }: { network: PublicNetwork; onClose: () => void }) {
  const { networkSetup: stored } = useShop();
  const save = useAction('vendor_set_network', onClose);
  const [rpc_url, rpcField] = useServerField(
    'RPC node',
    'The shop believes this node about who has paid. The public one limits how often it is asked.',
    stored?.rpc_origin,
    defaultNodeOf(network),
  );
  const [facilitator_url, facilitatorField] = useServerField(
    'Facilitator',
    "An x402 v2 facilitator for Solana. It puts buyers' payments on the chain, and pays their fees.",
    stored?.facilitator_origin,
    chainOn(network).defaultFacilitator,
  );
  const [port, setPort] = useState('');
  const [passphrase, field] = usePassphraseIfSet();
  return (
    <ActionDialog
      title={`Sell on ${NETWORK_NAMES[network]}`}
      does="Check and save"
      action={save}
      onClose={onClose}
      onSubmit={() => save.mutate({ network, rpc_url, facilitator_url, port: wholeOf(port), passphrase })}
    >
      {rpcField}
      {facilitatorField}
      {!stored && (
        <WholeField
          optional
          least={0}
          label="Port"
          hint="Optional. The shop starts on this machine only."
          value={port}
          onChange={setPort}
        />
      )}
      {field}
    </ActionDialog>
  );
}

import { useState } from 'react';
import {
  type Chain,
  chainOn,
  DEFAULT_CHAIN,
  isRealMoney,
  type PublicNetwork,
  serverUrl,
} from '../../../shared/networks.ts';
import { Choice } from '../../ui/choice.tsx';
import { OperationDialog } from '../../ui/dialog.tsx';
import { TextField, WholeField, wholeOf } from '../../ui/fields.tsx';
import { usePassphraseIfSet, useShop } from '../shop.tsx';
import { useCredentialFields } from './credentials.tsx';

/** A stored URL may hold an API key, so only its origin is shown, and an empty field keeps it. */
function useServerField(label: string, hint: string, storedOrigin: string | undefined, usual: string | null) {
  const [edited, setTyped] = useState<string>();
  const typed = edited ?? (storedOrigin ? '' : (usual ?? ''));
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

interface ServersProps {
  network: PublicNetwork;
  /** Those to choose from. */
  chains: readonly Chain[];
}

export function ChooseServers({ network, chains }: ServersProps) {
  const { networkSetup } = useShop();
  const [chain, setChain] = useState(chains[0]?.name ?? DEFAULT_CHAIN);
  const { title, defaultNode, defaultFacilitator } = chainOn(network, chain);
  const stored = networkSetup?.chains.find((one) => one.chain === chain);
  const [rpc_url, rpcField] = useServerField(
    'RPC node',
    'The shop relies on this node to confirm payments. The default public node is rate-limited.',
    stored?.rpc_origin,
    defaultNode,
  );
  const [facilitator_url, facilitatorField] = useServerField(
    'Facilitator',
    `An x402 v2 facilitator for ${title}. It puts buyers' payments on the chain, and pays their fees.`,
    stored?.facilitator_origin,
    defaultFacilitator,
  );
  const [credentials, credentialFields] = useCredentialFields(
    Boolean(stored?.credentials) && !facilitator_url,
  );
  const [port, setPort] = useState('');
  const [passphrase, field] = usePassphraseIfSet();
  return (
    <OperationDialog
      title={`Sell on ${title}${isRealMoney(network) ? ', for real money' : ''}`}
      does="Check and save"
      operation="vendor_set_network"
      input={{ network, chain, rpc_url, facilitator_url, ...credentials, port: wholeOf(port), passphrase }}
    >
      {chains.length > 1 && (
        <Choice
          label="Chain"
          options={chains.map(({ name }) => name)}
          nameOf={(name) => chainOn(network, name).title}
          value={chain}
          onChange={setChain}
        />
      )}
      {rpcField}
      {facilitatorField}
      {credentialFields}
      {!networkSetup && (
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
    </OperationDialog>
  );
}

import { useState } from 'react';
import { type ApiName, DEFAULT_BASE_URLS } from '../../../shared/model-calls.ts';
import { SUBSCRIPTION_NOTE } from '../../../shared/model-clients.ts';
import { CHAIN_NETWORKS, type ChainNetwork } from '../../../shared/networks.ts';
import { Choice } from '../../ui/choice.tsx';
import { OperationDialog } from '../../ui/dialog.tsx';
import { NameField, TextField, useTexts } from '../../ui/fields.tsx';
import { NetworkName, NetworkSelect } from '../../ui/network.tsx';
import { API_TITLES, type Provider, useProviders } from './providers.ts';

interface ProviderDialogProps {
  /** The provider that gets a new key or address. Without it, one is added. */
  replaced?: Provider;
  /** Makes it the first step of a flow, with the less usual fields folded away. */
  step?: { title: string; onDone: (provider: Provider) => void };
}

export function ProviderDialog({ replaced, step }: ProviderDialogProps) {
  const [api, setApi] = useState<ApiName>(replaced?.api ?? 'openai');
  const [network, setNetwork] = useState<ChainNetwork>(replaced?.network ?? 'mainnet');
  const [typedName, setTypedName] = useState(replaced?.provider_id);
  const [{ url, key, fields }, bind] = useTexts({
    url: replaced?.base_url ?? '',
    key: '',
    fields: replaced?.extra_fields.join(', ') ?? '',
  });
  const extra_fields = fields.split(/[\s,]+/).filter(Boolean);
  const provider_id = typedName?.trim() ?? api;
  const isTaken = useProviders().some((one) => one.provider_id === provider_id) && !replaced;
  const needsKey = url.trim() === '' || replaced?.has_key;
  return (
    <OperationDialog
      title={step?.title ?? (replaced ? `Edit ${replaced.provider_id}` : 'Add a provider')}
      does={replaced ? 'Save provider' : 'Add provider'}
      operation="add_provider"
      input={{ provider_id, api, network, base_url: url.trim() || undefined, api_key: key, extra_fields }}
      onDone={step?.onDone}
    >
      <fieldset className="row">
        <legend>API</legend>
        <Choice label="API" options={API_TITLES} value={api} onChange={setApi} />
        <span className="muted">
          Claude Code uses Anthropic's. Codex and most other servers use OpenAI's.
        </span>
      </fieldset>
      <TextField
        type="password"
        label="API key"
        hint="It is kept encrypted. No agent ever gets it, and it is never shown again."
        error={needsKey && !key.trim() ? 'Paste the key.' : null}
        {...bind('key')}
      />
      {step && <p className="muted">{SUBSCRIPTION_NOTE}</p>}
      <details open={!step}>
        <summary>Name, address and network</summary>
        <div className="stack">
          <NameField
            hint="Agents call it at /models/ and this name."
            value={typedName ?? api}
            readOnly={replaced !== undefined}
            isTaken={isTaken}
            onChange={setTypedName}
          />
          <TextField
            label="Base URL (optional)"
            hint="The key is sent there, and nowhere else."
            placeholder={DEFAULT_BASE_URLS[api]}
            error={network === 'local' && !url.trim() ? 'Give the address of a server of your own.' : null}
            {...bind('url')}
          />
          <TextField
            label="Extra fields (optional)"
            hint="A request with a field that Governor does not know is refused. Name any that cost nothing here."
            {...bind('fields')}
          />
          <NetworkSelect label="Counts as" options={CHAIN_NETWORKS} value={network} onChange={setNetwork} />
        </div>
      </details>
      <p className="muted">
        Its calls count against the caps of <NetworkName network={network} />, where $1 counts as 1 USDC. No
        wallet is needed.
      </p>
    </OperationDialog>
  );
}

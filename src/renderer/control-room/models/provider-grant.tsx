import type { Network } from '../../../shared/networks.ts';
import { useOperation } from '../../client/operations.ts';
import { Checkboxes } from '../../ui/fields.tsx';
import { ClientSettings } from './client-settings.tsx';
import { useProviders } from './providers.ts';

interface Granted {
  providers: string[];
  networks: Network[];
}

/** A provider is of no use without its network, so ticking one ticks that too. */
export function ProviderGrant({ grant, edit }: { grant: Granted; edit: (change: Granted) => void }) {
  const all = useProviders();
  const options = [...new Set([...all.map(({ provider_id }) => provider_id), ...grant.providers])];
  function change(providers: string[]) {
    const added = all.filter(
      ({ provider_id }) => providers.includes(provider_id) && !grant.providers.includes(provider_id),
    );
    edit({ providers, networks: [...new Set([...grant.networks, ...added.map(({ network }) => network)])] });
  }
  if (options.length === 0) return null;
  return (
    <fieldset>
      <legend>May call the models of</legend>
      <div className="row">
        <Checkboxes options={options} value={grant.providers} onChange={change} />
      </div>
    </fieldset>
  );
}

/** Shows nothing for an agent that has no provider. */
export function AgentModelSettings({ name, token }: { name: string; token: string }) {
  const granted = useOperation('get_agent', { name }).data?.providers ?? [];
  const providers = useProviders().filter(({ provider_id }) => granted.includes(provider_id));
  return <ClientSettings providers={providers} token={token} />;
}

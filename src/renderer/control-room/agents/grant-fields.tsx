import { useQueries } from '@tanstack/react-query';
import { useState } from 'react';
import type { PLAY_MONEY_ONLY } from '../../../shared/grant.ts';
import { isPublic, type Network, NETWORKS } from '../../../shared/networks.ts';
import { operationQuery, type Output } from '../../client/operations.ts';
import { Checkbox, Checkboxes, TextField, UsdcField } from '../../ui/fields.tsx';
import { localTime } from '../../ui/local-time.ts';
import { NetworkName } from '../../ui/network-name.tsx';
import { useNetworks } from '../networks.tsx';
import { CallDefaults } from './call-defaults.tsx';

export type Agent = Output<'list_agents'>['agents'][number];
type Grant = Pick<Agent, Exclude<keyof typeof PLAY_MONEY_ONLY, 'overrides_policy'>>;

interface ServicesProps {
  networks: Network[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

function Services({ networks, chosen, onChange }: ServicesProps) {
  const catalogues = useQueries({
    queries: networks.map((network) => operationQuery('list_catalogue', { network })),
  });
  const listed = catalogues.flatMap(({ data }) => data?.services.map(({ id }) => id) ?? []);
  return (
    <div className="row quoted">
      <Checkboxes options={[...new Set([...listed, ...chosen])]} value={chosen} onChange={onChange} />
      {chosen.length === 0 && <span className="muted">With none ticked, it can buy nothing.</span>}
    </div>
  );
}

/** Returns what has been edited, and the fields that edit it. */
export function useGrant(initial: Grant) {
  const [edits, setEdits] = useState<Partial<Grant>>({});
  const edit = (change: Partial<Grant>) => setEdits({ ...edits, ...change });
  const { networks, services, expires_at, governance } = { ...initial, ...edits };
  const [typedExpiry, setTypedExpiry] = useState(expires_at ? localTime(expires_at) : '');
  const turnedOn = useNetworks();
  const offered = NETWORKS.filter(
    (network) => turnedOn.includes(network) || initial.networks.includes(network),
  );
  const cap = (label: string, name: 'daily_cap' | 'session_cap' | 'per_call_cap') => (
    <UsdcField
      label={label}
      placeholder="The policy's"
      initial={initial[name]}
      onChange={(atomic) => edit({ [name]: atomic })}
    />
  );

  const fields = (
    <>
      <div>
        <div className="fields">
          {cap('Daily cap', 'daily_cap')}
          {cap('Session cap', 'session_cap')}
          {cap('Per-call cap', 'per_call_cap')}
        </div>
        <p className="muted">All optional. Where the policy's cap is lower, that one applies.</p>
      </div>
      <fieldset>
        <legend>May spend on</legend>
        <div className="row">
          <Checkboxes
            options={offered}
            nameOf={(network) => <NetworkName network={network} />}
            value={networks}
            onChange={(ticked) =>
              edit({
                networks: ticked,
                default_network:
                  ticked.length === 1 ? ticked[0] : ticked.find((one) => one === edits.default_network),
              })
            }
          />
        </div>
        {!offered.some(isPublic) && <p className="muted">Devnet and mainnet appear once they are on.</p>}
      </fieldset>
      <fieldset className="stack">
        <legend>May buy</legend>
        <Checkbox
          checked={services === null}
          onChange={(all) => edit({ services: all ? null : (initial.services ?? []) })}
        >
          Everything that you approve or permit
        </Checkbox>
        {services && (
          <Services networks={networks} chosen={services} onChange={(chosen) => edit({ services: chosen })} />
        )}
      </fieldset>
      <CallDefaults grant={{ ...initial, ...edits }} edit={edit} />
      <Checkbox checked={governance} onChange={(on) => edit({ governance: on })}>
        May check drift and release any agent's quarantined facts
      </Checkbox>
      <TextField
        type="datetime-local"
        label="Expires"
        hint="It is refused from then on. Leave it empty for never."
        max="9999-12-30T23:59"
        value={typedExpiry}
        onChange={(typed) => {
          setTypedExpiry(typed);
          edit({ expires_at: new Date(typed).toJSON() });
        }}
      />
    </>
  );
  return [edits, fields] as const;
}

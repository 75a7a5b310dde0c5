import { useQueries } from '@tanstack/react-query';
import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { perCallCapFor, type PLAY_MONEY_ONLY } from '../../../shared/grant.ts';
import { isPublic, type Network, NETWORKS } from '../../../shared/networks.ts';
import { operationQuery, type Output } from '../../client/operations.ts';
import { ExpiryField } from '../../ui/expiry-field.tsx';
import { Checkbox, Checkboxes, TextField, UsdcField } from '../../ui/fields.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { ProviderGrant } from '../models/provider-grant.tsx';
import { useNetworks } from '../networks.tsx';
import { CallDefaults } from './call-defaults.tsx';

export type Agent = Output<'list_agents'>['agents'][number];
type Grant = Pick<Agent, Exclude<keyof typeof PLAY_MONEY_ONLY, 'overrides_policy'>>;

const tagsIn = (typed: string) => [...new Set(typed.split(',').flatMap((tag) => tag.trim() || []))];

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

/** Returns what has been edited, and the fields that edit it. `isOpen` shows the less usual ones. */
export function useGrant(initial: Grant, { isOpen = true } = {}) {
  const [edits, setEdits] = useState<Partial<Grant>>({});
  const edit = (change: Partial<Grant>) => setEdits({ ...edits, ...change });
  const { networks, services, budget, governance } = { ...initial, ...edits };
  const [typedTags, setTypedTags] = useState(initial.tags.join(', '));
  const turnedOn = useNetworks();
  const offered = NETWORKS.filter(
    (network) => turnedOn.includes(network) || initial.networks.includes(network),
  );
  const cap = (
    label: string,
    name: 'budget' | `${'daily' | 'monthly' | 'session' | 'per_call'}_cap`,
    unset: string,
  ) => (
    <UsdcField
      label={label}
      placeholder={unset}
      initial={initial[name]}
      // Left empty beside a first budget, the per-call cap gets its default.
      onChange={(atomic) => edit({ [name]: atomic ?? (initial[name] === null ? undefined : null) })}
    />
  );
  const unset = budget ? 'None' : 'As in policy';
  const perCall = budget && !initial.budget ? formatUsdc(perCallCapFor(BigInt(budget))) : 'As in policy';

  const fields = (
    <>
      <div>
        <div className="fields">
          {cap('Budget', 'budget', 'None')}
          {cap('Per-call cap', 'per_call_cap', perCall)}
        </div>
        <p className="muted">
          A budget is a total that never renews, and the agent can share it with sub-agents. It replaces the
          policy's per-call, session and agent daily caps. The minute, payee and wallet caps still apply.
        </p>
      </div>
      <ExpiryField initial={initial.expires_at} onChange={(expires_at) => edit({ expires_at })} />
      <div className="fields">
        {cap('Session cap', 'session_cap', unset)}
        {cap('Daily cap', 'daily_cap', unset)}
        {cap('Monthly cap', 'monthly_cap', 'None')}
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
        {!offered.some(isPublic) && (
          <p className="muted">To choose Test money or Real money, first turn on a chain under Wallets.</p>
        )}
      </fieldset>
      <ProviderGrant grant={{ ...initial, ...edits }} edit={edit} />
      <CallDefaults grant={{ ...initial, ...edits }} edit={edit} />
      <details open={isOpen}>
        <summary>Services, governance and tags</summary>
        <div className="stack">
          <fieldset className="stack">
            <legend>May buy</legend>
            <Checkbox
              checked={services === null}
              onChange={(all) => edit({ services: all ? null : (initial.services ?? []) })}
            >
              Everything that you approve or permit
            </Checkbox>
            {services && (
              <Services
                networks={networks}
                chosen={services}
                onChange={(chosen) => edit({ services: chosen })}
              />
            )}
          </fieldset>
          <Checkbox checked={governance} onChange={(on) => edit({ governance: on })}>
            May check drift and release any agent's quarantined facts
          </Checkbox>
          <TextField
            label="Tags"
            hint="Statements total by these. Put commas between them."
            value={typedTags}
            onChange={(typed) => {
              setTypedTags(typed);
              edit({ tags: tagsIn(typed) });
            }}
          />
        </div>
      </details>
    </>
  );
  return [edits, fields] as const;
}

import { isRealMoney, type Network, NETWORKS } from '../../../shared/networks.ts';
import { TOOL_SETS, type ToolSet } from '../../../shared/tool-sets.ts';
import { Checkbox, Checkboxes } from '../../ui/fields.tsx';
import { NetworkSelect } from '../../ui/network.tsx';

const SET_NAMES = new Map<string, string>(
  Object.entries({
    sessions: 'Sessions and Runway',
    loop: 'The loop, facts and schedules',
    workflows: 'Workflows',
    guards: 'Guards',
  } satisfies Record<ToolSet, string>),
);

interface Defaults {
  networks: Network[];
  default_network: Network | null;
  tools: string[] | null;
}

/** Where an agent's calls go when they name no session, and which tools it is shown over MCP. */
export function CallDefaults({
  grant,
  edit,
}: {
  grant: Defaults;
  edit: (change: Partial<Defaults>) => void;
}) {
  const { default_network, tools } = grant;
  const networks = NETWORKS.filter((network) => grant.networks.includes(network));
  const network = networks.find((one) => one === default_network) ?? networks[0];
  return (
    <>
      {network && networks.length > 1 && (
        <NetworkSelect
          label="Default network"
          options={networks}
          value={network}
          onChange={(chosen) => edit({ default_network: chosen })}
        />
      )}
      {network && isRealMoney(network) && networks.length === 1 && (
        <Checkbox
          checked={default_network === network}
          onChange={(on) => edit({ default_network: on ? network : null })}
        >
          Use real money for calls with no session
        </Checkbox>
      )}
      <fieldset className="stack">
        <legend>Extra MCP tools (it always has those for buying)</legend>
        <div className="row">
          <Checkbox checked={tools === null} onChange={(all) => edit({ tools: all ? null : [] })}>
            All
          </Checkbox>
          {tools && (
            <Checkboxes
              options={[...new Set([...TOOL_SETS, ...tools])]}
              nameOf={(name) => SET_NAMES.get(name) ?? name}
              value={tools}
              onChange={(chosen) => edit({ tools: chosen })}
            />
          )}
        </div>
      </fieldset>
    </>
  );
}

// The short way to an agent: a name, a budget, and the settings that connect it. Edit has every other term.
import { type ReactNode, useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { perCallCapFor } from '../../../shared/grant.ts';
import { isPublic, type Network } from '../../../shared/networks.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { Select } from '../../ui/choice.tsx';
import { DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { ExpiryField } from '../../ui/expiry-field.tsx';
import { Checkbox, NameField, UsdcField } from '../../ui/fields.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Loaded } from '../../ui/states.tsx';
import { ProviderProblems } from '../models/problems.tsx';
import { ProviderDialog } from '../models/provider-dialog.tsx';
import type { Provider } from '../models/providers.ts';
import { BindingCaps } from './binding-caps.tsx';
import { ShownToken } from './new-token.tsx';

const USUAL_BUDGET = '5000000';

interface BudgetFlowProps {
  network: Network;
  /** The provider whose models it may call. Without one, it is an agent that buys from sellers. */
  provider?: string;
  /** Whether to offer, ticked, to raise the policy. Otherwise the caps in its way are shown afterwards. */
  isFirst?: boolean;
  children?: ReactNode;
}

export function BudgetFlow({ network, provider, isFirst, children }: BudgetFlowProps) {
  const [typedName, setTypedName] = useState(
    provider ? 'coder' : isPublic(network) ? `${network}-buyer` : 'buyer',
  );
  const [budget, setBudget] = useState<string | null>(USUAL_BUDGET);
  const [expires_at, setExpiry] = useState<string | null>(null);
  const [raise_policy, setRaising] = useState(isFirst === true);
  function connect(agent: Output<'add_agent'>) {
    const ask = provider
      ? 'Say hello.'
      : isPublic(network)
        ? undefined
        : 'Use Governor to buy a summary of any text.';
    return (
      <DoneDialog title={`Connect ${agent.name}`}>
        {!raise_policy && <BindingCaps agent={agent} />}
        <ShownToken name={agent.name} token={agent.token} ask={ask} isModelsOnly={provider !== undefined} />
        {provider && <ProviderProblems />}
        {raise_policy && <BindingCaps agent={agent} />}
      </DoneDialog>
    );
  }

  const name = typedName.trim();
  const terms = {
    name,
    budget,
    expires_at,
    raise_policy,
    networks: [network],
    providers: provider ? [provider] : [],
  };
  return (
    <OperationDialog
      title="Give it a budget"
      does="Next: connect it"
      operation="add_agent"
      input={terms}
      result={connect}
    >
      <div className="fields">
        <NameField hint="Shown beside all that it spends." value={typedName} onChange={setTypedName} />
        <UsdcField
          required
          label="Budget"
          hint="A total that never renews."
          initial={USUAL_BUDGET}
          error={budget === '0' ? 'Type an amount above zero.' : null}
          onChange={setBudget}
        />
      </div>
      <ExpiryField onChange={setExpiry} />
      {children}
      <Facts
        facts={{
          Network: <NetworkName network={network} />,
          'May buy': provider
            ? `Model calls to ${provider}. 1 USDC of budget is $1 on its bill.`
            : `From sellers that you permit, at up to ${formatUsdc(perCallCapFor(BigInt(budget ?? 0)))} USDC a call`,
        }}
      />
      {isFirst && (
        <Checkbox checked={raise_policy} onChange={setRaising}>
          Raise the network's caps if they are too low for this amount. They apply to every agent.
        </Checkbox>
      )}
    </OperationDialog>
  );
}

function CodingAgentSteps({ providers }: { providers: Provider[] }) {
  const [provider, setProvider] = useState(providers[0]);
  if (!provider)
    return <ProviderDialog step={{ title: 'Whose models does it call?', onDone: setProvider }} />;
  return (
    <BudgetFlow isFirst network={provider.network} provider={provider.provider_id}>
      {providers.length > 1 && (
        <Select
          label="Provider"
          options={providers.map(({ provider_id }) => provider_id)}
          value={provider.provider_id}
          onChange={(id) => setProvider(providers.find(({ provider_id }) => provider_id === id))}
        />
      )}
    </BudgetFlow>
  );
}

/** It begins by adding a provider, if there is none. */
export function CodingAgentFlow() {
  return (
    <Loaded query={useOperation('list_providers', {})}>
      {({ providers }) => <CodingAgentSteps providers={providers} />}
    </Loaded>
  );
}

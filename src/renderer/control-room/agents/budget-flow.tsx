// The short way to an agent: a name, a budget, and the settings that connect it. Edit has every other term.
import { type ReactNode, useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { perCallCapFor } from '../../../shared/grant.ts';
import { isPublic, type Network } from '../../../shared/networks.ts';
import { useAction, useOperation } from '../../client/operations.ts';
import { ActionDialog, DoneDialog } from '../../ui/dialog.tsx';
import { Checkbox, nameError, TextField, UsdcField } from '../../ui/fields.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Select } from '../../ui/select.tsx';
import { ProviderProblems } from '../models/problems.tsx';
import { ProviderDialog } from '../models/provider-dialog.tsx';
import type { Provider } from '../models/providers.ts';
import { BindingCaps } from './binding-caps.tsx';
import { ExpiryField } from './grant-fields.tsx';
import { ShownToken } from './new-token.tsx';
import './agents.css';

const USUAL_BUDGET = '5000000';

interface BudgetFlowProps {
  network: Network;
  /** The provider whose models it may call. Without one, it is an agent that buys from sellers. */
  provider?: string;
  /** Whether to offer, ticked, to raise the policy. Otherwise the caps in its way are shown afterwards. */
  isFirst?: boolean;
  onClose: () => void;
  children?: ReactNode;
}

export function BudgetFlow({ network, provider, isFirst, onClose, children }: BudgetFlowProps) {
  const add = useAction('add_agent');
  const [typedName, setTypedName] = useState(
    provider ? 'coder' : isPublic(network) ? `${network}-buyer` : 'buyer',
  );
  const [budget, setBudget] = useState<string | null>(USUAL_BUDGET);
  const [expires_at, setExpiry] = useState<string | null>(null);
  const [raise_policy, setRaising] = useState(isFirst === true);
  if (add.isSuccess) {
    const ask = provider
      ? 'Say hello.'
      : isPublic(network)
        ? undefined
        : 'Use Governor to buy a summary of any text.';
    return (
      <DoneDialog title={`Connect ${add.data.name}`} onClose={onClose}>
        {!raise_policy && <BindingCaps agent={add.data} />}
        <ShownToken
          name={add.data.name}
          token={add.data.token}
          ask={ask}
          isModelsOnly={provider !== undefined}
        />
        {provider && <ProviderProblems />}
        {raise_policy && <BindingCaps agent={add.data} />}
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
    <ActionDialog
      title="Give it a budget"
      does="Next: connect it"
      action={add}
      onClose={onClose}
      onSubmit={() => add.mutate(terms)}
    >
      <div className="fields">
        <TextField
          label="Name"
          hint="Shown beside all that it spends."
          value={typedName}
          error={nameError(name)}
          onChange={setTypedName}
        />
        <UsdcField
          required
          label="Budget"
          hint="A total that never renews."
          initial={USUAL_BUDGET}
          error={budget === '0' ? 'Type an amount above zero.' : null}
          onChange={setBudget}
        />
      </div>
      <ExpiryField initial={null} onChange={setExpiry} />
      {children}
      <Facts
        facts={{
          Spends: <NetworkName network={network} />,
          On: provider
            ? `The models of ${provider}, with a dollar as one USDC`
            : `Sellers that you permit, at up to ${formatUsdc(perCallCapFor(BigInt(budget ?? 0)))} USDC a call`,
        }}
      />
      {isFirst && (
        <Checkbox checked={raise_policy} onChange={setRaising}>
          Raise the policy's caps where they would stop it before its budget
        </Checkbox>
      )}
    </ActionDialog>
  );
}

function CodingAgentSteps({ providers, onClose }: { providers: Provider[]; onClose: () => void }) {
  const [provider, setProvider] = useState(providers[0]);
  if (!provider)
    return (
      <ProviderDialog step={{ title: 'Whose models does it call?', onDone: setProvider }} onClose={onClose} />
    );
  return (
    <BudgetFlow isFirst network={provider.network} provider={provider.provider_id} onClose={onClose}>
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
export function CodingAgentFlow({ onClose }: { onClose: () => void }) {
  return (
    <Loaded query={useOperation('list_providers', {})}>
      {({ providers }) => <CodingAgentSteps providers={providers} onClose={onClose} />}
    </Loaded>
  );
}

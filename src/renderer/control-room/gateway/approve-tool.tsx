import { useState } from 'react';
import type { ChainNetwork } from '../../../shared/networks.ts';
import type { Output } from '../../client/operations.ts';
import { OperationDialog } from '../../ui/dialog.tsx';
import { TextField, UsdcField } from '../../ui/fields.tsx';
import { NetworkNote, NetworkSelect } from '../../ui/network.tsx';
import { useNetworks } from '../networks.tsx';
import { AboveCap } from '../sellers/above-cap.tsx';

export type Tool = Output<'get_upstream'>['tools'][number];

export function ApproveTool({ tool }: { tool: Tool }) {
  // The terms are copied on opening, so that the server cannot change them while the operator reads.
  const [asks] = useState(tool.asks);
  const termsOn = (network: ChainNetwork) => {
    const asked = asks.find((price) => price.network === network);
    return { network, pay_to: asked?.pay_to ?? '', max_amount: asked?.amount ?? null, asked };
  };
  const networks = useNetworks().filter((network) => network !== 'sandbox');
  const [terms, setTerms] = useState(() =>
    termsOn(networks.find((network) => asks.some((price) => price.network === network)) ?? 'local'),
  );
  const { network, pay_to, max_amount, asked } = terms;

  return (
    <OperationDialog
      readFirst
      title={`Approve payment for ${tool.name}?`}
      does="Approve tool"
      operation="approve_tool"
      input={max_amount ? { tool: tool.name, network, pay_to, max_amount } : null}
    >
      <NetworkSelect options={networks} value={network} onChange={(one) => setTerms(termsOn(one))} />
      <p className="muted">
        <NetworkNote network={network} />
      </p>
      <TextField
        required
        label="Payee"
        hint={
          asked
            ? 'As the tool asked. No other address is paid.'
            : 'It has not asked for payment on this network.'
        }
        spellCheck={false}
        value={pay_to}
        onChange={(typed) => setTerms({ ...terms, pay_to: typed })}
      />
      <UsdcField
        key={network}
        required
        label="Price ceiling"
        hint="A higher price is refused."
        initial={asked?.amount}
        onChange={(typed) => setTerms({ ...terms, max_amount: typed })}
      />
      {asked && <AboveCap network={network} price={asked.amount} refused="Calls" />}
    </OperationDialog>
  );
}

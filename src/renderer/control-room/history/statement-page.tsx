import { useState } from 'react';
import { type Network, NETWORKS } from '../../../shared/networks.ts';
import { Page } from '../../ui/layout.tsx';
import { NetworkChoice } from '../../ui/network.tsx';
import { StatementView } from '../../ui/statement/statement.tsx';
import { useChosenNetwork } from '../networks.tsx';

/** Every network is offered, since one that is off still has its past, and one with no wallet may have model calls. */
export function StatementPage() {
  const [usual] = useChosenNetwork();
  const [network = usual, setNetwork] = useState<Network>();
  const choice = <NetworkChoice options={NETWORKS} value={network} onChange={setNetwork} />;
  return (
    <Page title="Statements" summary="Where the money went, checked against the chain." actions={choice}>
      <StatementView side="buyer" network={network} />
    </Page>
  );
}

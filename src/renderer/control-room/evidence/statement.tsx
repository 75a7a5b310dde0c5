import { Page } from '../../ui/layout.tsx';
import { StatementView } from '../../ui/statement/statement.tsx';
import { NetworkChoice, useChosenNetwork } from '../networks.tsx';

export function StatementPage() {
  const [network, setNetwork] = useChosenNetwork();
  return (
    <Page
      title="Statement"
      summary="Where the money went, checked against the chain."
      actions={<NetworkChoice value={network} onChange={setNetwork} />}
    >
      <StatementView side="buyer" network={network} />
    </Page>
  );
}

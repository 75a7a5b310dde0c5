import { Card, Setting } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { useShop, useStatus } from '../shop.tsx';
import { PassphraseButton } from './passphrase.tsx';
import { Readiness } from './readiness.tsx';
import { SecretsCard } from './unlock.tsx';

export function SetupPage() {
  const { hasPassphrase } = useShop();
  return (
    <>
      <Loaded query={useStatus()}>{(status) => <Readiness status={status} />}</Loaded>
      <Card title="Passphrase">
        <Setting actions={<PassphraseButton />}>
          {hasPassphrase
            ? 'Refunds, withdrawals and changes to the shop need it each time. Selling never does.'
            : 'Play money needs none. Test and real money do.'}
        </Setting>
      </Card>
      <SecretsCard />
    </>
  );
}

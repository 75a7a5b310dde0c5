import { chainsOn, type PublicNetwork } from '../../../shared/networks.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card } from '../../ui/layout.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { useShop } from '../shop.tsx';
import { Check } from './check.tsx';
import { PassphraseButton } from './passphrase.tsx';
import { ChooseServers } from './servers.tsx';

/** In place of every page, on a network that has no shop yet. */
export function NewShop({ network }: { network: PublicNetwork }) {
  const { hasPassphrase } = useShop();
  const choose = (
    <DialogButton look="primary" dialog={<ChooseServers network={network} chains={chainsOn(network)} />}>
      Choose them
    </DialogButton>
  );
  return (
    <Card title={`Open a shop on ${NETWORK_NAMES[network]}`}>
      <Check
        state={hasPassphrase ? 'done' : 'next'}
        title="A passphrase"
        actions={!hasPassphrase && <PassphraseButton primary />}
      >
        It encrypts the wallet's key, and guards where the money goes.
      </Check>
      <Check state="next" title="A chain, a node and a facilitator" actions={hasPassphrase && choose}>
        The node and the facilitator are checked, and then the wallet is made. You can add more chains later.
      </Check>
      <Check state="next" title="A product and a public URL">
        A checklist leads you through these next.
      </Check>
    </Card>
  );
}

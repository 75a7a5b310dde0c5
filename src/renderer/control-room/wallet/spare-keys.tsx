import { PUBLIC_NETWORKS } from '../../../shared/networks.ts';
import { useOperation } from '../../client/operations.ts';
import { Copyable } from '../../ui/copy.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { ExportKey } from './keys.tsx';

const PASSPHRASES = {
  in_use: 'Passphrase',
  set_aside: 'The passphrase that its vault had',
  vendor_set_aside: "The vendor's passphrase that its vault had",
};

/** For a vault that does not say which keys it holds. */
export function ExportButtons({ passphraseLabel }: { passphraseLabel?: string }) {
  return PUBLIC_NETWORKS.map((network) => (
    <DialogButton
      key={network}
      dialog={(close) => <ExportKey network={network} passphraseLabel={passphraseLabel} onClose={close} />}
    >
      Export the {NETWORK_NAMES[network]} key
    </DialogButton>
  ));
}

export function SpareKeys() {
  const keys = useOperation('list_spare_keys', {}).data?.keys ?? [];
  if (keys.length === 0) return null;
  return (
    <Card title="Spare keys">
      <p>A restore kept these keys, which no network uses. They may hold money. Export one to move it.</p>
      {keys.map(({ network, address, vault, file }) =>
        network && address ? (
          <Setting
            key={`${file} ${network} ${address}`}
            actions={
              <DialogButton
                aria-label={`Export ${address}`}
                dialog={(close) => (
                  <ExportKey
                    network={network}
                    address={address}
                    passphraseLabel={PASSPHRASES[vault]}
                    onClose={close}
                  />
                )}
              >
                Export
              </DialogButton>
            }
          >
            <NetworkName network={network} /> {vault === 'vendor_set_aside' && "(the vendor's)"}
            <Copyable text={address} what="address" />
          </Setting>
        ) : (
          <Setting key={file} actions={<ExportButtons passphraseLabel={PASSPHRASES[vault]} />}>
            A vault that was set aside, and does not say which keys it holds.
          </Setting>
        ),
      )}
    </Card>
  );
}

import { chainKey, chainOf, PUBLIC_CHAINS } from '../../../shared/networks.ts';
import { useOperation } from '../../client/operations.ts';
import { Copyable } from '../../ui/copy.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { ChainName } from '../../ui/network.tsx';
import { ExportKey } from './keys.tsx';

const PASSPHRASES = {
  in_use: 'Passphrase',
  set_aside: 'The passphrase that its vault had',
  vendor_set_aside: "The vendor's passphrase that its vault had",
};

/** For a vault that does not say which keys it holds. */
export function ExportButtons({ passphraseLabel }: { passphraseLabel?: string }) {
  return PUBLIC_CHAINS.map((on) => (
    <DialogButton key={chainKey(on)} dialog={<ExportKey on={on} passphraseLabel={passphraseLabel} />}>
      Export the {chainOf(on).title} key
    </DialogButton>
  ));
}

export function SpareKeys() {
  const keys = useOperation('list_spare_keys', {}).data?.keys ?? [];
  if (keys.length === 0) return null;
  return (
    <Card title="Spare keys">
      <p>A restore kept these keys, which no network uses. They may hold money. Export one to move it.</p>
      {keys.map(({ network, chain, address, vault, file }) =>
        network && chain && address ? (
          <Setting
            key={`${file} ${network} ${chain} ${address}`}
            actions={
              <DialogButton
                about={address}
                dialog={
                  <ExportKey on={{ network, chain }} address={address} passphraseLabel={PASSPHRASES[vault]} />
                }
              >
                Export
              </DialogButton>
            }
          >
            <ChainName network={network} chain={chain} /> {vault === 'vendor_set_aside' && "(the vendor's)"}
            <Copyable text={address} what="address" />
          </Setting>
        ) : (
          <div key={file} className="stack">
            <p>A vault that was set aside, and does not say which keys it holds.</p>
            <div className="row">
              <ExportButtons passphraseLabel={PASSPHRASES[vault]} />
            </div>
          </div>
        ),
      )}
    </Card>
  );
}

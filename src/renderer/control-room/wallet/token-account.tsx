import type { PublicChainRef } from '../../../shared/networks.ts';
import { usePayment } from '../../client/operations.ts';
import { ActionDialog } from '../../ui/dialog.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ChainName } from '../../ui/network.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { TransferOutcome } from '../../ui/transfer.tsx';

export function OpenTokenAccount({ on }: { on: PublicChainRef }) {
  const open = usePayment('create_token_account');
  const [passphrase, field] = usePassphrase();
  if (open.data) return <TransferOutcome transfer={open.data} />;
  return (
    <ActionDialog
      title="Open the USDC account"
      does="Open account"
      action={open}
      onSubmit={() => open.mutate({ network: on.network, passphrase })}
    >
      <Facts facts={{ Network: <ChainName {...on} />, Cost: 'About 0.002 SOL, from this wallet' }} />
      <p>Needed only if whoever sends you USDC will not open it.</p>
      {field}
    </ActionDialog>
  );
}

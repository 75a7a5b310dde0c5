import { usePayment } from '../../client/operations.ts';
import { ActionDialog } from '../../ui/dialog.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ChainName } from '../../ui/network-name.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import type { ChainDialogProps } from './network-dialogs.tsx';
import { TransferOutcome } from './transfers.tsx';

export function OpenTokenAccount({ on, onClose }: ChainDialogProps) {
  const open = usePayment('create_token_account');
  const [passphrase, field] = usePassphrase();
  if (open.data) return <TransferOutcome transfer={open.data} onClose={onClose} />;
  return (
    <ActionDialog
      title="Open the USDC account"
      does="Open account"
      action={open}
      onClose={onClose}
      onSubmit={() => open.mutate({ network: on.network, passphrase })}
    >
      <Facts facts={{ Network: <ChainName {...on} />, Cost: 'About 0.002 SOL, from this wallet' }} />
      <p>Needed only if whoever sends you USDC will not open it.</p>
      {field}
    </ActionDialog>
  );
}

import { call, dataOf, usePayment } from '../../client/operations.ts';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { WithdrawalForm, WithdrawalReview, type ReviewStep } from '../../ui/withdrawal.tsx';
import { useWallet } from './balances.tsx';
import type { NetworkDialogProps } from './network-dialogs.tsx';
import { TransferOutcome } from './transfers.tsx';

function Review({ network, ...step }: NetworkDialogProps & ReviewStep) {
  const send = usePayment('withdraw');
  const [passphrase, field] = usePassphrase();
  if (send.data) return <TransferOutcome transfer={send.data} onClose={step.onClose} />;
  return (
    <WithdrawalReview
      {...step}
      network={network}
      action={send}
      onSubmit={() => send.mutate({ ...step.withdrawal, network, passphrase })}
    >
      {field}
    </WithdrawalReview>
  );
}

export function Withdraw({ network, onClose }: NetworkDialogProps) {
  const balances = useWallet(network).data?.balances;
  return (
    <WithdrawalForm
      network={network}
      balances={balances && { usdc: balances.usdc, lamports: balances.native }}
      onClose={onClose}
      readTransfers={async () => dataOf(await call('list_transfers', { network }))}
      review={(step) => <Review {...step} network={network} onClose={onClose} />}
    />
  );
}

import { call, dataOf, usePayment } from '../../client/operations.ts';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { WithdrawalForm, WithdrawalReview, type ReviewStep } from '../../ui/withdrawal.tsx';
import { useWallet } from './balances.tsx';
import type { ChainDialogProps } from './network-dialogs.tsx';
import { TransferOutcome } from './transfers.tsx';

function Review({ on, ...step }: ChainDialogProps & ReviewStep) {
  const send = usePayment('withdraw');
  const [passphrase, field] = usePassphrase();
  if (send.data) return <TransferOutcome transfer={send.data} onClose={step.onClose} />;
  return (
    <WithdrawalReview
      {...step}
      {...on}
      action={send}
      onSubmit={() => send.mutate({ ...step.withdrawal, ...on, passphrase })}
    >
      {field}
    </WithdrawalReview>
  );
}

export function Withdraw({ on, onClose }: ChainDialogProps) {
  return (
    <WithdrawalForm
      {...on}
      balances={useWallet(on).data?.balances}
      onClose={onClose}
      readTransfers={async () => dataOf(await call('list_transfers', on))}
      review={(step) => <Review {...step} on={on} onClose={onClose} />}
    />
  );
}

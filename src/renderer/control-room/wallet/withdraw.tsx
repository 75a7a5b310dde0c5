import type { PublicChainRef } from '../../../shared/networks.ts';
import { call, dataOf, usePayment } from '../../client/operations.ts';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { TransferOutcome } from '../../ui/transfer.tsx';
import { WithdrawalForm, WithdrawalReview, type ReviewStep } from '../../ui/withdrawal.tsx';
import { useWallet } from './balances.tsx';

function Review({ on, ...step }: { on: PublicChainRef } & ReviewStep) {
  const send = usePayment('withdraw');
  const [passphrase, field] = usePassphrase();
  if (send.data) return <TransferOutcome transfer={send.data} />;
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

export function Withdraw({ on }: { on: PublicChainRef }) {
  return (
    <WithdrawalForm
      {...on}
      balances={useWallet(on).data?.balances}
      readTransfers={async () => dataOf(await call('list_transfers', on))}
      review={(step) => <Review {...step} on={on} />}
    />
  );
}

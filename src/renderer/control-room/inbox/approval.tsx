import { useState } from 'react';
import { isRealMoney } from '../../../shared/networks.ts';
import { formatUsdc } from '../../../shared/amount.ts';
import { isModelCall } from '../../../shared/model-calls.ts';
import { usePayment } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog, DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Countdown } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { findingFacts, findingOn } from '../purchases/guard-finding.tsx';
import { purchaseName, purchaseTitle } from '../purchases/names.ts';
import { InboxItem, type ItemProps, quoteFacts } from './item.tsx';

function Deny({ attempt, onOutcome }: ItemProps) {
  const [note, setNote] = useState('');

  return (
    <OperationDialog
      danger
      title={`Deny ${purchaseTitle(attempt)}?`}
      does="Deny purchase"
      operation="decide_approval"
      onDone={onOutcome}
      input={{ attempt_id: attempt.attempt_id, decision: 'deny', note: note.trim() || undefined }}
    >
      <TextField
        label="Note (optional)"
        hint={`${attempt.agent_id} reads this. Nothing is signed, and the funds are freed.`}
        maxLength={500}
        value={note}
        onChange={setNote}
      />
    </OperationDialog>
  );
}

export function Approval({ attempt, onOutcome }: ItemProps) {
  const { attempt_id, network, amount, expires_at } = attempt;
  const approve = usePayment('decide_approval', onOutcome);
  const pay = () => approve.mutate({ attempt_id, decision: 'approve' });
  const does = `${isModelCall(attempt) ? 'Approve up to' : 'Approve and pay'} ${formatUsdc(amount)} USDC`;

  // The list moves as purchases come and go, so one click never spends real money.
  const confirmation = (
    <ActionDialog title={`Pay for ${purchaseName(attempt)}?`} does={does} action={approve} onSubmit={pay}>
      <Facts facts={quoteFacts(attempt)} />
    </ActionDialog>
  );
  return (
    <InboxItem
      attempt={attempt}
      facts={{
        Why: findingOn(attempt)?.sentence,
        ...findingFacts(attempt),
        Expires: expires_at && <Countdown to={expires_at} after="now" />,
      }}
      error={approve.error}
    >
      {isRealMoney(network) ? (
        <DialogButton look="primary" dialog={confirmation}>
          {does}
        </DialogButton>
      ) : (
        <Button look="primary" busy={approve.isPending} onClick={pay}>
          {does}
        </Button>
      )}
      <DialogButton dialog={<Deny attempt={attempt} onOutcome={onOutcome} />}>Deny</DialogButton>
      <span className="muted">If the price or payee has changed, nothing is paid.</span>
    </InboxItem>
  );
}

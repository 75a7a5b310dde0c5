import { formatUsdc } from '../../../shared/amount.ts';
import { explain } from '../../../shared/explain.ts';
import { type Output, usePayment } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Countdown, Time, Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ConfirmButton } from '../../ui/operation-button.tsx';
import { Receipt } from '../../ui/receipt.tsx';
import { purchaseTitle } from '../purchases/names.ts';
import { canAskAgain } from '../purchases/outcome.tsx';
import { InboxItem, type ItemProps, quoteFacts } from './item.tsx';

function BookAsSpent({ attempt, onOutcome }: ItemProps) {
  return (
    <ConfirmButton
      button={{ children: 'Book as spent' }}
      danger
      title={`Book ${formatUsdc(attempt.amount)} USDC as spent?`}
      does="Book as spent"
      operation="book_hold_as_spent"
      input={{ attempt_id: attempt.attempt_id }}
      onDone={onOutcome}
    >
      <p>
        This payment was signed, and nobody knows whether it landed. Booking it moves no money: the ledger
        counts it as paid, for good, and stops asking the chain.
      </p>
      <p>
        Do this only if the chain will never say. If the payment did not land, waiting would have freed the
        amount.
      </p>
      <Facts facts={quoteFacts(attempt)} />
    </ConfirmButton>
  );
}

export function Hold({ attempt, onOutcome }: ItemProps<Output<'get_attention'>['holds'][number]>) {
  const { session_id, attempt_id, status, why_open, can_end_at, checked_at } = attempt;
  const recheck = usePayment('reconcile_receipt', (now) => now.status !== status && onOutcome(now));
  const facts = {
    'Why open': explain(why_open).words,
    'Expires if unpaid': can_end_at ? (
      <Countdown to={can_end_at} after="at the next check" />
    ) : checked_at ? (
      'Not known: only when the chain can say'
    ) : (
      'Not known until it has been checked'
    ),
    Checked: checked_at && <Time at={checked_at} />,
  };
  return (
    <InboxItem attempt={attempt} facts={facts} error={recheck.error}>
      <Button busy={recheck.isPending} onClick={() => recheck.mutate({ session_id, attempt_id })}>
        Recheck
      </Button>
      {status === 'AUTHORIZING' && <BookAsSpent attempt={attempt} onOutcome={onOutcome} />}
      <output className="muted">
        {recheck.isSuccess ? (
          <>
            Still open at <Time at={recheck.submittedAt} />.
          </>
        ) : (
          'Governor keeps checking. It is never paid twice.'
        )}
      </output>
    </InboxItem>
  );
}

export function Undelivered({ attempt, onOutcome }: ItemProps) {
  const { session_id, attempt_id, reason, receipt, is_request, refund } = attempt;
  const ask = usePayment('reconcile_receipt', (now) => now.delivered && onOutcome(now));
  return (
    <InboxItem
      attempt={attempt}
      facts={{
        Problem: explain(ask.data?.reason ?? reason ?? '').words || null,
        Receipt: receipt && <Receipt {...attempt} />,
        Refunded: refund && (
          <>
            <Usdc atomic={refund.amount} />, in <Receipt {...attempt} receipt={refund.receipt} />
          </>
        ),
      }}
      error={ask.error}
    >
      {canAskAgain(attempt) && (
        <Button busy={ask.isPending} onClick={() => ask.mutate({ session_id, attempt_id })}>
          Ask again
        </Button>
      )}
      <ConfirmButton
        button={{ look: 'danger', children: 'Dismiss' }}
        danger
        title={`Dismiss ${purchaseTitle(attempt)}?`}
        does="Dismiss"
        operation="dismiss_undelivered"
        input={{ attempt_id }}
      >
        <p>
          The payment stays spent, and Governor stops asking for the goods. If the agent makes the same
          request again, it pays again.
        </p>
        {canAskAgain(attempt) && (
          <p>You can still ask the seller yourself, from this purchase under Activity.</p>
        )}
      </ConfirmButton>
      <output className="muted">
        {refund ? (
          'The seller has refunded it. If you dismiss this, the agent can buy it again.'
        ) : ask.isSuccess ? (
          <>
            Still nothing at <Time at={ask.submittedAt} />.
          </>
        ) : is_request ? (
          "When the agent repeats its request, Governor asks the seller again at no cost. If you dismiss this, the agent's next request pays again."
        ) : (
          receipt &&
          "Asking again costs nothing. If you dismiss this, Governor stops asking, and the agent's next request pays again."
        )}
      </output>
    </InboxItem>
  );
}

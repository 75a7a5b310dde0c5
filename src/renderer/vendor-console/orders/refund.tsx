import { createContext, type ReactNode, use, useMemo, useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { hasCode } from '../../../shared/errors.ts';
import { chainOf, type ChainRef } from '../../../shared/networks.ts';
import { count } from '../../../shared/words.ts';
import { type Output, usePayment } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog, DialogHost, DoneDialog } from '../../ui/dialog.tsx';
import { Checkbox } from '../../ui/fields.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ChainName, NetworkName } from '../../ui/network.tsx';
import { Explained, Notice } from '../../ui/notice.tsx';
import { TransferOutcome } from '../../ui/transfer.tsx';
import { type Status, usePassphraseIfSet, useStatus } from '../shop.tsx';

type Order = Output<'vendor_order'>;

const SHOWN_REASONS = 5;

function refundFee(on: ChainRef): string {
  const { symbol } = chainOf(on).coin;
  return symbol === 'SOL'
    ? '0.000005 SOL'
    : `A little ${symbol}. If the wallet has none, its facilitator pays`;
}

function Refund({ order }: { order: Order }) {
  const refund = usePayment('vendor_refund');
  const [passphrase, field] = usePassphraseIfSet();
  const [open_account, setOpenAccount] = useState(false);
  const isClosed = hasCode(refund.error, 'RECIPIENT_ACCOUNT_MISSING');
  function chooseToOpen(isOn: boolean): void {
    setOpenAccount(isOn);
    refund.reset();
  }
  if (refund.data) return <TransferOutcome transfer={refund.data} />;
  const { order_id, network, chain, payer, amount } = order;
  return (
    <ActionDialog
      danger
      readFirst
      title="Refund this order?"
      does={`Refund ${formatUsdc(amount)} USDC`}
      action={refund}
      onSubmit={() => refund.mutate({ order_id, network, open_account, passphrase })}
    >
      <Facts
        facts={{
          Product: order.product_id,
          To: payer,
          Network: <ChainName network={network} chain={chain} />,
          Fee: `${refundFee(order)}${open_account ? ', and about 0.002 SOL to open the account' : ''}`,
        }}
      />
      {order.delivered && (
        <Notice tone="warning">The goods were sent, so the buyer may already have them.</Notice>
      )}
      {(isClosed || open_account) && (
        <Checkbox checked={open_account} onChange={chooseToOpen}>
          Also pay to open the buyer's USDC account
        </Checkbox>
      )}
      {field}
    </ActionDialog>
  );
}

const AskRefund = createContext({ one: (_order: Order) => {}, all: () => {} });

/** Holds the dialogs above the page, because the row or notice that opened one can disappear at any moment. */
export function RefundHost({ children }: { children: ReactNode }) {
  const [asked, setAsked] = useState<Order | 'all' | null>(null);
  const ask = useMemo(() => ({ one: setAsked, all: () => setAsked('all') }), []);
  return (
    <AskRefund value={ask}>
      {children}
      <DialogHost onClose={() => setAsked(null)}>
        {asked === 'all' ? <RefundAll /> : asked && <Refund order={asked} />}
      </DialogHost>
    </AskRefund>
  );
}

export function RefundButton({ order }: { order: Order }) {
  const ask = use(AskRefund);
  if (order.status !== 'SETTLED' && order.status !== 'REFUND_DUE') return null;
  return (
    <Button small aria-haspopup="dialog" onClick={() => ask.one(order)}>
      Refund
    </Button>
  );
}

function RefundAllOutcome({ outcome }: { outcome: Output<'vendor_refund_due'> }) {
  const { refunded, refunded_count, still_owed, still_owed_count, unfinished } = outcome;
  const title =
    still_owed_count === 0
      ? 'Refunded'
      : refunded_count === 0
        ? 'Nothing was refunded yet'
        : 'Partly refunded';
  return (
    <DoneDialog title={title}>
      {refunded_count > 0 && (
        <Notice tone="good">
          {formatUsdc(refunded)} USDC went back, for {count(refunded_count, 'order')}.
        </Notice>
      )}
      {still_owed_count > 0 && (
        <Notice
          tone="bad"
          title={`You still owe ${formatUsdc(still_owed)} USDC, for ${count(still_owed_count, 'order')}`}
        >
          {unfinished.length === 0 && <p>Choose Refund all again to send the rest.</p>}
          {[...new Set(unfinished.map(({ reason }) => reason))].slice(-SHOWN_REASONS).map((reason) => (
            <p key={reason}>
              <Explained message={reason} />
            </p>
          ))}
        </Notice>
      )}
    </DoneDialog>
  );
}

function RefundAll() {
  const refund = usePayment('vendor_refund_due');
  const [passphrase, field] = usePassphraseIfSet();
  const status = useStatus().data;
  if (refund.data) return <RefundAllOutcome outcome={refund.data} />;
  if (!status) return null;
  const { network } = status;
  return (
    <ActionDialog
      danger
      readFirst
      title="Refund every failed order?"
      does="Send the refunds"
      action={refund}
      onSubmit={() => refund.mutate({ network, passphrase })}
    >
      <Facts
        facts={{
          Owed: `${formatUsdc(status.refunds_due)} USDC, for ${count(status.refunds_due_count, 'order')}`,
          Network: <NetworkName network={network} />,
          'Fee for each': status.chains
            .filter(({ refunds_due }) => refunds_due !== '0')
            .map(({ chain }) => <p key={chain}>{refundFee({ network, chain })}</p>),
        }}
      />
      <p>Each goes back to the wallet that paid it, up to 100 at a time.</p>
      {field}
    </ActionDialog>
  );
}

export function RefundsDue({ status }: { status: Status }) {
  const ask = use(AskRefund);
  const { refunds_due, refunds_due_count, refunding_count } = status;
  if (refunds_due_count === 0) return null;
  const failed = refunds_due_count - refunding_count;
  const action = failed > 0 && (
    <Button small aria-haspopup="dialog" onClick={ask.all}>
      Refund all
    </Button>
  );
  return (
    <Notice tone="bad" title={`You owe ${formatUsdc(refunds_due)} USDC`} action={action}>
      {failed > 0 && (
        <p>
          The job failed after payment for <a href="#orders?status=REFUND_DUE">{count(failed, 'order')}</a>.
        </p>
      )}
      {refunding_count > 0 && (
        <p>
          The chain does not show <a href="#wallet">{count(refunding_count, 'refund')}</a> yet. One that
          expires can be sent again from here.
        </p>
      )}
    </Notice>
  );
}

export function Uncollected({ status: { uncollected_count } }: { status: Status }) {
  if (uncollected_count === 0) return null;
  return (
    <Notice tone="warning" title="Some goods have not reached their buyer">
      The buyer of <a href="#orders?status=UNCOLLECTED">{count(uncollected_count, 'paid order')}</a> was no
      longer connected when the goods were ready. They can collect them for 30 days by sending the same
      request again, or you can refund them.
    </Notice>
  );
}

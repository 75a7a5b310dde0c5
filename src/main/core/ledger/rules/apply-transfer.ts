// How money that leaves a wallet other than by a purchase moves the rows.
import { chainKey } from '../../../../shared/networks.ts';
import { invariant } from '../refusal.ts';
import { DAY, withSpend } from '../rolling-window.ts';
import { adjustAccounts } from './accounts.ts';
import { claimPayment } from './apply-purchase.ts';
import { type Appliers, existing } from './books.ts';
import { timeAt } from './clock.ts';

export const transferAppliers = {
  TRANSFER_STARTED(rows, { transfer_id: id, ...transfer }, { seq, at }) {
    claimPayment(rows, transfer.payment.id, id);
    rows.put('open_transfers', chainKey(transfer), { transfer_id: id });
    const state = { status: 'AUTHORIZING', receipt: null, reason: null } as const;
    rows.put('transfers', id, { id, seq, ...transfer, ...state, created_at: at });
  },

  TRANSFER_ENDED(rows, { transfer_id, receipt, reason }) {
    const transfer = existing(rows, 'transfers', transfer_id);
    invariant(transfer.status === 'AUTHORIZING', 'a transfer ended twice');
    rows.put('open_transfers', chainKey(transfer), undefined);
    const status = receipt === null ? 'RELEASED' : 'SETTLED';
    rows.put('transfers', transfer_id, { ...transfer, status, receipt, reason });
  },

  TRANSFER_REBUILT(rows, { transfer_id: id, payment_id, paid_at, ...transfer }, { seq }) {
    invariant(!rows.get('transfers', id), 'a transfer was made twice');
    claimPayment(rows, payment_id, id);
    const state = { kind: 'usdc', status: 'SETTLED', payment: null, reason: null } as const;
    rows.put('transfers', id, { id, seq, ...transfer, ...state, created_at: paid_at });
  },

  // It may be a purchase that an older copy of the ledger has forgotten, so it uses up the day like one.
  UNKNOWN_OUTFLOW(rows, { network, amount, pay_to }, { at }) {
    const time = timeAt(rows, at);
    adjustAccounts(rows, { network, pay_to }, (totals) => ({
      ...totals,
      day: withSpend(DAY, totals.day, time, amount),
    }));
  },
} satisfies Partial<Appliers>;

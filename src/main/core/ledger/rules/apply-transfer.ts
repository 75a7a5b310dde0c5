// How money that leaves a wallet other than by a purchase moves the rows.
import { withId } from '../changes.ts';
import { claimPayment } from './apply-purchase.ts';
import { type Appliers, existing, invariant } from './books.ts';
import { timeAt } from './clock.ts';
import { marks, scopes } from './keys.ts';
import { DAY, withSpend } from './rolling-window.ts';
import { totalsOf } from './totals.ts';

export const transferAppliers = {
  TRANSFER_STARTED(sheet, { transfer_id: id, ...transfer }, { seq, at }) {
    const payment = withId(transfer.payment);
    claimPayment(sheet, payment.id, id);
    sheet.put('marks', marks.openTransfer(transfer.network), { value: id });
    const state = { status: 'AUTHORIZING', receipt: null, reason: null } as const;
    sheet.put('transfers', id, { id, seq, ...transfer, ...state, payment, created_at: at });
  },

  TRANSFER_ENDED(sheet, { transfer_id, receipt, reason }) {
    const transfer = existing(sheet, 'transfers', transfer_id);
    invariant(transfer.status === 'AUTHORIZING', 'a transfer ended twice');
    sheet.put('marks', marks.openTransfer(transfer.network), undefined);
    const status = receipt === null ? 'RELEASED' : 'SETTLED';
    sheet.put('transfers', transfer_id, { ...transfer, status, receipt, reason });
  },

  TRANSFER_REBUILT(sheet, { transfer_id: id, payment_id, paid_at, ...transfer }, { seq }) {
    invariant(!sheet.get('transfers', id), 'a transfer was made twice');
    claimPayment(sheet, payment_id, id);
    const state = { kind: 'usdc', status: 'SETTLED', payment: null, reason: null } as const;
    sheet.put('transfers', id, { id, seq, ...transfer, ...state, created_at: paid_at });
  },

  // It may be a purchase that an older copy of the ledger has forgotten, so it uses up the day like one.
  UNKNOWN_OUTFLOW(sheet, { network, amount, pay_to }, { at }) {
    for (const scope of [scopes.wallet(network), ...(pay_to ? [scopes.payee(network, pay_to)] : [])]) {
      const totals = totalsOf(sheet, scope);
      sheet.put('totals', scope, { ...totals, day: withSpend(DAY, totals.day, timeAt(sheet, at), amount) });
    }
  },

  OUTFLOWS_CHECKED(sheet, { network, wallet, cursor }) {
    sheet.put('marks', marks.outflowCursor(network, wallet), { value: cursor });
  },
} satisfies Partial<Appliers>;

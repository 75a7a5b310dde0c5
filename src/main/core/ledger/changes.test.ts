import { expect, test } from 'vitest';
import { digestOf } from '../../platform/digest.ts';
import { parseChange } from './changes.ts';

const parsed = (kind, data) => parseChange({ kind, data: JSON.stringify(data) });

test('a payment keeps the fields of its scheme, and one of format 1 is known by its message', () => {
  const payment = { id: '0x01', payer: 'p', nonce: '0x01', window: [1, 2] };
  expect(parsed('AUTHORIZING', { attempt_id: 'a', payment })?.data).toEqual({ attempt_id: 'a', payment });
  expect(
    parsed('AUTHORIZING', { attempt_id: 'a', payment: { payer: 'p', message: 'm' } })?.data,
  ).toMatchObject({ payment: { id: digestOf('m'), message: 'm' } });
  const rebuilt = {
    attempt_id: 'a',
    amount: '1',
    receipt: 'r',
    message: 'm',
    paid_at: 1,
    pay_to: null,
    memo: '',
  };
  expect(parsed('PURCHASE_REBUILT', rebuilt)?.data).toMatchObject({ payment_id: digestOf('m') });
});

test.each([
  ['5 900', '900'],
  ['5 over', null],
])('the restore wait "%s" of format 1 is read as a wait', (cursor, until) => {
  expect(parsed('OUTFLOWS_CHECKED', { network: 'devnet', wallet: 'w/restore', cursor })).toEqual({
    kind: 'RESTORE_WAIT_SET',
    data: { network: 'devnet', chain: 'solana', wallet: 'w', restored_at: 5, until },
  });
});

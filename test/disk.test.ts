// What an agent may make Governor store, and for how long it is kept.
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { eventually } from './support/faults.ts';
import { openTestGovernor, PASSPHRASE, ROOMY, skippingClock } from './support/governor.ts';
import { startPayScene } from './support/pay.ts';
import { backUp, restoreAndOpen } from './support/restore.ts';
import { scratchDirectory } from './support/scratch.ts';
import { clockOf, copyOf, RELEASES } from './support/stored.ts';

const DAY_MS = 86_400_000;
const task = 'x'.repeat(15_000);

/** Calls until it is refused, and gives the refusal. */
async function untilRefused(call: (count: number) => Promise<any>, most = 400) {
  for (let count = 0; count < most; count++) {
    const reply = await call(count);
    if (!reply.ok) return { ...reply, count };
  }
  throw new Error('It was never refused.');
}

async function open() {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now });
  const [loud, quiet] = [
    await governor.addAgent('loud', { budget: '1000000' }),
    await governor.addAgent('quiet'),
  ];
  const notices = async () => (await governor.must('get_attention')).notices;
  return { ...clock, governor, loud, quiet, notices };
}

test('an agent and its children share one share of disk, and nobody else is stopped', async () => {
  const { governor, loud, quiet, notices, skip, now } = await open();
  await governor.must('set_storage', { daily_records_mb: 1 });
  const session = await loud.session();
  expect((await session.buy('summary')).code).toBe('SETTLED');
  const child = (await loud.ask('delegate_budget', { name: 'child', amount: '5000' })).data.name;

  const refusal = await untilRefused(() => governor.as(child).ask('start_session', { task }));
  expect(refusal).toMatchObject({ code: 'DISK_SHARE_EXCEEDED', message: expect.stringContaining('1 MB') });
  expect(refusal.count).toBeGreaterThan(25);
  const entries = async () => (await governor.must('verify_audit')).entries;
  const before = await entries();
  expect(before).toBeGreaterThan(25);
  for (const reply of [
    await loud.ask('start_session', { task }),
    await loud.ask('logic_assert', { facts: ['likes(a, b).'] }),
    await loud.ask('delegate_budget', { name: 'other', amount: '1' }),
    await session.buy('summary', 'More.'),
  ])
    expect(reply.code).toBe('DISK_SHARE_EXCEEDED');
  expect((await session.buy('summary')).code).toBe('ALREADY_SETTLED');
  expect(await session.budget()).toMatchObject({ settled: '2000' });
  expect(await entries()).toBeLessThanOrEqual(before + 1);

  expect((await (await quiet.session()).buy('summary')).code).toBe('SETTLED');
  expect(await notices()).toMatchObject([{ kind: 'disk', id: 'loud' }]);
  expect((await governor.must('get_storage')).agents[0]).toMatchObject({ name: 'loud', records_mb: 1 });

  await governor.close();
  const again = await openTestGovernor({ dataDir: governor.dataDir, now });
  expect((await again.as('loud').ask('start_session', { task })).code).toBe('DISK_SHARE_EXCEEDED');
  await again.must('set_storage', { daily_records_mb: 2 });
  await again.as('loud').session();
  await again.must('set_storage', { daily_records_mb: 1 });
  skip(DAY_MS + 3_600_000);
  await again.as('loud').session();
  expect((await again.must('get_attention')).notices).toEqual([]);
});

test('inputs and facts count against the share of data', async () => {
  const { governor, loud, quiet } = await open();
  await governor.must('set_storage', { daily_data_mb: 1 });
  await governor.must('set_policy', { network: 'sandbox', ...ROOMY });
  const session = await loud.session();
  expect((await untilRefused((n) => session.buy('summary', n + task.slice(0, 9000)))).code).toBe(
    'DISK_SHARE_EXCEEDED',
  );
  const facts = (n: number) => Array.from({ length: 50 }, (_, m) => `noted(${n}, ${m}, ${'x'.repeat(900)}).`);
  const refusal = await untilRefused((n) => quiet.ask('logic_assert', { facts: facts(n) }));
  expect(refusal.code).toBe('DISK_SHARE_EXCEEDED');
});

test('an agent can store only a little while spending is frozen', async () => {
  const { governor, loud } = await open();
  await governor.must('freeze');
  const refusal = await untilRefused(() => loud.ask('start_session', { task }));
  expect(refusal.code).toBe('FROZEN');
  expect(refusal.count).toBeLessThan(100);
  await governor.must('unfreeze');
  await loud.session();
});

test('large goods count against the share, and their file goes when it is old', async () => {
  const { now, skip } = skippingClock();
  const { governor, asOperator, seller, pay, expectPaid, purchases } = await startPayScene({ now });
  await governor.must('set_storage', { daily_data_mb: 5 }, asOperator);
  const goods = randomBytes(6_000_000);
  seller.onPayment = async (sale) => {
    await sale.settle();
    sale.response.end(goods);
  };
  const buy = (key: string) => pay(undefined, { headers: { 'idempotency-key': key } });
  expect((await (await buy('first')).arrayBuffer()).byteLength).toBe(goods.length);
  await eventually(async () => {
    expect(await purchases()).toMatchObject([{ status: 'SETTLED' }]);
    expect((await governor.must('get_attention')).notices).toMatchObject([{ kind: 'disk' }]);
  });
  expect(await (await buy('second')).json()).toMatchObject({ code: 'DISK_SHARE_EXCEEDED' });
  expect((await (await buy('first')).arrayBuffer()).byteLength).toBe(goods.length);

  skip(3 * DAY_MS);
  await governor.must('set_storage', { retention_days: 2 }, asOperator);
  expect(readdirSync(join(governor.dataDir, 'goods'))).toEqual([]);
  expect(await (await buy('first')).json()).toMatchObject({ code: 'GOODS_EXPIRED' });
  await expectPaid(2000);
});

test('old goods and inputs are removed, their records stay, and nothing is paid again', async () => {
  const { governor, loud, skip, now } = await open();
  const session = await loud.session();
  const old = (await session.buy('summary', 'Old.')).data.attempt_id;
  const held = (await session.buy('timeout', 'Held.')).data.attempt_id;
  const backup = inject('isOnPostgres') ? null : await backUp(governor);
  skip(20 * DAY_MS);
  const young = (await session.buy('summary', 'Young.')).data.attempt_id;
  skip(11 * DAY_MS);
  const inputOf = (attempt_id: string, by = governor) => by.ask('get_purchase_input', { attempt_id });

  await governor.must('set_storage', { retention_days: null });
  expect((await inputOf(old)).data.input).toContain('Old.');
  await governor.must('set_storage', { retention_days: 30 });

  async function expectRemoved(by: typeof governor) {
    expect((await inputOf(old, by)).code).toBe('GOODS_EXPIRED');
    expect((await inputOf(young, by)).data.input).toContain('Young.');
    expect((await inputOf(held, by)).data.input).toContain('Held.');
    const again = { session_id: session.id, service_id: 'summary', text: 'Old.' };
    expect(await by.as('loud').ask('purchase_service', again)).toMatchObject({
      code: 'GOODS_EXPIRED',
      data: { attempt_id: old, status: 'SETTLED', amount: '2000' },
      budget: { settled: '4000', held: '2000' },
    });
    await by.must('get_purchase_story', { attempt_id: old });
    await by.must('verify_audit');
  }
  await expectRemoved(governor);
  if (!backup) return;

  await expectRemoved(await restoreAndOpen(scratchDirectory(), await backUp(governor), [], { now }));
  await governor.close();
  const restored = await restoreAndOpen(governor.dataDir, backup, [], { now });
  await restored.must('set_storage');
  await expectRemoved(restored);
});

test.skipIf(inject('isOnPostgres'))(
  'what an earlier version stored stays until the operator says so',
  async () => {
    const [release] = RELEASES;
    const then = clockOf(release);
    const governor = await openTestGovernor({
      dataDir: copyOf(release.folder),
      now: () => then() + 90 * DAY_MS,
    });
    const { attempt_id } = (await governor.must('list_purchases')).attempts.findLast(
      ({ delivered }) => delivered,
    );
    const save = () => governor.ask('save_goods', { attempt_id, path: join(scratchDirectory(), 'goods') });

    expect((await governor.ask('set_storage', { retention_days: 1 })).code).toBe('PASSPHRASE_REQUIRED');
    const asOperator = { passphrase: PASSPHRASE };
    expect(await governor.must('set_storage', { retention_days: 1 }, asOperator)).toMatchObject({
      has_earlier: true,
    });
    expect(existsSync((await save()).data.path)).toBe(true);
    await governor.must('set_storage', { remove_earlier: true }, asOperator);
    expect((await save()).code).toBe('GOODS_EXPIRED');
    await governor.must('verify_audit');
  },
);

test('unresolved holds of one agent leave a payee’s cap to the others, and revoking it frees simulated ones', async () => {
  const { governor, loud, quiet } = await open();
  await governor.must('set_policy', { network: 'sandbox', ...ROOMY, payee_daily_cap: '240000' });
  const session = await loud.session();
  const codes = [];
  for (let n = 0; n < 32; n++) codes.push((await session.buy('timeout', `Text ${n}.`)).code);
  expect(codes).toEqual([...Array(30).fill('PAYMENT_UNCERTAIN'), ...Array(2).fill('TOO_MANY_UNRESOLVED')]);
  expect((await (await quiet.session()).buy('summary')).code).toBe('SETTLED');
  expect(JSON.stringify(await governor.must('get_attention'))).toContain('loud has too many unresolved');

  await governor.must('revoke_agent', { name: 'loud' });
  await governor.must('reconcile');
  expect(await governor.must('get_overview', { network: 'sandbox' })).toMatchObject({ held: '0' });
  await governor.must('verify_audit');
});

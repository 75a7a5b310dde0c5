import { conduct } from '../test/support/scripted-seller.ts';
import { expectUsable } from './support/accessibility.ts';
import { call, expect, must, press, test } from './support/desktop.ts';
import { setUpDevnet } from './support/devnet.ts';

test('paying by hand for goods that never came pays nothing more, and asking again says what happened', async ({
  desktop,
}) => {
  const { room } = desktop;
  const { seller } = await setUpDevnet(desktop);
  seller.onPayment = conduct.losesReply;
  await desktop.goTo('Services');
  await room.getByRole('radio', { name: 'Test money' }).check();
  async function pay() {
    await press(room.getByRole('main'), 'Pay up to 0.002 USDC');
    await press(room.getByRole('dialog'), 'Pay up to 0.002 USDC');
    await expect(room.getByRole('dialog')).toHaveCount(0);
  }
  await pay();
  await expect(room.getByText('Not delivered: 0.002 USDC for goods')).toBeVisible();
  await pay();
  await expect(room.getByText('Nothing new was paid')).toBeVisible();
  await expectUsable(room, 'pay-again');
  expect((await must(room, 'get_overview', { network: 'devnet' })).settled).toBe('2000');

  await must(room, 'freeze', { reason: 'The first reason.' });
  await must(room, 'freeze', { reason: 'The second reason.' });
  await desktop.goTo('Needs you');
  await press(room, 'Ask again');
  await expect(room.getByText('The seller was not asked for the goods.')).toBeVisible();
  await expect(room.getByText('Still nothing')).toHaveCount(0);
  await expectUsable(room, 'not-asked');

  await press(room.getByRole('alert').filter({ hasText: 'The first reason.' }), 'Unfreeze');
  await expect(room.getByRole('dialog')).toContainText(/The first reason\..*The second reason\./);
  await press(room.getByRole('dialog'), 'Unfreeze');
  await expect(room.getByRole('dialog')).toHaveCount(0);
  seller.onPayment = conduct.neverBroadcasts500;
  await press(room, 'Ask again');
  await expect(room.getByText(/still not delivered.*HTTP 500/)).toBeVisible();
  await expect(room.getByText('Still nothing')).toBeVisible();
});

test('quitting waits for a slow seller, and offers not to', async ({ desktop }) => {
  const { room, app } = desktop;
  const { seller } = await setUpDevnet(desktop);
  const asked = new Promise((resolve) => (seller.onPayment = resolve));
  call(room, 'pay_service', { network: 'devnet', service_id: 'goods', input: {} }).catch(() => {});
  await asked;
  await desktop.answerMessageBox('Quit Now');
  const closed = app.waitForEvent('close', { timeout: 40_000 });
  await app.evaluate(({ app }) => app.quit());
  await closed;
  expect(seller.sales).toHaveLength(1);
});

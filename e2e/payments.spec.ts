import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatUsdc } from '../src/shared/amount.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, test } from './support/desktop.ts';

test("Pay reaches the vendor's window, and both chain balances move by 2000", async ({ desktop }) => {
  const { room } = desktop;
  const vendor = await desktop.openVendorConsole();
  await expect(vendor.getByText('No orders yet')).toBeVisible();
  const buyerBefore = BigInt((await must(room, 'get_wallet')).balances.usdc);
  const vendorBefore = BigInt((await must(vendor, 'vendor_status')).balances.usdc);

  await desktop.goTo('Services');
  await room.getByRole('button', { name: 'Pay 0.002 USDC' }).click();
  await expect(room.getByText('The payment is confirmed on the chain.')).toBeVisible();

  const order = vendor.getByRole('row').filter({ hasText: 'summary' });
  await expect(order).toHaveText(/0\.002\s*Paid/);
  await expect(figure(vendor, 'Revenue')).toHaveText('0.002 USDC');
  await expect(figure(vendor, 'Balance')).toHaveText(`${formatUsdc(vendorBefore + 2000n)} USDC`);

  const [{ transaction, order_id }] = (await must(vendor, 'vendor_orders')).orders;
  // A notification's link names its network, and another can still be chosen afterwards.
  await vendor.evaluate((id) => location.assign(`#orders/${id}?network=local`), order_id);
  await expect(card(vendor, 'Order')).toContainText(transaction);
  await vendor.getByRole('radio', { name: 'Test money' }).click();
  await expect(card(vendor, 'Open a shop on Test money')).toBeVisible();

  await expect(room.getByText(transaction, { exact: true })).toBeVisible();
  await desktop.goTo('Wallet');
  await expect(figure(card(room, 'Local'), 'For purchases')).toHaveText(
    `${formatUsdc(buyerBefore - 2000n)} USDC`,
  );
});

test('on a first run, one click shows an agent paying the vendor until its cap', async ({
  desktop: { room },
}) => {
  await room.getByRole('button', { name: 'Watch real signed payments' }).click();

  const activity = room.getByRole('region', { name: 'Live activity' }).getByRole('listitem');
  await expect(activity).toHaveText([
    /Refused.*session cap/,
    ...Array(5).fill(/Paid.*0\.002 USDC for vendor-summary/),
  ]);
  await expect(figure(room, 'Spent')).toHaveText('0.010 USDC');
  await expect(figure(room, 'Refusals')).toHaveText('1');
});

test('the seven-step demo explains every attempt, and exports', async ({ desktop, scratch }) => {
  const { room } = desktop;
  await room.getByRole('button', { name: 'See bad sellers refused' }).click();
  const latest = room.getByRole('region', { name: 'Latest session' });
  await expect(latest).toContainText('Completed');
  await expect(room.getByText('Nothing needs you')).toBeVisible();
  await expect(room.getByRole('listitem').filter({ hasText: 'Held' })).toContainText(
    '0.002 USDC for timeout',
  );
  await latest.getByRole('link').click();

  await expect(figure(room, 'Cap left')).toHaveText('0.000 USDC');
  await expect(figure(room, 'Spent')).toHaveText('0.008 USDC');
  await expect(figure(room, 'Held')).toHaveText('0.002 USDC');
  await expect(figure(room, 'Refusals')).toHaveText('3');
  await expect(room.getByRole('log').getByText('Summaries bought: 4.')).toBeVisible();
  const attempts = room.getByRole('table', { name: 'Purchases' }).locator('tbody tr');
  await expect(attempts).toHaveText([
    /Refused.*session cap/,
    ...Array(3).fill(/Paid/),
    /timeout.*Held/,
    /price-change.*Refused.*now asks 0\.003/,
    /overpriced.*Refused.*per-call cap/,
    /Paid/,
  ]);
  await attempts.last().getByRole('button', { name: 'Details' }).click();
  await expect(attempts.last().locator('pre')).toHaveText(/^Document A\..*within a budget\.$/);

  const exportAs = async (format: string) => {
    const path = join(scratch, `report.${format}`);
    await desktop.answerSaveDialog(path);
    await room.getByRole('button', { name: `Export ${format}` }).click();
    await expect(room.getByText(`Saved to ${path}`)).toBeVisible();
    return readFileSync(path, 'utf8');
  };
  expect(JSON.parse(await exportAs('json')).attempts).toHaveLength(8);
  expect((await exportAs('csv')).trim().split('\n')).toHaveLength(1 + 4);

  await desktop.answerSaveDialog(join(scratch, 'report.csv', 'under-a-file.csv'));
  await room.getByRole('button', { name: 'Export CSV' }).click();
  await expect(room.getByRole('alert')).toContainText('could not be written');
  await desktop.answerSaveDialog(null);
  await room.getByRole('button', { name: 'Export CSV' }).click();
  await expect(room.getByText(/Saved to|not saved/)).toHaveCount(0);

  await desktop.goTo('Overview');
  await expect(latest).toBeVisible();
  await expectUsable(room, 'control-room');
});

test('an agent added by keyboard buys over HTTP, and the window follows with no reload', async ({
  desktop,
}) => {
  const { room } = desktop;
  await desktop.goTo('Agents');
  const addButton = room.getByRole('button', { name: 'Add an agent' });
  await addButton.press('Enter');
  await room.keyboard.type('research-bot');
  await room.keyboard.press('Tab');
  await room.keyboard.type('0,5');
  await room.keyboard.press('Enter');
  await expect(room.getByLabel('Budget')).toHaveAccessibleDescription(/has a comma/);
  await room.getByLabel('Budget').fill('0.5');
  await room.keyboard.press('Enter');

  const token = await room
    .getByRole('dialog', { name: 'research-bot is ready' })
    .locator('code')
    .first()
    .innerText();
  await room.getByRole('button', { name: 'Copy the token' }).press('Enter');
  await expect.poll(() => desktop.app.evaluate(({ clipboard }) => clipboard.readText())).toBe(token);
  await room.keyboard.press('Escape');
  await expect(room.getByText(token)).toHaveCount(0);
  await expect(addButton).toBeFocused();
  await expect(room.getByRole('row', { name: /research-bot/ })).toContainText('0.500 USDC');

  await desktop.goTo('Overview');
  await expect(room.getByText('No recent purchases')).toBeVisible();
  const agent = await desktop.asAgent(token);
  const task = '<b>Markup</b> stays text';
  await agent('start_session', { session_id: 'over-http', task });
  await agent('purchase_service', { session_id: 'over-http', service_id: 'summary', text: 'Hello.' });
  await expect(room.getByRole('listitem')).toHaveText(/Paid.*0\.002 USDC for summary by research-bot/);
  await expect(room.getByRole('row', { name: /research-bot/ })).toContainText('0.498');
  await expect(room.getByText(task)).toBeVisible();

  await agent('purchase_service', { session_id: 'over-http', service_id: 'timeout', text: 'Hello.' });
  await expect(room.getByRole('region', { name: 'Needs you' })).toContainText('0.002 USDC is held');
});

test('a burst of purchases ends on the true figures', async ({ desktop }) => {
  const { room } = desktop;
  await must(room, 'set_policy', { session_cap: '400000' });
  const agent = await desktop.addAgent('busy');
  await agent('start_session', { session_id: 'burst', task: 'Buy a lot' });
  const buy = (index: number) =>
    agent('purchase_service', { session_id: 'burst', service_id: 'summary', text: `Text ${index}.` });
  await Promise.all(Array.from({ length: 220 }, (_, index) => buy(index)));

  await expect(figure(room, 'Spent')).toHaveText('0.400 USDC');
  await expect(figure(room, 'Refusals')).toHaveText('20');

  await room.getByRole('link', { name: 'burst', exact: true }).click();
  for (let page = 1; page < 5; page++) {
    await expect(room.getByText(`Page ${page}`)).toBeVisible();
    await room.getByRole('button', { name: 'Older' }).click();
  }
  await expect(room.locator('tbody tr')).toHaveCount(20);
});

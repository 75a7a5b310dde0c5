import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { startReceiver } from '../test/support/webhook-receiver.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, must, press, test } from './support/desktop.ts';

test('a spent budget reaches a webhook, is topped up from the inbox, and is on both statements', async ({
  desktop,
  scratch,
}) => {
  const { room } = desktop;
  const [receiver, dialog] = [await startReceiver(), room.getByRole('dialog')];
  await desktop.goTo('Settings');
  await press(room, 'Add a webhook');
  await dialog.getByLabel('Name').fill('team');
  await dialog.getByLabel('URL').fill(receiver.url);
  await expectUsable(room, 'add-webhook');
  await press(dialog, 'Add webhook');
  await expect(dialog).toContainText('whsec_');
  receiver.answers.push([404, {}, 'no_service']);
  await dialog.getByRole('button', { name: 'Send a test' }).click();
  await expect(dialog).toContainText('It answered 404 (no_service)');
  await press(dialog, 'Done');
  await expect(card(room, 'Webhooks')).toContainText('Failing');

  const grant = {
    name: 'night',
    budget: '5000',
    per_call_cap: '3000',
    networks: ['local'],
    tags: ['research'],
  };
  const agent = await desktop.asAgent((await must(room, 'add_agent', grant)).token);
  await agent('start_session', { session_id: 'work', network: 'local', task: 'Сводка: 调查报告' });
  const buy = async (text: string) =>
    (await agent('purchase_service', { session_id: 'work', service_id: 'vendor-summary', text })).code;
  await desktop.goTo('Needs you');
  await room.getByRole('button', { name: 'Send a test' }).click();
  expect([await buy('One.'), await buy('Two.'), await buy('Three.')]).toEqual([
    'SETTLED',
    'SETTLED',
    'BUDGET_EXCEEDED',
  ]);
  await expect(card(room, 'What is stopping your agents')).toContainText(
    'The budget of night is refusing purchases',
  );
  await expectUsable(room, 'stoppage');
  await expect
    .poll(() => receiver.alerts().map(({ threshold }) => threshold), { timeout: 20_000 })
    .toContain(100);
  await press(room, 'Top up the budget');
  await dialog.getByLabel('New budget').fill('0.02');
  await expectUsable(room, 'top-up');
  await press(dialog, 'Top up the budget');
  await expect(room.getByText('Nothing needs you')).toBeVisible();
  expect(await buy('Three.')).toBe('SETTLED');

  await desktop.goTo('Statement');
  await room.getByRole('combobox', { name: 'Period' }).selectOption('Other dates');
  await room.getByLabel('First day').fill('yesterday');
  await press(room, 'Show');
  await expect(card(room, 'Solana wallet')).toContainText(/Agrees with the chain.*Purchases-0\.006 USDC/);
  await expect(card(room, 'By tag')).toContainText('research');
  await expectUsable(room, 'statement');
  const path = join(process.env.SCREENSHOTS ?? scratch, 'statement.pdf');
  await desktop.answerSaveDialog(path);
  await press(room, 'Save as PDF');
  await expect(room.getByText(`Saved to ${path}`)).toBeVisible();
  expect(readFileSync(path, 'latin1')).toMatch(/^%PDF-[^]*Unifont/);
  await card(room, 'Transactions').getByRole('button', { name: 'Details' }).last().click();
  await expectUsable(room, 'statement-rows');

  const vendor = await desktop.openVendorConsole();
  await vendor.getByRole('link', { name: 'Statement' }).click();
  await expect(card(vendor, 'Solana wallet')).toContainText(/Agrees with the chain.*Sales0\.006 USDC/);
  await expectUsable(vendor, 'vendor-statement');
});

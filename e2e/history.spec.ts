import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { seedHistory } from '../bench/seed.ts';
import { expectUsable } from './support/accessibility.ts';
import { call, card, expect, figure, must, press, test } from './support/desktop.ts';

const stage = (room: Page, name: string) =>
  room.getByRole('listitem').filter({ has: room.getByRole('heading', { name, exact: true }) });

test("a first run leads to a purchase, its story and an agent's own purchase", async ({ desktop }) => {
  const { room } = desktop;
  const steps = card(room, 'What do you want to cap?');
  await expectUsable(room, 'first-run');

  // The sandbox signs nothing, so a demo there is not the signed purchase that is offered.
  await must(room, 'run_demo');
  await expect(card(room, 'Live activity')).toContainText('Paid');
  await press(steps, 'Buy a summary');
  await steps.getByRole('link', { name: 'See how it was checked and paid' }).click({ timeout: 30_000 });
  await expect(room.getByRole('heading', { level: 1 })).toHaveText('0.002 USDC for vendor-summary');
  const [{ receipt, pay_to }] = (await must(room, 'list_purchases', { network: 'local' })).attempts;
  await expect(stage(room, 'Quote')).toContainText(pay_to);
  await expect(stage(room, 'Caps')).toContainText('It fitted all the caps');
  await expect(stage(room, 'Guards')).toContainText('No guard was set');
  await expect(stage(room, 'Signature')).toContainText('which the wallet then signed');
  await expect(stage(room, 'Receipt')).toContainText(receipt);
  await expect(stage(room, 'Goods')).toContainText('Governor stands between agents and money.');
  await expectUsable(room, 'story');
  await room.getByRole('link', { name: 'Its journal entries' }).click();
  await expect(room.locator('tbody tr')).toHaveText([/Settled/, /Authorizing/]);

  await desktop.goTo('Overview');
  await press(steps, 'Cap its purchases');
  await room.getByLabel('Name').fill('codex');
  await room.getByLabel('Budget', { exact: true }).fill('20');
  await expectUsable(room, 'first-budget');
  await room.keyboard.press('Enter');
  const ready = room.getByRole('dialog', { name: 'Connect codex' });
  const agent = await desktop.asAgent(await ready.locator('code').first().innerText());
  await agent('start_session', { session_id: 'first', task: 'Try it', network: 'local' });
  await expect(ready).toContainText('Its first call has arrived');
  await expect(ready).toContainText('Wallet daily cap: from 5.000 to 20.002 USDC');
  await expectUsable(room, 'first-connect');
  await press(ready, 'Done');
  await agent('purchase_service', { session_id: 'first', service_id: 'vendor-summary', text: 'Hello.' });
  await expect(steps.getByRole('link', { name: 'Go on to real money' })).toBeVisible();
  await room.getByRole('radio', { name: 'By seller or model' }).check();
  await expect(card(room, 'Spend')).toContainText(/vendor-summary \(.{9}\)0\.004/);
  await expect(card(room, 'Who is spending')).toContainText('codex0.00219.998');
  await expectUsable(room, 'first-done');
  await must(room, 'revoke_agent', { name: 'codex' });
  await expect(card(room, 'Who is spending')).toContainText('codex0.0020.000');

  await desktop.goTo('Needs you');
  await desktop.goTo('Overview');
  await expect(figure(room, 'Spent')).toHaveText('0.004 USDC');
  await expect(steps).toHaveCount(0);
});

test('a long history is charted, searched and walked by keyboard', async ({ launch, scratch }) => {
  await seedHistory(join(scratch, 'data'), { entries: 6000, days: 6, perSession: 8 });
  const { room } = await launch();
  const { keyboard } = room;
  const overview = await must(room, 'get_overview');
  await room.getByRole('radio', { name: '7 days' }).check();
  await expect(card(room, 'Spend').getByRole('definition').first()).toHaveText(
    `${(overview.settled / 1e6).toFixed(3)} USDC`,
  );
  await room.getByRole('slider').press('Home');
  await expect(room.getByRole('slider')).toHaveAttribute('aria-valuenow', '0');
  await card(room, 'Spend').getByRole('link', { name: 'codex' }).click();
  await expect(room.getByRole('combobox', { name: 'Agent' })).toHaveValue('codex');
  const list = card(room, 'Purchases');
  await press(list, 'Clear filters');

  // The filtered rows stay until the others have come, and would take the focus away with them.
  await expect(list.getByRole('button', { name: 'Clear filters' })).toBeHidden();
  await expect(list).toHaveAttribute('aria-busy', 'false');
  const rows = list.locator('tbody tr[aria-rowindex]');
  await expect(list).toContainText('100 so far');
  await rows.first().getByRole('link').focus();
  const focusedRow = async () =>
    Number(await rows.filter({ has: room.locator(':focus') }).getAttribute('aria-rowindex'));
  // A key that is pressed before the next row is drawn moves nothing.
  while ((await focusedRow()) < 80) for (let step = 0; step < 5; step++) await keyboard.press('ArrowDown');
  await expect(list).toContainText('200 so far');
  expect(await rows.count()).toBeLessThan(40);
  await expectUsable(room, 'purchases');

  // What arrives meanwhile waits, and does not move the rows.
  await call(room, 'pay_service', { network: 'sandbox', service_id: 'timeout', text: 'Ünïcode 100%' });
  await press(list, 'Show newer');
  await expect(rows.first()).toContainText(/timeout.*Held/);

  await keyboard.press('/');
  await keyboard.type('üNÏ 100%');
  await expect(rows).toHaveText([/timeout/]);
  await room.getByLabel('To', { exact: true }).fill('2020-01-01');
  await expect(list).toContainText('Nothing matches');
  await press(list, 'Clear filters');
  await expect(room.getByLabel('Search')).toHaveValue('');

  await must(room, 'set_policy', { per_call_cap: '9000' });
  await room.getByLabel('Outcome').selectOption('Refused or not paid');
  await expect(list).toContainText(`${overview.refusals} in all`);
  await rows.first().getByRole('link').press('Enter');
  await expect(stage(room, 'Caps')).toContainText(/Stopped here.*Per-call cap0\.003 USDC Stopped it/);
  await expect(stage(room, 'Signature')).toContainText('Not reached');
  await expectUsable(room, 'story-refused');
  await keyboard.press('Alt+ArrowLeft');
  await expect(room.getByLabel('Outcome')).toHaveValue('refused');

  await keyboard.type('gs');
  await expect(room.getByRole('heading', { level: 1 })).toHaveText('Sessions');
  await room.getByLabel('Search').fill('batch-77 release');
  await expect(room.locator('tbody tr')).toHaveText([/batch-77 by research-bot/]);
  await room.getByLabel('Search').blur();

  await keyboard.type('gj');
  await room.getByLabel('About').selectOption('Caps and guards');
  await expect(card(room, 'Journal')).toContainText('4 in all');
  await room.getByRole('button', { name: 'Policy set' }).first().press('Enter');
  await expect(room.getByRole('dialog')).toContainText('"per_call_cap": "9000"');
  await keyboard.press('Escape');
  await keyboard.press('?');
  await expect(room.getByRole('dialog', { name: 'Keyboard shortcuts' })).toContainText('Journal');
  await expectUsable(room, 'shortcuts');
  await keyboard.press('Escape');

  await keyboard.type('go');
  await expect(room.getByRole('heading', { level: 1 })).toHaveText('Overview');
  await keyboard.press('/');
  await expect(room.getByLabel('Search')).toBeFocused();
});

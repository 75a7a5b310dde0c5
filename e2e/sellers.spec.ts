import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { conduct } from '../test/support/scripted-seller.ts';
import { expectUsable } from './support/accessibility.ts';
import { call, card, expect, must, press, test } from './support/desktop.ts';
import { setUpDevnet } from './support/devnet.ts';

test('paying by hand is confirmed, never doubled, and its output stays data', async ({
  desktop,
  scratch,
}) => {
  const { room } = desktop;
  const { seller } = await setUpDevnet(desktop);
  const sell = (type: string, body: string | Buffer) => {
    seller.onPayment = async (sale) => sale.deliver(await sale.settle(), { type, body });
  };
  const [goods, dialog] = [card(room, 'goods'), room.getByRole('dialog')];
  const payButton = { name: 'Pay up to 0.002 USDC' };

  await desktop.goTo('Services');
  await room.getByRole('button', { name: 'Pay 0.002 USDC' }).dblclick();
  await expect(room.getByText('The payment is confirmed on the chain.')).toBeVisible();
  await press(room, 'Pay 0.002 USDC');
  await expect(dialog).toContainText('This would be a second payment.');
  await expectUsable(room);
  await press(room, 'Cancel');
  expect((await must(room, 'get_overview', { network: 'local' })).purchases).toBe(1);

  await room.getByRole('radio', { name: 'Test money' }).check();
  await room.getByLabel('JSON to send').fill('{city: Lisbon}');
  await goods.getByRole('button', payButton).click();
  await expect(goods).toContainText('Write a JSON object');
  await room.getByLabel('JSON to send').fill('{"city": "Lisbon"}');
  sell('text/html', '<h1>Sunny</h1>');
  await goods.getByRole('button', payButton).click();
  await dialog.getByRole('button', payButton).dblclick();
  await expect(goods.locator('pre')).toHaveText('<h1>Sunny</h1>');
  expect(seller.sales).toHaveLength(1);
  expect(seller.requests.at(-1)!.body).toBe('{"city":"Lisbon"}');
  await expectUsable(room, 'paid-by-hand');

  const [bytes, path] = [Buffer.from([0x89, 0x50, 0x00, 0xff]), join(scratch, 'map.png')];
  sell('image/png', bytes);
  await goods.getByRole('radio', { name: 'Text' }).check();
  await room.getByLabel('Text to send').fill('A map');
  await goods.getByRole('button', payButton).click();
  await dialog.getByRole('button', payButton).click();
  await desktop.answerSaveDialog(path);
  await press(room, 'Save to a file');
  await expect(goods).toContainText(`Saved to ${path}`);
  expect(readFileSync(path)).toEqual(bytes);

  await press(room, 'Remove goods');
  await expectUsable(room);
  await press(room, 'Remove seller');
  await expect(room.getByText('No services')).toBeVisible();
});

test('open holds and missing goods are explained, and each can be ended', async ({ desktop }) => {
  const { room } = desktop;
  const { chain, seller } = await setUpDevnet(desktop);
  const buy = (text: string) => call(room, 'pay_service', { network: 'devnet', service_id: 'goods', text });
  const item = (text: string) => room.getByRole('listitem').filter({ hasText: text });

  seller.onPayment = conduct.settlesThen500;
  await Promise.all([buy('Late goods'), buy('Lost goods')]);
  seller.onPayment = conduct.neverBroadcasts500;
  await Promise.all([buy('Will expire'), buy('Given up on')]);
  await desktop.goTo('Needs you');
  await expect(room.getByRole('link', { name: 'Needs you 4' })).toBeVisible();
  await press(item('Will expire'), 'Recheck');
  await expect(item('Will expire')).toContainText(/Why open.+Expires if unpaidin \d+ min.*Still open/);
  await expectUsable(room, 'holds');

  await press(item('Given up on'), 'Book as spent');
  await expectUsable(room, 'book-as-spent');
  await press(room.getByRole('dialog'), 'Book as spent');
  await expect(card(room, 'Open holds').getByRole('listitem')).toHaveCount(1);
  chain.skipBlocks(400);
  await desktop.app.evaluate(({ powerMonitor }) => powerMonitor.emit('resume'));
  // A release reads the history several times over, which takes half a minute under a public node's limits.
  await expect(card(room, 'Open holds')).toHaveCount(0, { timeout: 75_000 });
  expect(await must(room, 'get_overview', { network: 'devnet' })).toMatchObject({
    held: '0',
    settled: '6000',
  });

  await press(item('Late goods'), 'Ask again');
  await expect(item('Late goods')).toContainText('Still nothing');
  const lost = await item('Lost goods').getByRole('link').first().getAttribute('href');
  await press(item('Lost goods'), 'Dismiss');
  await press(room.getByRole('dialog'), 'Dismiss');
  await expect(item('Lost goods')).toHaveCount(0);
  // Governor also asks by itself, so the click may find the item gone.
  seller.onPayment = (sale) => sale.deliver();
  await room
    .getByRole('button', { name: 'Ask again' })
    .evaluateAll((buttons) => buttons.forEach((one) => (one as HTMLElement).click()));
  await expect(item('Late goods')).toHaveCount(0);

  await room.evaluate((hash) => location.assign(hash!), lost);
  await press(room, 'Ask the seller again');
  await expect(room.getByText('Delivered. The payment is confirmed on the chain.')).toBeVisible();
});

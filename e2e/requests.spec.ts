import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { conduct } from '../test/support/scripted-seller.ts';
import { expectUsable } from './support/accessibility.ts';
import { expect, must, press, test } from './support/desktop.ts';
import { setUpDevnet } from './support/devnet.ts';

test('what an agent buys through /pay is shown with its request and its goods', async ({
  desktop,
  scratch,
}) => {
  const { room } = desktop;
  const { seller } = await setUpDevnet(desktop);
  const { origin, host } = new URL(seller.url);
  await must(room, 'add_permit', { permit_id: 'shop', network: 'devnet', match: origin, max_amount: '3000' });
  const { token } = await must(room, 'add_agent', { name: 'night', networks: ['devnet'] });
  const api = await desktop.apiUrl();

  async function buyAndOpen(path: string, goods?: { type: string; body: Buffer }) {
    if (goods) seller.onPayment = async (sale) => sale.deliver(await sale.settle(), goods);
    const headers = { authorization: `Bearer ${token}`, 'idempotency-key': path };
    const response = await fetch(`${api}/pay/${origin}${path}?key=secret`, { headers });
    await response.arrayBuffer();
    await room.evaluate(
      (id) => (location.hash = `purchases/${id}`),
      response.headers.get('governor-attempt'),
    );
    await expect(room.getByRole('main')).toContainText(`GET ${origin}${path}`);
  }
  const main = room.getByRole('main');

  await buyAndOpen('/logo', { type: 'image/png', body: readFileSync('resources/icon.png') });
  await expect(room.getByRole('heading', { name: `0.002 USDC for ${host}` })).toBeVisible();
  await expect(main.locator('canvas')).toBeVisible();
  await expect(main).not.toContainText('secret');
  await expectUsable(room, 'request-image');

  await buyAndOpen('/dump', { type: 'text/csv', body: Buffer.alloc(20e6, 'city,rain\nLyon,3\n') });
  await expect(main).toContainText('20.0 MB in all (text/csv).');
  await desktop.answerSaveDialog(join(scratch, 'dump.txt'));
  await press(room, 'Save to a file');
  await expect(main).toContainText('Saved to');
  expect(statSync(join(scratch, 'dump.txt')).size).toBe(20e6);

  seller.onPayment = conduct.settlesThen500;
  await buyAndOpen('/lost');
  seller.onUnpaid = (response) => response.writeHead(200, { 'content-type': 'text/plain' }).end('Mail sent.');
  await buyAndOpen('/mail');
  await expect(main).toContainText(/Free.*Mail sent\./);

  await desktop.goTo('Needs you');
  await expect(main).toContainText('When the agent repeats its request');
  await expectUsable(room, 'request-undelivered');
  await desktop.goTo('Purchases');
  await expect(main.getByRole('link', { name: host })).toHaveCount(4);
});

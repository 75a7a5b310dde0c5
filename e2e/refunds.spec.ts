import { startEndpoint } from '../test/support/own-endpoint.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press, test } from './support/desktop.ts';

test('a buyer on the local Base adds play money, and sees the refund of a job that failed', async ({
  desktop,
}) => {
  const { room } = desktop;
  await desktop.goTo('Wallet');
  const wallet = card(room, 'Local');
  await wallet.getByRole('radio', { name: 'Base' }).check();
  await expect(figure(wallet, 'For purchases')).toHaveText('100.000 USDC');
  await press(wallet, 'Add play money');
  await expectUsable(room, 'wallet-fund');
  await press(room.getByRole('dialog'), 'Add it');
  await press(room.getByRole('dialog'), 'Done');
  await expect(figure(wallet, 'For purchases')).toHaveText('120.000 USDC');

  const [vendor, endpoint] = [await desktop.openVendorConsole(), await startEndpoint()];
  endpoint.answer = (response) => response.writeHead(500).end();
  const product = { product_id: 'forecast', description: 'Weather', price: '2000', networks: ['local'] };
  await must(vendor, 'vendor_set_product', { ...product, url: endpoint.url });
  const { url, chains } = await must(vendor, 'vendor_status');
  const service = { service_id: 'forecast', url: `${url}/api/forecast`, method: 'POST', max_amount: '2000' };
  await must(room, 'approve_service', { network: 'local', ...service, pay_to: chains[1].address });
  const ask = await desktop.addAgent('reader');
  const { session_id } = (await ask('start_session', { task: 'Weather', network: 'local' })).data;
  await ask('purchase_service', { session_id, service_id: 'forecast', input: {} });
  await must(vendor, 'vendor_refund_due');

  await desktop.goTo('Needs you');
  await expect(room.getByText('The seller has refunded it')).toBeVisible({ timeout: 15_000 });
  await expectUsable(room, 'inbox-refunded');
});

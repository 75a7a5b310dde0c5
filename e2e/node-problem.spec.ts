import { faults, startFaultyRpc } from '../test/support/faulty-rpc.ts';
import { expectUsable } from './support/accessibility.ts';
import { expect, press, test } from './support/desktop.ts';
import { setUpDevnet } from './support/devnet.ts';

test('a node that keeps agents from paying is in the inbox, and is changed from there', async ({
  launch,
}) => {
  const desktop = await launch();
  const { room } = desktop;
  const { chain, node } = await setUpDevnet(desktop);
  const agent = await desktop.addAgent('buyer', { networks: ['devnet'] });
  await agent('start_session', { session_id: 'work', network: 'devnet', task: 'Buy goods' });
  const buy = (text: string) => agent('purchase_service', { session_id: 'work', service_id: 'goods', text });

  node.fault = faults.rateLimited(120);
  expect((await buy('One')).code).toBe('PAYMENT_SETUP_REQUIRED');
  await room.getByRole('link', { name: 'Agents cannot pay on Solana Devnet' }).click();
  await expect(room.getByRole('heading', { level: 1 })).toHaveText('Needs you');
  await expect(room.getByText('Agents cannot pay on Solana Devnet')).toBeVisible();
  await expect(room.getByText('limiting our request rate')).toBeVisible();
  await expectUsable(room, 'node-problem');

  await press(room, 'Change node');
  await room.getByLabel('RPC URL').fill((await startFaultyRpc(chain.url)).url);
  await press(room, 'Check and save');
  await expect(room.getByRole('dialog')).toHaveCount(0);
  await expect(room.getByText('Nothing needs you')).toBeVisible();
  expect((await buy('Two')).code).toBe('SETTLED');
});

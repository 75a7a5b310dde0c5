import { join } from 'node:path';
import { findPublished } from '../src/main/features/local-network/endpoints.ts';
import { API_KEY, EVERYTHING, unruly } from '../test/support/gateway.ts';
import { startPaidMcpServer, UPSTREAM_TOKEN } from '../test/support/paid-mcp-server.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, must, press, test } from './support/desktop.ts';

test('servers are added, granted and approved in the window', async ({ desktop, scratch }) => {
  const { room } = desktop;
  const ask = await desktop.addAgent('shopper');
  await desktop.goTo('MCP servers');

  await press(room, 'Add a server');
  await room.getByLabel('Name').fill('demo');
  await room.getByLabel('Program').fill(EVERYTHING.command);
  await room.getByLabel('Arguments').fill(EVERYTHING.args.join('\n'));
  await room.getByLabel('Environment').fill(`API_KEY=${API_KEY}`);
  await room.getByLabel('Seconds that a call may take').fill('90');
  await expectUsable(room, 'gateway-add');
  await press(room, 'Add and start');
  const demo = card(room, 'demo');
  await expect(demo.getByText('Connected')).toBeVisible();

  expect((await must(room, 'get_upstream', { name: 'demo' })).timeout_seconds).toBe(90);
  expect((await demo.getByRole('row', { name: 'demo__echo' }).boundingBox())!.height).toBeLessThan(50);

  await press(demo, 'Grant tools of demo');
  await room.getByLabel('All of its tools').uncheck();
  await room.getByLabel('demo__get_sum').check();
  await expectUsable(room, 'gateway-grant');
  await press(room, 'Grant');
  await expect(demo.getByText('shopper has 1 tool')).toBeVisible();
  expect((await ask('demo__get_sum', { a: 1, b: 2 })).code).toBe('OK');
  expect((await ask('demo__get_env', {})).code).toBe('FORBIDDEN');

  const { session_id } = (await ask('start_session', { task: 'Weather', network: 'local' })).data;
  await ask('list_services', { session_id });
  const { facilitatorUrl, chains } = findPublished(join(scratch, 'data', 'local-network'))!;
  const payTo = chains.solana!.vendorAddress;
  const upstream = await startPaidMcpServer({ facilitatorUrl, payTo });
  const mcpServers = {
    Weather: { url: upstream.registration.url, headers: { Authorization: UPSTREAM_TOKEN } },
    broken: unruly('exit'),
  };
  await press(room, 'Add a server');
  await room.getByRole('radio', { name: 'Paste JSON' }).check();
  await room.getByLabel('Configuration').fill(JSON.stringify({ mcpServers }));
  await press(room, 'Add and start');
  await expect(card(room, 'broken').getByText('No database at [hidden]')).toBeVisible();

  const weather = card(room, 'weather');
  await press(weather, 'Grant tools of weather');
  await press(room, 'Grant');
  await expect(weather.getByText('shopper has all tools')).toBeVisible();
  const forecast = async () => (await ask('weather__forecast', { session_id, city: 'Oslo' })).code;
  expect(await forecast()).toBe('PAYMENT_NOT_APPROVED');
  await expect(weather.getByText('Asks 0.002')).toBeVisible();
  await expectUsable(room, 'gateway');
  await press(weather, 'Approve payment for weather__forecast');
  await expect(room.getByLabel('Payee')).toHaveValue(payTo);
  await expectUsable(room, 'gateway-approve');
  await press(room, 'Approve tool');
  await expect(weather.getByText('Up to 0.002')).toBeVisible();
  expect(await forecast()).toBe('SETTLED');

  await press(weather, 'Take away weather from shopper');
  await expect.poll(forecast).toBe('FORBIDDEN');
  await press(room, 'Remove broken');
  await press(room, 'Remove server');
  await expect(card(room, 'broken')).toHaveCount(0);
  await expect(room.locator('body')).not.toContainText('0123456789');
});

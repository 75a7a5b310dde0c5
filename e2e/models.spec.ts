import { PROVIDER_KEY, startModelProvider } from '../test/support/model-provider.ts';
import { onTestFinished } from '../test/support/teardown.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, press, test } from './support/desktop.ts';
import { PASSPHRASE } from './support/devnet.ts';

test('a first run caps a coding agent with no wallet, and its calls are priced and shown', async ({
  desktop,
}) => {
  const { room } = desktop;
  const provider = await startModelProvider();
  onTestFinished(provider.close);
  const dialog = room.getByRole('dialog');

  await press(room, 'Cap its model calls');
  await dialog.getByRole('radio', { name: 'Anthropic' }).check();
  await dialog.getByLabel('API key').fill(PROVIDER_KEY);
  await expectUsable(room, 'models-add');
  await dialog.getByText('Name, address and network').click();
  await dialog.getByLabel('Base URL').fill(provider.url);
  await press(room, 'Add provider');
  for (const field of await room.getByRole('dialog').last().locator('input[type=password]').all())
    await field.fill(PASSPHRASE);
  await room.keyboard.press('Enter');

  await dialog.getByLabel('Budget', { exact: true }).fill('2');
  await expectUsable(room, 'models-budget');
  await press(room, 'Next: connect it');
  const settings = await dialog.getByText('export ANTHROPIC_BASE_URL').innerText();
  await expectUsable(room, 'models-settings');

  const [url, token] = settings.split('\n').map((line) => line.split('=')[1]);
  const ask = () =>
    fetch(`${url}/v1/messages`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'anthropic-version': '2023-06-01' },
      body: JSON.stringify({
        model: 'claude-opus-5-6',
        max_tokens: 1000,
        messages: [{ role: 'user', content: 'Hello.' }],
      }),
    });
  expect((await ask()).status).toBe(402);
  await expect(dialog).toContainText('Its first call has arrived');
  await expect(dialog.getByRole('button', { name: 'Give its price' })).toBeVisible();
  await press(room, 'Done');
  await desktop.goTo('Needs you');
  await expect(room.getByText('Calls to claude-opus-5-6 are refused')).toBeVisible();
  await expectUsable(room, 'models-unpriced');
  await press(room, 'Give its price');
  await dialog.getByLabel('Input').fill('4');
  await dialog.getByLabel('Output', { exact: true }).fill('20');
  await expectUsable(room, 'models-price');
  await press(room, 'Set price');
  await expect(room.getByRole('link', { name: 'Needs you' })).toHaveText('Needs you');
  expect((await ask()).status).toBe(200);

  await desktop.goTo('Agents');
  await press(room, 'Edit coder');
  await expect(dialog.getByLabel('anthropic')).toBeChecked();
  await press(dialog, 'Cancel');
  await desktop.goTo('Models');
  await expect(card(room, 'anthropic')).toContainText('Kept encrypted');
  await expect(room.getByText(`So far 1 call cost ${provider.bill / 1e6} USDC`)).toBeVisible();
  await expectUsable(room, 'models');
  await room.getByRole('link', { name: 'See the calls' }).click();
  await room.getByRole('link', { name: 'claude-opus-5-6 (anthropic)' }).first().click();
  await expect(card(room, 'A model call')).toContainText(/Its hold0\.028.*Its cost0\.002/);
  await expectUsable(room, 'models-call');
  await desktop.goTo('Overview');
  const paid = card(room, 'Sellers and models');
  await expect(paid).toContainText(/claude-opus-5-6 \(anthropic\)Model0\.002.*none of it leaves the wallet/);
  await expectUsable(room, 'models-overview');
  await paid.getByRole('link').click();
  await expect(room.getByRole('link', { name: 'claude-opus-5-6 (anthropic)' }).first()).toBeVisible();
});

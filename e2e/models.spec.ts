import { PROVIDER_KEY, startModelProvider } from '../test/support/model-provider.ts';
import { onTestFinished } from '../test/support/teardown.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, press, test } from './support/desktop.ts';

const PASSPHRASE = 'plum tractor violin';

test('a provider is added with no wallet, granted and priced, and its calls show apart', async ({
  desktop,
}) => {
  const { room } = desktop;
  const provider = await startModelProvider();
  onTestFinished(provider.close);
  const dialog = room.getByRole('dialog');

  await desktop.goTo('Models');
  await press(room, 'Add a provider');
  await dialog.getByRole('radio', { name: 'Anthropic' }).check();
  await dialog.getByLabel('API key').fill(PROVIDER_KEY);
  await dialog.getByLabel('Base URL').fill(provider.url);
  await expectUsable(room, 'models-add');
  await press(room, 'Add provider');
  for (const field of await room.getByRole('dialog').last().locator('input[type=password]').all())
    await field.fill(PASSPHRASE);
  await room.keyboard.press('Enter');
  await expect(card(room, 'anthropic')).toContainText('Kept encrypted');

  await desktop.goTo('Agents');
  await press(room, 'Add an agent');
  await dialog.getByLabel('Name').fill('night');
  await dialog.getByLabel('Budget').fill('2');
  await dialog.getByLabel('anthropic').check();
  await press(room, 'Add agent');
  const settings = await dialog.getByText('export ANTHROPIC_BASE_URL').innerText();
  await expectUsable(room, 'models-settings');
  await press(room, 'Done');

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

  await desktop.goTo('Models');
  await expect(room.getByText(`So far 1 call cost ${provider.bill / 1e6} USDC`)).toBeVisible();
  await expectUsable(room, 'models');
  await room.getByRole('link', { name: 'See the calls' }).click();
  await room.getByRole('link', { name: 'model:anthropic/claude-opus-5-6' }).first().click();
  await expect(card(room, 'A model call')).toContainText(/Its hold0\.028.*Its cost0\.002/);
  await expectUsable(room, 'models-call');
  await desktop.goTo('Overview');
  await expect(room.getByText('none of it leaves the wallet')).toBeVisible();
  await expectUsable(room, 'models-overview');
});

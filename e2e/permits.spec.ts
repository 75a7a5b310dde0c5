import { expectUsable } from './support/accessibility.ts';
import { card, expect, must, press, test } from './support/desktop.ts';
import { setUpDevnet } from './support/devnet.ts';

test('a refused seller is permitted with one click, and permits are added, changed and removed', async ({
  desktop,
}) => {
  const { room } = desktop;
  const { seller } = await setUpDevnet(desktop);
  const { origin, host } = new URL(seller.url);
  const { token } = await must(room, 'add_agent', { name: 'night', networks: ['devnet'] });
  const url = await desktop.apiUrl();
  const pay = (path: string) =>
    fetch(`${url}/pay/${origin}${path}`, { headers: { 'governor-token': token } });
  const [asked, permits, dialog] = [
    card(room, 'Sellers that agents asked for'),
    card(room, 'Permits'),
    room.getByRole('dialog'),
  ];

  for (const path of ['/v1/search?q=1', '/v1/firms/4711']) expect((await pay(path)).status).toBe(402);
  await desktop.goTo('Needs you');
  await expect(room.getByRole('link', { name: 'Needs you 1' })).toBeVisible();
  await expect(asked).toContainText(/night.*\/v1\/firms\/4711\/v1\/search/);
  await expectUsable(room, 'refused-sellers');
  await asked.getByRole('button', { name: /^Permit up to/ }).click();
  await expect(asked).toHaveCount(0);
  expect(await (await pay('/v1/search?q=1')).json()).toEqual({ sold: true });

  await desktop.goTo('Services');
  await room.getByRole('radio', { name: /Devnet|Test money/ }).check();
  await expect(permits.getByRole('row').nth(1)).toContainText(new RegExp(`${host}.*for night.*0.002 USDC`));
  await press(permits, 'Add a permit');
  await dialog.getByLabel('URLs that agents may buy').fill(`${origin}/v2/*`);
  await dialog.getByLabel('Price ceiling').fill('0.05');
  await dialog.getByLabel('Name').fill('second');
  await dialog.getByLabel('Only for some agents').check();
  await dialog.getByLabel('night').check();
  await expectUsable(room, 'add-permit');
  await press(dialog, 'Add permit');
  await press(permits, 'Edit second');
  await dialog.getByLabel('Daily cap').fill('1');
  await press(dialog, 'Save permit');
  await expect(permits).toContainText('1.000 left');
  await permits.scrollIntoViewIfNeeded();
  await expectUsable(room, 'permits');
  await press(permits, 'Remove second');
  await press(dialog, 'Remove permit');
  await expect(permits.getByRole('row')).toHaveCount(2);

  await press(room, 'Add a seller');
  await dialog.getByLabel("Seller's URL").fill(`${origin}/firms/{id}`);
  await dialog.getByLabel('Sample request').fill('{"id": "4711"}');
  await expectUsable(room, 'add-seller');
  await press(dialog, 'Get its quote');
  await press(dialog, 'Approve seller');
  await expect(card(room, 'firms')).toContainText('/firms/{id}');
  expect(seller.requests.at(-1)!.url).toBe('/firms/4711');
});

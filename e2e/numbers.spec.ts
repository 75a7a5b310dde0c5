import { expectUsable } from './support/accessibility.ts';
import { card, expect, test } from './support/desktop.ts';
import { setUpDevnet } from './support/devnet.ts';

const INPUT = '{"id":18446744073709551615,"rate":1.000000000000000001}';

test('paying by hand sends every digit, and the goods show every digit', async ({ desktop }) => {
  const { room } = desktop;
  const { seller } = await setUpDevnet(desktop);
  const body = '{"block":18446744073709551614,"city":"東京","price":1.123456789012345678}';
  seller.onPayment = async (sale) => sale.deliver(await sale.settle(), { type: 'application/json', body });
  const [goods, payButton] = [card(room, 'goods'), { name: 'Pay up to 0.002 USDC' }];

  await desktop.goTo('Services');
  await room.getByRole('radio', { name: 'Test money' }).check();
  await room.getByLabel('JSON to send').fill(INPUT);
  await goods.getByRole('button', payButton).click();
  await room.getByRole('dialog').getByRole('button', payButton).click();
  await expect(goods.locator('pre')).toHaveText(
    '{ "block": 18446744073709551614, "city": "東京", "price": 1.123456789012345678 }',
  );
  expect(seller.requests.at(-1)!.body).toBe(INPUT);
  await expectUsable(room, 'long-numbers');
});

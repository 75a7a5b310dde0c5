import { expect, test } from 'vitest';
import { parseExact } from '../src/shared/json.ts';
import { startShop } from './support/vendor-shop.ts';

const INPUT = '{"city":"Oslo","id":18446744073709551615,"rate":1.000000000000000001}';

test("a vendor keeps every digit of a buyer's input, a job's result and a product's example", async () => {
  const { vendor, sell, endpoint, signed } = await startShop();
  await sell({ input_schema: { type: 'object' }, example: parseExact(INPUT) });
  expect(JSON.stringify(await vendor.must('vendor_products'))).toContain(INPUT);

  endpoint.answer = (response) => response.writeHead(200, { 'content-type': 'application/json' }).end(INPUT);
  const pay = await signed();
  expect(await (await pay(INPUT)).text()).toBe(INPUT);
  expect(endpoint.requests.at(-1)!.body).toBe(INPUT);
});

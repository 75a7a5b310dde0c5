import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { faults } from '../support/faulty-rpc.ts';
import { PASSPHRASE as passphrase } from '../support/governor.ts';
import { openTestVendor, startShop } from '../support/vendor-shop.ts';
import { digestOf } from '../../src/main/platform/digest.ts';

const FORMAT_1 = join(import.meta.dirname, 'v1/data/vendor/orders.sqlite3');
const PAYMENT_COLUMNS = ['chainId', 'payer', 'message', 'expiryHeight', 'earliestSlot']
  .map((field) => `payment ->> '${field}'`)
  .join();

test('an order and a withdrawal that were open in format 1 end, and the key still names the withdrawal', async () => {
  const { vendor, chain, node, address, payer, buy, balanceOf } = await startShop();
  chain.fund(address, { usdc: 500n });
  await buy();
  const withdrawal = { network: 'devnet', to: payer, amount: '500', idempotency_key: 'rent', passphrase };
  const { receipt } = await vendor.must('vendor_withdraw', withdrawal);
  await vendor.close();

  const path = join(vendor.dataDir, 'vendor/devnet/orders.sqlite3');
  cpSync(path, `${path}.new`);
  rmSync(path);
  cpSync(FORMAT_1, path);
  const old = new Sqlite(path);
  old.prepare('ATTACH ? AS new').run(`${path}.new`);
  old.exec(`
    DELETE FROM orders; DELETE FROM goods;
    INSERT INTO orders SELECT seq, id, message_hash, payment_id, product_id, amount, input_hash, ${PAYMENT_COLUMNS},
      'PENDING', NULL, NULL, NULL, NULL, created_ms, updated_ms, '{}' FROM new.orders;
    INSERT INTO transfers SELECT seq, '${digestOf('withdrawal\nrent').slice(0, 32)}', kind, order_id, destination,
      amount, ${PAYMENT_COLUMNS}, 'AUTHORIZING', NULL, NULL, created_ms FROM new.transfers`);
  old.close();

  node.fault = faults.only('sendTransaction', faults.down);
  const upgraded = openTestVendor(vendor.dataDir);
  await upgraded.start();
  const receipts = async () => [
    (await upgraded.must('vendor_transfers')).transfers[0].receipt,
    (await upgraded.must('vendor_orders')).orders[0].transaction,
  ];
  await expect.poll(receipts, { timeout: 30_000 }).toEqual([receipt, expect.any(String)]);
  expect((await upgraded.must('vendor_withdraw', withdrawal)).receipt).toBe(receipt);
  expect(await balanceOf(address)).toBe(2000n);
});

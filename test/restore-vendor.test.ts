import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { runCli } from './support/cli.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { addressIn, backUp, exported, filesHolding, restoreAndOpen } from './support/restore.ts';
import { scratchDirectory } from './support/scratch.ts';
import { openTestVendor, SECRET, startShop } from './support/vendor-shop.ts';

const secrets = { passphrases: [PASSPHRASE] };

/** A vendor that runs alone, with one paid order in its backup. */
async function backedUpShop() {
  const shop = await startShop();
  await shop.buy();
  const backup = join(scratchDirectory(), 'backup');
  expect(await runCli(shop.vendor.dataDir, ['backup', backup])).toMatchObject({ code: 0 });
  return { ...shop, backup, dataDir: shop.vendor.dataDir };
}

async function stateOf(dataDir: string, passphrase = PASSPHRASE) {
  const vendor = openTestVendor(dataDir);
  const path = join(scratchDirectory(), 'key.json');
  await vendor.must('vendor_export_key', { network: 'devnet', path, passphrase });
  const state = {
    key: addressIn(path),
    orders: (await vendor.must('vendor_orders')).orders.length,
    price: (await vendor.must('vendor_products')).products.find(({ product_id }) => product_id === 'forecast')
      .price,
  };
  await vendor.close();
  return state;
}

test("a vendor's backup is encrypted, and has its key, products and orders on a new machine", async () => {
  const { backup, address } = await backedUpShop();
  for (const secret of [SECRET, 'node-secret', 'SQLite format'])
    expect(filesHolding(backup, secret)).toEqual([]);

  const dataDir = scratchDirectory();
  const blank = openTestVendor(dataDir);
  await blank.must('vendor_set_passphrase', { new_passphrase: 'walnut ferry compass' });
  await blank.close();
  await expect(restoreBackup(dataDir, backup)).rejects.toThrow(/the vendor's passphrase/);
  await restoreBackup(dataDir, backup, secrets);
  expect(await stateOf(dataDir)).toEqual({ key: address, orders: 1, price: '2000' });
});

test('later orders, prices and passphrases stay; only what is damaged comes from the backup', async () => {
  const { backup, address, dataDir, vendor, buy, sell } = await backedUpShop();
  const changed = 'walnut ferry compass';
  await buy({ city: 'Bergen' });
  await sell({ price: '3000' });
  await vendor.must('vendor_change_passphrase', { passphrase: PASSPHRASE, new_passphrase: changed });
  await vendor.close();

  await restoreBackup(dataDir, backup, { passphrases: [changed] });
  expect(await stateOf(dataDir, changed)).toEqual({ key: address, orders: 2, price: '3000' });

  for (const name of ['vault.json', 'unlock.key']) rmSync(join(dataDir, 'vendor', name));
  await restoreBackup(dataDir, backup, secrets);
  expect(await stateOf(dataDir)).toEqual({ key: address, orders: 2, price: '3000' });

  for (const name of ['setup.json', 'devnet/orders.sqlite3'])
    writeFileSync(join(dataDir, 'vendor', name), 'What a failing disk left.');
  const { lost } = await restoreBackup(dataDir, backup, secrets);
  expect(lost.join()).toContain('devnet orders');
  expect(await stateOf(dataDir)).toEqual({ key: address, orders: 1, price: '2000' });
});

test('a machine that was restored earlier takes the orders of a later backup', async () => {
  const { backup, dataDir, buy, sell } = await backedUpShop();
  const standby = scratchDirectory();
  await restoreBackup(standby, backup, secrets);
  await buy({ city: 'Bergen' });
  await sell({ price: '3000' });
  await restoreBackup(standby, await backUp(await openTestGovernor({ dataDir })), secrets);
  expect(await stateOf(standby)).toMatchObject({ orders: 2, price: '3000' });
});

test("another vendor's backup leaves this one selling, and its key is kept as a spare", async () => {
  const [theirs, ours] = [await backedUpShop(), await startShop()];
  await ours.vendor.close();
  const { dataDir } = ours.vendor;
  const restored = await restoreAndOpen(dataDir, theirs.backup, [PASSPHRASE]);

  expect(await stateOf(dataDir)).toEqual({ key: ours.address, orders: 0, price: '2000' });
  const next = await restoreAndOpen(scratchDirectory(), await backUp(restored), [PASSPHRASE]);
  expect((await next.must('list_spare_keys')).keys).toMatchObject([
    { address: theirs.address, vault: 'vendor_set_aside' },
  ]);
  expect(await exported(next, { passphrase: PASSPHRASE, address: theirs.address })).toBe(theirs.address);
});

test('the local chain agrees with the restored ledger, here and on a machine that had a chain of its own', async () => {
  const governor = await openTestGovernor();
  const session = await (await governor.addAgent()).session({ network: 'local' });
  await session.buy('vendor-summary', 'Before.');
  const [backup, atBackup] = [await backUp(governor), await governor.must('get_wallet')];
  await session.buy('vendor-summary', 'After.');
  const atEnd = await governor.must('get_wallet');
  await governor.close();
  const other = await openTestGovernor();
  await other.must('get_wallet');
  await other.close();

  for (const [{ dataDir }, wallet] of [
    [governor, atEnd],
    [other, atBackup],
  ]) {
    const restored = await restoreAndOpen(dataDir, backup);
    expect(await restored.must('get_wallet')).toEqual(wallet);
    const { settled } = await restored.must('get_overview', { network: 'local' });
    expect(BigInt(settled) + BigInt(wallet.balances.usdc)).toBe(100_000_000n);
  }
});

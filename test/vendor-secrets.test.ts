import { hash } from 'node:crypto';
import { cpSync, existsSync, globSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { diskFile } from '../src/main/platform/storage/stored-file.ts';
import { openSetupFile } from '../src/main/features/vendor/setup-file.ts';
import { keyFromSeed } from '../src/main/core/custody/key.ts';
import { sealWith } from '../src/main/core/custody/seal.ts';
import { openVault } from '../src/main/core/custody/vault.ts';
import { PASSPHRASE as passphrase } from './support/governor.ts';
import { startEndpoint } from './support/own-endpoint.ts';
import { scratchDirectory } from './support/scratch.ts';
import { openTestVendor, SECRET, startShop } from './support/vendor-shop.ts';

const filesWithSecrets = (dataDir: string) =>
  globSync('**', { cwd: dataDir }).filter((name) => {
    const path = join(dataDir, name);
    return statSync(path).isFile() && /k3y\/with|node-secret/.test(readFileSync(path, 'latin1'));
  });

/** Starts the vendor with no passphrase, and has it make a sale with its secret. */
async function expectSelling({ buy, endpoint }, dataDir: string) {
  const vendor = openTestVendor(dataDir);
  await vendor.start();
  expect((await buy(undefined, (await vendor.must('vendor_status')).url)).status).toBe(200);
  expect(endpoint.requests.at(-1).headers.authorization).toBe(SECRET);
  await vendor.close();
}

test('no file holds a secret in the clear, and the shop still starts unattended', async () => {
  const shop = await startShop();
  await shop.vendor.close();
  await expectSelling(shop, shop.vendor.dataDir);
  expect(filesWithSecrets(shop.vendor.dataDir)).toEqual([]);
});

test('a secret that is stored before there is a passphrase is encrypted, and the passphrase then recovers it', async () => {
  const [vendor, endpoint] = [openTestVendor(), await startEndpoint()];
  const product = { product_id: 'forecast', description: 'Weather', price: '1', url: endpoint.url };
  await vendor.must('vendor_set_product', { ...product, secret_header: 'Authorization', secret: SECRET });
  expect(filesWithSecrets(vendor.dataDir)).toEqual([]);
  await vendor.must('vendor_set_passphrase', { new_passphrase: 'the first passphrase' });
  const { key_file } = await vendor.must('vendor_change_passphrase', {
    passphrase: 'the first passphrase',
    new_passphrase: passphrase,
  });
  rmSync(key_file);

  const restarted = openTestVendor(vendor.dataDir);
  await restarted.must('vendor_unlock', { passphrase });
  await restarted.must('vendor_try_product', { product_id: 'forecast', passphrase });
  expect(endpoint.requests[0].headers.authorization).toBe(SECRET);
});

test('with the key file elsewhere, a copy of the data directory opens only with the passphrase', async () => {
  const shop = await startShop();
  const { vendor } = shop;
  const [key_file, copy] = [join(scratchDirectory(), 'shop.key'), scratchDirectory()];
  const usual = (await vendor.must('vendor_setup')).key_file;
  const oldKey = readFileSync(usual, 'utf8');
  await vendor.must('vendor_unlock', { key_file, passphrase });
  expect([existsSync(usual), statSync(key_file).mode & 0o777]).toEqual([false, 0o600]);
  await vendor.close();
  await expectSelling(shop, vendor.dataDir);

  cpSync(vendor.dataDir, copy, { recursive: true });
  rmSync(key_file);
  const elsewhere = openTestVendor(copy);
  await expect(elsewhere.start()).rejects.toMatchObject({ code: 'VENDOR_LOCKED' });
  writeFileSync(key_file, oldKey);
  expect((await elsewhere.ask('vendor_products')).code).toBe('VENDOR_LOCKED');
  expect((await elsewhere.ask('vendor_unlock', { passphrase: 'a guess' })).code).toBe('WRONG_PASSPHRASE');
  // The file is not this set-up's key, so it may be someone's only copy of something.
  expect((await elsewhere.ask('vendor_unlock', { passphrase })).code).toBe('FILE_EXISTS');
  expect((await elsewhere.ask('vendor_products')).code).toBe('VENDOR_LOCKED');

  await elsewhere.must('vendor_unlock', { passphrase, key_file: join(copy, 'vendor', 'unlock.key') });
  expect([(await elsewhere.must('vendor_status')).ready, readFileSync(key_file, 'utf8')]).toEqual([
    true,
    oldKey,
  ]);
  await elsewhere.close();
  await expectSelling(shop, copy);
});

test('a version 1 set-up is encrypted at the first start, with no passphrase, and loses nothing', async () => {
  const shop = await startShop();
  const { dataDir } = shop.vendor;
  await shop.vendor.close();
  const directory = join(dataDir, 'vendor');
  const { revision, products, networks } = openSetupFile(directory).read();
  const setup = { products: products.map(({ version: _, ...product }) => product), networks };
  const { sealSeed } = await openVault(diskFile(join(directory, 'vault.json')), passphrase);
  const seal = sealWith(keyFromSeed(sealSeed))(hash('sha256', JSON.stringify(['vendor', revision, setup])));
  writeFileSync(join(directory, 'setup.json'), JSON.stringify({ version: 1, revision, setup, seal }));
  rmSync(join(directory, 'unlock.key'));
  expect(filesWithSecrets(dataDir)).toHaveLength(1);

  await expectSelling(shop, dataDir);
  expect(filesWithSecrets(dataDir)).toEqual([]);
  expect(openSetupFile(directory).read()).toMatchObject(setup);
});

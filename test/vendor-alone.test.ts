import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { vendorOperations } from '../src/main/features/vendor/operations/operations.ts';
import { runCli, spawnCli } from './support/cli.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { startEndpoint } from './support/own-endpoint.ts';
import { scratchDirectory } from './support/scratch.ts';
import { SECRET, startShop } from './support/vendor-shop.ts';

const ledgerFiles = (dataDir: string) => readdirSync(dataDir).filter((name) => /sqlite3|^vault/.test(name));

test('every operation of the vendor has a command of its own, but those of its statement and the one that follows an export', () => {
  const without = vendorOperations.filter(({ command }) => !command?.startsWith('vendor '));
  expect(without.map(({ name }) => name)).toEqual([
    'vendor_progress',
    'vendor_statement',
    'vendor_export_statement',
  ]);
});

test('`governor vendor` sells with no ledger, takes commands, and a buyer who comes later pays it', async () => {
  const dataDir = join(scratchDirectory(), 'data');
  const endpoint = await startEndpoint();
  const cli = (stdin: string, ...args: string[]) =>
    runCli(dataDir, ['vendor', ...args, '--json', '--passphrase-stdin'], { stdin });
  expect((await cli(`${PASSPHRASE}\n`, 'passphrase-set')).code).toBe(0);

  const { child, exited } = spawnCli(dataDir, ['vendor', '--port', '0', '--json']);
  const { shops } = JSON.parse((await once(createInterface(child.stdout), 'line'))[0]);
  expect(shops).toMatchObject([{ network: 'local', ready: true }]);
  const offer = ['--price', '0.003 USDC', '--description', 'Weather', '--url', endpoint.url];
  const sold = await cli(
    `${SECRET}\n${PASSPHRASE}\n`,
    'sell',
    'forecast',
    ...offer,
    '--secret-header',
    'X-Key',
  );
  expect(sold.json).toMatchObject({ price: '3000', endpoint: { secret_header: 'x-key' } });
  expect(ledgerFiles(dataDir)).toEqual([]);

  const { port } = JSON.parse(readFileSync(join(dataDir, 'vendor', 'owner.json'), 'utf8'));
  expect((await fetch(`http://127.0.0.1:${port}/v1/vendor_pause`, { method: 'POST' })).status).toBe(401);

  const buyer = await openTestGovernor({ dataDir });
  const service = {
    url: `${shops[0].url}/api/forecast`,
    method: 'POST',
    pay_to: shops[0].address,
    max_amount: '3000',
  };
  await buyer.must('approve_service', { service_id: 'forecast', network: 'local', ...service });
  const session = await (await buyer.addAgent()).session({ network: 'local' });
  expect(await session.buy('forecast')).toMatchObject({ code: 'SETTLED', data: { output: 'Sunny' } });
  expect(await session.buy('vendor-summary')).toMatchObject({ code: 'SETTLED' });
  expect(endpoint.requests).toMatchObject([{ headers: { 'x-key': SECRET } }]);
  await buyer.close();

  child.kill('SIGTERM');
  expect(await exited).toBe(0);
});

test("beside a buyer, a public shop opens at start, and neither side's passphrase is the other's", async () => {
  const { vendor, buy, payer } = await startShop();
  const asVendor = { caller: { role: 'vendor' } };
  const second = await openTestGovernor({ dataDir: vendor.dataDir });
  expect((await second.ask('vendor_status', {}, asVendor)).code).toBe('VENDOR_ELSEWHERE');
  await Promise.all([second.close(), vendor.close()]);

  const governor = await openTestGovernor({ dataDir: vendor.dataDir, isDaemon: true });
  const paid = Promise.withResolvers();
  governor.onVendorOrder(paid.resolve);
  await buy(undefined, (await governor.must('vendor_status', {}, asVendor)).url);
  expect(await paid.promise).toMatchObject({ network: 'devnet', product_id: 'forecast' });

  await governor.must('set_passphrase', { new_passphrase: "the operator's own" });
  const withdrawal = { network: 'devnet', to: payer, amount: '1', passphrase: "the operator's own" };
  expect((await governor.ask('vendor_withdraw', withdrawal, asVendor)).code).toBe('WRONG_PASSPHRASE');
});

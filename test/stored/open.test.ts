import { globSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { openTestGovernor, PASSPHRASE } from '../support/governor.ts';
import { askAsOwner, clockOf, copyOf, expectWhole, RELEASES } from '../support/stored.ts';

function schemasIn(dataDir: string) {
  const entries = globSync('**/*.sqlite3', { cwd: dataDir, exclude: ['checkpoint.sqlite3'] }).map((name) => {
    const database = new Sqlite(join(dataDir, name));
    const names = database.prepare('SELECT name FROM sqlite_schema ORDER BY name').pluck().all();
    const schema = names.map((one) => [one, database.pragma(`table_info("${String(one)}")`)]);
    database.close();
    return [name, schema];
  });
  return Object.fromEntries(entries);
}

test.each(RELEASES)('a data directory of $version opens whole, and goes on working', async (release) => {
  const governor = await openTestGovernor({ dataDir: copyOf(release.folder), now: clockOf(release) });
  const buy = await expectWhole(governor, release, release.answers);

  expect(await buy('chain', 'vendor-summary', 'Three. Four.')).toBe('SETTLED');
  expect((await governor.must('get_wallet')).balances.usdc).toBe(String(100_000_000 - 4000));
  await askAsOwner(governor, 'vendor_set_product', {
    product_id: 'forecast',
    price: '1600',
    passphrase: PASSPHRASE,
  });

  // So a table or an index cannot be added without a migration.
  const fresh = await openTestGovernor();
  await fresh.must('run_demo', { scenario: 'vendor-demo' });
  await fresh.must('logic_assert', { facts: ['new(directory).'] });
  await fresh.must('governor_enable');
  expect(schemasIn(governor.dataDir)).toEqual(schemasIn(fresh.dataDir));
});

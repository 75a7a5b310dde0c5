// CDP's docs ask for a shared, durable SpendStore where a cap must outlive a process. The SDK ships none.
import type { SpendLedgerEntry, SpendStore } from '@coinbase/cdp-sdk/x402';
import { openDatabase } from '../../src/main/platform/storage/database.ts';

const FORMAT = {
  name: 'spend store',
  applicationId: 0x43445053,
  migrations: [
    'CREATE TABLE spends (atomicAmount INTEGER, asset TEXT, network TEXT, payTo TEXT, at REAL) STRICT',
  ],
};

/** As durable as Governor's ledger, and never cached, so that each process sees the others' spending at once. */
export function openSpendStore(path: string): SpendStore {
  const database = openDatabase(path, FORMAT);
  const count = database.prepare<[], number>('SELECT count(*) FROM spends').pluck();
  const select = database.prepare<[], SpendLedgerEntry>('SELECT * FROM spends').safeIntegers();
  const insert = database.prepare('INSERT INTO spends VALUES (@atomicAmount, @asset, @network, @payTo, @at)');
  const remove = database.prepare(
    'DELETE FROM spends WHERE rowid = (SELECT max(rowid) FROM spends WHERE at = @at AND atomicAmount = @atomicAmount)',
  );
  return {
    size: async () => count.get() ?? 0,
    load: async () => select.all(),
    append: async (entry) => void insert.run(entry),
    removeEntry: async (entry) => void remove.run(entry),
  };
}

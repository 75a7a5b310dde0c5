// What is measured in the core alone: the rate of purchases, and what bulk work costs in memory and in waiting.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { z } from 'zod';
import { LOOP } from '../../src/main/features/backup/folder.ts';
import { startProcess } from '../fork.ts';
import { freshText, inFlight, median, millisecondsOf, openCore, scratchDirectory } from '../harness.ts';
import { BUSIEST_AGENT } from '../seed.ts';

const ROUNDS = 5;
const CASES = [
  { width: 1, count: 512 },
  { width: 64, count: 4096 },
];
/** Upkeep waits three seconds before it audits a large ledger. */
const UNTIL_AUDITING_MS = 3500;

const rounded = (value: number) => Number(value.toFixed(2));

type Buyer = { buy: (service: string, text: string) => Promise<void> };

/** For each case, each buyer's purchases a second. The buyers take turns. */
async function ratesOf(...buyers: Buyer[]): Promise<number[][]> {
  const rates = [];
  for (const { width, count } of CASES) {
    const times = buyers.map(() => new Array<number>());
    for (let round = 0; round <= ROUNDS; round++) {
      for (const [index, { buy }] of buyers.entries()) {
        const ms = await millisecondsOf(() => inFlight(width, count, () => buy('summary', freshText())));
        // The first round warms the compiler.
        if (round > 0) times[index]?.push(ms);
      }
    }
    rates.push(times.map((rounds) => (1000 * count) / median(rounds)));
  }
  return rates;
}

/** Against a new ledger: while the audit at start runs, and after it. */
export async function purchaseRates(large: string): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  const onEmpty = await (await openCore(cleanup)).openSession('sandbox');
  // The audit would share this thread with the new ledger too, so that one goes first.
  const before = await ratesOf(onEmpty);
  const core = await openCore(cleanup, large);
  const onLarge = await core.openSession('sandbox');
  await sleep(UNTIL_AUDITING_MS);
  const during = await ratesOf(onLarge);
  await core.operate('get_policy', { network: 'devnet' });
  const afterwards = await ratesOf(onEmpty, onLarge);

  return CASES.flatMap(({ width }, index) =>
    Object.entries({
      'after the audit at start': afterwards[index] ?? [],
      'during it': [before[index]?.[0], during[index]?.[0]],
    }).map(([purchases, [emptyRate = NaN, largeRate = NaN]]) => ({
      purchases,
      'in flight': width,
      'empty/s': Math.round(emptyRate),
      'large/s': Math.round(largeRate),
      'of empty (at least 0.7)': rounded(largeRate / emptyRate),
    })),
  );
}

const WORKFLOW = JSON.stringify({
  name: 'long',
  budget: '0.01 USDC',
  steps: [
    { id: 'a', tool: 'purchase_service', args: { service_id: 'summary', text: 'Agents buy services.' } },
  ],
});

/** Repeats a table's one row, with `changed` as SQL in terms of the copy's number, `n`. */
function multiply(path: string, table: string, copies: number, changed: Record<string, string>): void {
  using cleanup = new DisposableStack();
  const database = cleanup.adopt(new Sqlite(path), (it) => it.close());
  const columns = database
    .prepare<[], string>(`SELECT name FROM pragma_table_info('${table}')`)
    .pluck()
    .all();
  database.exec(`WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ${copies})
    INSERT INTO ${table} SELECT ${columns.map((name) => changed[name] ?? name).join()}
    FROM (SELECT * FROM ${table} LIMIT 1), copies`);
}

/** One long session, workflow run and order book, each in proportion to the directory. */
async function addLongThings(dataDir: string, purchases: number): Promise<void> {
  {
    await using cleanup = new AsyncDisposableStack();
    const { operate } = await openCore(cleanup, dataDir, {}, { isDaemon: false });
    await operate('start_session', { session_id: 'long', task: 'A long session' });
    const order = () => ({ session_id: 'long', service_id: 'summary', text: freshText() });
    await inFlight(256, purchases / 20, () => operate('purchase_service', order()));
    await operate('workflow_run', { content: WORKFLOW, run_id: 'long-run', wait_seconds: 30 });
    await operate('pay_service', { network: 'local', service_id: 'vendor-summary', text: freshText() });
  }
  multiply(join(dataDir, LOOP), 'run_results', purchases / 10, { position: 'n' });
  const unique = {
    seq: 'NULL',
    id: "printf('%032x', n)",
    message_hash: 'message_hash || n',
    payment_id: 'NULL',
  };
  multiply(join(dataDir, 'vendor', 'orders.sqlite3'), 'orders', purchases / 10, unique);
}

const BULK_CALLS: Record<string, object> = {
  export_session: { session_id: 'long' },
  export_expenses: {},
  export_statement: { network: 'sandbox', from: '2020-01-01' },
  logic_export: { agent_id: BUSIEST_AGENT },
  export_workflow_run: { run_id: 'long-run' },
  vendor_export_orders: {},
  verify_audit: {},
};

const figures = z.object({
  ms: z.number(),
  megabytes: z.number(),
  repeatedMegabytes: z.number(),
  liveMegabytes: z.number(),
  kept: z.number(),
  longestMs: z.number(),
});

/**
 * Each call has a process to itself, so that the peak is its own. V8 takes more room the longer it is kept busy, so
 * the small directory's call is also repeated until it has done as much: what is left over is due to size.
 */
export async function bulkCosts(
  sizes: [dataDir: string, purchases: number][],
  only?: RegExp,
): Promise<object[]> {
  const calls = Object.entries(BULK_CALLS).filter(([name]) => only?.test(name) ?? true);
  if (calls.length > 0) for (const [dataDir, purchases] of sizes) await addLongThings(dataDir, purchases);

  const most = Math.max(...sizes.map(([, purchases]) => purchases));
  const rows = [];
  for (const [name, given] of calls) {
    const measured = [];
    for (const [dataDir, purchases] of sizes) {
      await using cleanup = new AsyncDisposableStack();
      const input =
        name === 'verify_audit' ? given : { ...given, path: join(scratchDirectory(cleanup), 'export') };
      const { first } = await startProcess(
        cleanup,
        'bulk-process.ts',
        JSON.stringify({ dataDir, name, input, repeats: most / purchases }),
      );
      measured.push(figures.parse(JSON.parse(first)));
    }
    const [tenth, large] = measured;
    if (!tenth || !large) continue;
    rows.push({
      operation: name,
      's, a tenth': rounded(tenth.ms / 1000),
      's, large': rounded(large.ms / 1000),
      'peak MB, a tenth': Math.round(tenth.megabytes),
      'ten times over': Math.round(tenth.repeatedMegabytes),
      'peak MB, large': Math.round(large.megabytes),
      'live heap MB': `${Math.round(tenth.liveMegabytes)}, ${Math.round(large.liveMegabytes)}`,
      'rate of purchases kept': rounded(large.kept),
      'slowest purchase, ms': Math.round(large.longestMs),
    });
  }
  return rows;
}

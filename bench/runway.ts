// Whether a purchase costs more late in a long session than at its start, with Runway running.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openGovernor } from '../src/main/governor.ts';
import { POLICY_FIELDS } from '../src/main/core/ledger/records.ts';
import { readSettings } from '../src/main/platform/settings/settings.ts';

export interface SessionGrowth {
  earlyMicroseconds: number;
  lateMicroseconds: number;
  /** Late over early. The target is 1.2 or less. */
  ratio: number;
}

/** Purchases made at once. They share their syncs to disk, which would otherwise hide the work being measured. */
const BATCH = 50;
const ROUNDS = 40;

/** The largest list allowed. Only its first half is bought, so that there is always something to project. */
const TASK_LIST = Array.from({ length: 2 * BATCH }, (_unused, index) => ({
  id: `item-${index}`,
  type: `type-${index % 4}`,
  text: `Task ${index}.`.padEnd(600, 'x'),
}));

export async function measureRunway(purchases = 10_000) {
  return {
    withoutList: await measureGrowth(purchases, undefined),
    withList: await measureGrowth(purchases, TASK_LIST),
  };
}

/**
 * Filling the long session warms everything up. Its next batches then take turns with the first batch of new sessions
 * in the same ledger, so both sides meet the same database and the same load on the machine.
 */
async function measureGrowth(
  purchases: number,
  task_list: typeof TASK_LIST | undefined,
): Promise<SessionGrowth> {
  const dataDir = mkdtempSync(join(tmpdir(), 'governor-bench-'));
  const governor = await openGovernor(readSettings({ dataDir, port: 0 }, {}), { isDaemon: false });
  let bought = 0;

  async function call(name: string, input: object): Promise<void> {
    const reply = await governor.dispatch(name, input, { caller: { role: 'operator' } });
    if (!reply.ok) throw new Error(`${name}: ${reply.message}`);
  }
  const start = (session_id: string) => call('start_session', { session_id, task: 'A benchmark', task_list });

  /** Gives the time of one purchase. A new key makes each a real purchase, though its text was bought before. */
  async function buyBatch(session_id: string): Promise<number> {
    const began = performance.now();
    await Promise.all(
      TASK_LIST.slice(0, BATCH).map(({ text }) =>
        call('purchase_service', {
          session_id,
          service_id: 'summary',
          text,
          idempotency_key: `key-${bought++}`,
        }),
      ),
    );
    return ((performance.now() - began) * 1000) / BATCH;
  }

  try {
    const caps = POLICY_FIELDS.filter((field) => field.endsWith('_cap')).map(
      (cap) => [cap, '1000000000000'] as const,
    );
    await call('set_policy', { network: 'sandbox', ...Object.fromEntries(caps) });
    await start('long');
    for (let made = 0; made < purchases; made += BATCH) await buyBatch('long');

    const early: number[] = [];
    const late: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      await start(`new-${round}`);
      const turns = [
        async () => early.push(await buyBatch(`new-${round}`)),
        async () => late.push(await buyBatch('long')),
      ];
      for (const turn of round % 2 === 0 ? turns : turns.toReversed()) await turn();
    }
    const [earlyMicroseconds, lateMicroseconds] = [median(early), median(late)];
    return { earlyMicroseconds, lateMicroseconds, ratio: lateMicroseconds / earlyMicroseconds };
  } finally {
    await governor.close();
    rmSync(dataDir, { recursive: true, force: true });
  }
}

function median(values: number[]): number {
  return values.toSorted((left, right) => left - right)[values.length >> 1] ?? NaN;
}

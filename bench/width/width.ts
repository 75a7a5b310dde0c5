// How Governor does on a large data directory, against one that has a page of everything and no more.
// WIDTH_ONLY, WIDTH_VIA, WIDTH_PURCHASES and WIDTH_LARGE are described in bench/README.md.
import { constants, cpSync, existsSync } from 'node:fs';
import { z } from 'zod';
import { median, scratchDirectory } from '../harness.ts';
import { seedWidth, tokenPath } from '../seed.ts';
import { MOST_RATIO, timeCalls, type Timing } from './calls.ts';
import { bulkCosts, purchaseRates } from './core.ts';
import { INTERFACES } from './interfaces.ts';
import { BULK } from './samples.ts';

const FEW_PURCHASES = 1000;
const WORST_SHOWN = 12;
const SLOW_FIRST_MS = 1000;

const settings = z
  .object({
    WIDTH_ONLY: z.string().optional(),
    WIDTH_VIA: z
      .string()
      .transform((list) => list.split(','))
      .pipe(z.array(z.enum([...INTERFACES, 'core'])))
      .default([...INTERFACES, 'core']),
    WIDTH_PURCHASES: z.coerce.number().int().positive().multipleOf(1000).default(1_000_000),
    WIDTH_LARGE: z.string().optional(),
  })
  .parse(process.env);

const ms = (value: number) => Number(value.toPrecision(3));
const ratioOf = ({ largeMs, emptyMs }: Timing) => Number((largeMs / emptyMs).toFixed(2));
const worstFirst = (timings: Timing[]) => timings.toSorted((one, other) => ratioOf(other) - ratioOf(one));

const rowOf = (timing: Timing) => ({
  operation: timing.label,
  through: timing.via,
  'empty ms': ms(timing.emptyMs),
  'large ms': ms(timing.largeMs),
  ratio: ratioOf(timing),
});

function show(title: string, rows: object[]): void {
  if (rows.length === 0) return;
  console.log(title);
  console.table(rows);
}

async function seeded(dataDir: string, purchases: number): Promise<string> {
  if (!existsSync(tokenPath(dataDir))) await seedWidth(dataDir, purchases);
  return dataDir;
}

/** Measuring changes a directory, so the seeded one is never opened. */
function copyOf(cleanup: AsyncDisposableStack, dataDir: string): string {
  const copy = scratchDirectory(cleanup);
  cpSync(dataDir, copy, { recursive: true, mode: constants.COPYFILE_FICLONE });
  return copy;
}

async function measureCore(large: string, only?: RegExp): Promise<void> {
  await using cleanup = new AsyncDisposableStack();
  const purchases = settings.WIDTH_PURCHASES;
  const copy = copyOf(cleanup, large);
  if (only?.test('purchase_service') ?? true) show('Purchases', await purchaseRates(copy));
  const tenth = await seeded(scratchDirectory(cleanup), purchases / 10);
  const sizes: [string, number][] = [
    [tenth, purchases / 10],
    [copy, purchases],
  ];
  show('Exports and the audit', await bulkCosts(sizes, only));
}

/** Prints the details, and gives a line for each interface. */
export async function width(): Promise<object[] | undefined> {
  await using cleanup = new AsyncDisposableStack();
  const only = settings.WIDTH_ONLY === undefined ? undefined : new RegExp(settings.WIDTH_ONLY);
  const large = await seeded(settings.WIDTH_LARGE ?? scratchDirectory(cleanup), settings.WIDTH_PURCHASES);
  if (settings.WIDTH_VIA.includes('core')) await measureCore(large, only);

  const via = INTERFACES.filter((one) => settings.WIDTH_VIA.includes(one));
  if (via.length === 0) return undefined;
  const empty = await seeded(scratchDirectory(cleanup), FEW_PURCHASES);
  const { timings, failures, onceOnly, startMs } = await timeCalls([empty, copyOf(cleanup, large)], {
    only,
    via,
  });

  const ofKind = (kind: Timing['kind']) => worstFirst(timings.filter((timing) => timing.kind === kind));
  const worst = (all: Timing[]) =>
    all.filter((one, index) => only ?? (index < WORST_SHOWN || ratioOf(one) > MOST_RATIO));
  show(`Interactive reads, worst first (at most ${MOST_RATIO})`, worst(ofKind('read')).map(rowOf));
  show('Writes, worst first', worst(ofKind('write')).map(rowOf));
  show(
    'Bulk work, at its worst',
    [...Map.groupBy(ofKind('bulk'), ({ label }) => label).values()].flatMap(([timing]) =>
      timing ? { ...rowOf(timing), because: BULK[timing.label] } : [],
    ),
  );
  show(
    'Slow the first time after a start',
    timings
      .filter(
        ({ kind, firstMs, largeMs, refusal }) =>
          kind !== 'bulk' && !refusal && firstMs > SLOW_FIRST_MS + 2 * largeMs,
      )
      .map(({ label, firstMs }) => ({ operation: label, 'large ms': ms(firstMs) })),
  );

  const refused = new Set(timings.flatMap(({ label, refusal }) => (refusal ? `${label} (${refusal})` : [])));
  console.log(`The large app had started and audited its journal after ${Math.round(startMs / 1000)} s.`);
  if (refused.size > 0) console.log(`Timed as a refusal, on some or all calls: ${[...refused].join(', ')}.`);
  if (onceOnly.size > 0)
    console.log(`Timed through one interface, unless named in WIDTH_ONLY: ${[...onceOnly].join(', ')}.`);
  for (const failure of failures) console.error(failure);
  if (failures.length > 0) process.exitCode = 1;

  return via.map((through) => {
    const own = timings.filter((timing) => timing.via === through);
    const reads = own.filter(({ kind }) => kind === 'read');
    return {
      through,
      operations: new Set(own.map(({ label }) => label.split(':')[0])).size,
      reads: reads.length,
      'median ratio': median(reads.map(ratioOf)),
      [`over ${MOST_RATIO}`]: reads.filter((timing) => ratioOf(timing) > MOST_RATIO).length,
    };
  });
}

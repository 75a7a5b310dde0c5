import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { emptyTally, type Fault } from './events.ts';
import { type PlantName, reportOf, type Run, simulate } from './simulate.ts';
import { createWorld, type World } from './world.ts';

/** It goes on past the fewest only until the rarest outcome has occurred. */
const QUICK_SEEDS = { fewest: 40, most: 400 };
/** The rarest plant shows in about one seed in a hundred. */
const MOST_PLANTED_SEEDS = 800;

const onBaseWith = (fault: Fault) => (world: World) =>
  world.chains.includes('base') && world.isSwitchedOn(fault);
const canLoseLedger = ({ network }: World) => network === 'devnet';
/** Other seeds are not tried, since they cannot show the plant. */
const NEEDS: Partial<Record<PlantName, (world: World) => boolean>> = {
  'reverted-release': onBaseWith('seller: makes the transfer fail'),
  'zero-release': onBaseWith('seller: charges nothing, and settles later'),
  'unkeyed-memo': canLoseLedger,
  'hasty-restore': canLoseLedger,
  'missed-theft': ({ chains }) => chains.includes('solana'),
};

async function firstToBreak(rule: string, plant: PlantName): Promise<Run> {
  for (let seed = 1; seed <= MOST_PLANTED_SEEDS; seed++) {
    if (NEEDS[plant]?.(createWorld(seed, emptyTally())) === false) continue;
    const run = await simulate(seed, { plant });
    if (run.failure?.rule === rule) return run;
  }
  throw new Error(`With ${plant} planted, no seed broke the rule that ${rule}.`);
}

test('a quick batch breaks no rule, and meets every fault and outcome', { timeout: 180_000 }, async () => {
  const tally = emptyTally();
  const unmet = () => [...tally].filter(([, count]) => count === 0);
  for (let seed = 1; seed <= (unmet().length > 0 ? QUICK_SEEDS.most : QUICK_SEEDS.fewest); seed++) {
    const run = await simulate(seed, { tally });
    if (run.failure) expect.fail(reportOf(run));
  }
  expect(unmet()).toEqual([]);
});

test('the same seed gives the same trace and the same journal, and another seed does not', async () => {
  const heads = new Set();
  for (const seed of [1, 2, 3]) {
    const run = await simulate(seed);
    expect(await simulate(seed)).toEqual(run);
    heads.add(run.journalHead);
  }
  expect(heads.size).toBe(3);
});

test.for([
  ['early-release', 'only the chain ends a hold'],
  ['reverted-release', 'only the chain ends a hold'],
  ['zero-release', 'only the chain ends a hold'],
  ['second-signature', 'nothing is paid twice'],
  ['trusted-receipt', 'the ledger equals the chain'],
  ['endless-hold', 'every hold ends'],
  ['forgotten-minute', 'no cap is passed'],
  ['forgotten-day', 'no cap is passed'],
  ['orphaned-child', 'no budget is passed'],
  ['forgotten-revocation', 'only what the operator allows is signed'],
  ['unkeyed-memo', 'nothing is paid twice'],
  ['hasty-restore', 'nothing is paid twice'],
  ['stale-ruling', 'no guard is passed'],
  ['missed-theft', 'every outflow is found'],
] as const)('a planted %s breaks the rule that %s', { timeout: 300_000 }, async ([plant, rule]) => {
  const { seed } = await firstToBreak(rule, plant);
  // The quick batch has run the first seeds without a plant.
  if (seed > QUICK_SEEDS.fewest) expect((await simulate(seed)).failure).toBeNull();
});

test('a failure gives the command that replays it, trace and all, in another process', async () => {
  const run = await firstToBreak('nothing is paid twice', 'second-signature');
  const [, flags = ''] = /npm run simulate -- (.*)$/.exec(reportOf(run)) ?? [];
  const replay = promisify(execFile)(process.execPath, [
    join(import.meta.dirname, 'main.ts'),
    ...flags.split(' '),
  ]);
  await expect(replay).rejects.toMatchObject({ code: 1, stdout: `${reportOf(run, Infinity)}\n` });
});

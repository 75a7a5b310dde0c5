// Governor's figures are through its real interface: the check of the goal, the child process and the way back.
import { diskStorage } from '../src/main/platform/storage/feature-storage.ts';
import { createLogic } from '../src/main/features/logic/logic.ts';
import type { Fact, Setting } from '../src/main/features/logic/types.ts';
import { median, millisecondsOf, scratchDirectory } from './harness.ts';
import { stockTau, swipl, type Counter } from './prolog-stock.ts';

const WORLD = { owner: 'bench', namespace: 'default' };
const SETTING: Setting = { pool: 'queries', asker: 'bench', sources: [{ world: WORLD }], limit: 1000 };
const FACTS = 100_000;
const REGIONS = 100;
const TRIGGERS = 100;
const ROUNDS = 40;

const QUERIES: [name: string, answers: number, goalFor: (run: number) => string][] = [
  ['miss', 0, (run) => `attribute(absent${run}, email, Email)`],
  ['look-up by value', 1, (run) => `attribute(Vendor, email, mail${run * 7})`],
  [
    '250-answer join',
    250,
    (run) => `attribute(Vendor, region, region${run % REGIONS}), attribute(Vendor, score, Score)`,
  ],
];

function vendorFacts(count: number): Fact[] {
  return Array.from({ length: count / 4 }, (_, index) =>
    Object.entries({
      email: `mail${index}`,
      region: `region${index % REGIONS}`,
      score: index % 997,
      tier: `tier${index % 3}`,
    }).map((pair) => ({ name: 'attribute', args: [`vendor${index}`, ...pair] })),
  ).flat();
}

async function openFilled(cleanup: AsyncDisposableStack, facts: Fact[]) {
  const logic = createLogic({
    featureStorage: diskStorage(scratchDirectory(cleanup)),
    now: Date.now,
    log: console.error,
  });
  cleanup.defer(() => logic.close());
  for (let from = 0; from < facts.length; from += 25_000)
    await logic.write(WORLD, { facts: facts.slice(from, from + 25_000) });
  return logic;
}

const rounded = (value: number) => Number(value.toPrecision(3));

/** Contenders alternate, so that a change in the machine's load falls on all. The first rounds warm up. */
async function mediansOf(
  contenders: [runs: number, measure: (run: number) => Promise<number>][],
): Promise<number[]> {
  const times = contenders.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, [runs, measure]] of contenders.entries()) {
      for (let run = 0; run < runs; run++) {
        const ms = await measure(round * runs + run);
        if (round >= ROUNDS / 2) times[index]?.push(ms);
      }
    }
  }
  return times.map(median);
}

export async function prologQueries() {
  await using cleanup = new AsyncDisposableStack();
  const facts = vendorFacts(FACTS);
  const logic = await openFilled(cleanup, facts);
  const governor: Counter = async (goal) => (await logic.query({ ...SETTING, goal })).answers.length;
  const [tau, swi] = [stockTau(facts), await swipl(facts)];

  const rows = [];
  for (const [query, answers, goalFor] of QUERIES) {
    const timed = (count: Counter) => (run: number) =>
      millisecondsOf(async () => {
        if ((await count(goalFor(run))) !== answers)
          throw new Error(`The ${query} did not give ${answers} answers.`);
      });
    const [ours = NaN, stock = NaN, wasm = NaN] = await mediansOf([
      [20, timed(governor)],
      [1, timed(tau)],
      [20, timed(swi)],
    ]);
    rows.push({
      query,
      'Governor ms': rounded(ours),
      'stock Tau ms': rounded(stock),
      'swipl-wasm ms': rounded(wasm),
      'times faster than Tau (10 or more)': rounded(stock / ours),
      "times swipl-wasm's (join: 2 or less)": rounded(ours / wasm),
    });
  }
  return rows;
}

/** Every trigger reads the predicate of the new fact, through a rule, and one of them matches it. */
export async function incrementalChecks() {
  await using cleanup = new AsyncDisposableStack();
  const goals = Array.from({ length: TRIGGERS }, (_, index) => ({
    goal: `risky(region${index}, Vendor, Score)`,
  }));
  const text =
    'risky(Region, Vendor, Score) :- attribute(Vendor, region, Region), attribute(Vendor, alarm, Score), Score > 5.';

  async function checker(count: number) {
    const logic = await openFilled(cleanup, vendorFacts(count));
    await logic.write(WORLD, { rules: [{ text }] });
    let { watermark } = await logic.check({ ...SETTING, goals });
    return async (run: number) => {
      await logic.write(WORLD, {
        facts: [{ name: 'attribute', args: [`vendor${run % 250}`, 'alarm', 10 + run] }],
      });
      return millisecondsOf(async () => {
        const checked = await logic.check({ ...SETTING, goals, since: watermark });
        watermark = checked.watermark;
        const matches = checked.results.flatMap((result) => ('answers' in result ? result.answers : []));
        if (matches.length !== 1) throw new Error(`One new fact gave ${matches.length} matches.`);
      });
    };
  }

  const [small = NaN, large = NaN] = await mediansOf([
    [20, await checker(1000)],
    [20, await checker(FACTS)],
  ]);
  return [
    {
      'ms at 1,000 facts': rounded(small),
      'ms at 100,000': rounded(large),
      'ratio (2 or less)': rounded(large / small),
    },
  ];
}

import type { Call } from '../src/main/platform/operations/operation.ts';
import { freshText, inFlight, median, millisecondsOf, openCore, succeeded } from './harness.ts';

const ROUNDS = 9;
const CASES = [
  { width: 1, count: 1024 },
  { width: 64, count: 4096 },
];

const asBuyer: Call = { caller: { role: 'agent', agentId: 'buyer' } };

/** One core, with the loop on and off by turns, so that both meet the same ledger and the same machine. */
export async function purchasesWithLoop(): Promise<object[]> {
  const rows = [];
  for (const { width, count } of CASES) {
    await using cleanup = new AsyncDisposableStack();
    const { governor, openSession } = await openCore(cleanup);
    const session = await openSession('sandbox');
    const ask = async (name: string) => succeeded(await governor.dispatch(name, {}, asBuyer));
    const buy = (many: number) => inFlight(width, many, () => session.buy('summary', freshText()));

    // Warms the compiler, and fills the record of calls, so that each new one also drops an old one.
    await ask('governor_enable');
    await inFlight(64, 12_000, () => session.buy('summary', freshText()));
    await ask('governor_disable');

    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) {
      const offMs = await millisecondsOf(() => buy(count));
      await ask('governor_enable');
      // A read stores the facts that still wait, so that none is left for the next round to pay for.
      const onMs = await millisecondsOf(() => buy(count).then(() => ask('logic_worlds')));
      await ask('governor_disable');
      rounds.push({ offMs, onMs });
    }
    const perSecond = (ms: number[]) => Math.round((1000 * count) / median(ms));
    rows.push({
      'in flight': width,
      'loop off/s': perSecond(rounds.map(({ offMs }) => offMs)),
      'loop on/s': perSecond(rounds.map(({ onMs }) => onMs)),
      kept: Number(median(rounds.map(({ offMs, onMs }) => offMs / onMs)).toFixed(2)),
      'at least': 0.7,
    });
  }
  return rows;
}

const TRIGGERS = 100;
const NEW_FACTS = 200;
const BATCH = 1000;

/**
 * From a new fact being stored to the end of the check that it causes. Every trigger reads that fact's predicate
 * and joins it to the others, so all of them are checked.
 */
async function checkMsAt(facts: number): Promise<number> {
  await using cleanup = new AsyncDisposableStack();
  const { governor, openSession } = await openCore(cleanup);
  await openSession('sandbox');
  const ask = async (name: string, input = {}) => succeeded(await governor.dispatch(name, input, asBuyer));
  const reading = (item: number, value: number) => ({
    entity: `item${item}`,
    attribute: `gauge${item % TRIGGERS}`,
    value,
  });

  await ask('governor_enable');
  for (let first = 0; first < facts; first += BATCH)
    await ask('logic_assert', {
      facts: Array.from({ length: BATCH }, (_unused, index) => reading(first + index, index)),
    });
  for (let index = 0; index < TRIGGERS; index++) {
    await ask('logic_constrain', {
      rule: `alarm${index}(Item) :- attribute(Item, gauge${index}, Level), Level > 5000, attribute(Item, owner, _).`,
      trigger: { tool: 'logic_worlds' },
    });
  }
  await governor.wake();

  const times = [];
  for (let index = 0; index < 2 * NEW_FACTS; index++) {
    await ask('logic_assert', { facts: [reading(facts + index, 9000)] });
    times.push(await millisecondsOf(governor.triggersChecked));
  }
  // The first half warms the compiler.
  return median(times.slice(NEW_FACTS));
}

export async function triggersAfterNewFact(): Promise<object[]> {
  const [few, many] = [await checkMsAt(1000), await checkMsAt(100_000)];
  const rounded = (value: number) => Number(value.toFixed(2));
  return [
    { 'ms at 1,000': rounded(few), 'ms at 100,000': rounded(many), ratio: rounded(many / few), 'at most': 2 },
  ];
}

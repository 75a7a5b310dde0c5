import { freshText, inFlight, median, millisecondsOf, openCore } from './harness.ts';

const ROUNDS = 5;
const COUNT = 128;
const LOOKED_BACK = 30_000;
const GUARDS = {
  'of the purchase alone': {
    template: 'blocked_payee',
    parameters: { payee: '11111111111111111111111111111111' },
  },
  'counting failures': { template: 'vendor_failures' },
  'counting purchases': { template: 'purchases_per_hour', parameters: { at_most: 5000 } },
};

/** Sandbox purchases under one guard of the operator's, in rounds that alternate with a ledger that has none. */
export async function guardedPurchases(): Promise<object[]> {
  const rows = [];
  for (const [name, guard] of Object.entries(GUARDS)) {
    for (const width of [1, 64]) {
      await using cleanup = new AsyncDisposableStack();
      const [plain, guarded] = [await openCore(cleanup), await openCore(cleanup)];
      await guarded.operate('set_guard', { name: 'guard', ...guard });
      const sessions = [await plain.openSession('sandbox'), await guarded.openSession('sandbox')];

      const times: number[][] = [[], []];
      for (let round = 0; round <= ROUNDS; round++) {
        for (const [index, session] of sessions.entries()) {
          const ms = await millisecondsOf(() =>
            inFlight(width, COUNT, () => session.buy('summary', freshText())),
          );
          // The first round starts the child process, and warms the compiler.
          if (round > 0) times[index]?.push(ms);
        }
      }
      const [plainMs = NaN, guardedMs = NaN] = times.map((rounds) => median(rounds) / COUNT);
      rows.push({
        guard: name,
        'in flight': width,
        'purchases/s': Math.round(1000 / guardedMs),
        'with no guard': Math.round(1000 / plainMs),
        'ms added': Number((guardedMs - plainMs).toFixed(2)),
      });
    }
  }
  return [...rows, await withLongLookBack()];
}

/** The guard counts every purchase of the last hour, as purchases_per_hour does. */
async function withLongLookBack(): Promise<object> {
  await using cleanup = new AsyncDisposableStack();
  const { operate, openSession } = await openCore(cleanup);
  const { buy } = await openSession('sandbox');
  await inFlight(256, LOOKED_BACK, () => buy('summary', freshText()));
  const timed = () => millisecondsOf(() => inFlight(1, COUNT, () => buy('summary', freshText())));
  const plainMs = (await timed()) / COUNT;

  const rule = `deny('Too many') :- proposed(Agent, _, _, _, _, _, Now), Since is Now - 3600000,
    aggregate_all(count, (purchase(_, Agent, _, _, _, _, Time), Time > Since), Count), Count >= 40000.`;
  await operate('set_guard', { name: 'guard', rule, look_back_minutes: 60 });
  await timed();
  const guardedMs = (await timed()) / COUNT;
  return {
    guard: `counting ${LOOKED_BACK.toLocaleString('en')} purchases`,
    'in flight': 1,
    'purchases/s': Math.round(1000 / guardedMs),
    'with no guard': Math.round(1000 / plainMs),
    'ms added': Number((guardedMs - plainMs).toFixed(2)),
  };
}

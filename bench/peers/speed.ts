import { median } from '../harness.ts';
import { BUYERS } from './buyer.ts';
import type { Contender } from './contender.ts';

const [WARM_ROUNDS, ROUNDS] = [2, 3];

/** The buyers take turns. The seller and the facilitator are the same for all, and take most of the time. */
export async function measureSpeed(contenders: Contender[], oneAtATime: number): Promise<object[]> {
  const loads = [
    { inFlight: 16, count: 128 },
    { inFlight: 1, count: oneAtATime },
  ];
  const rows = [];
  for (const { inFlight, count } of loads) {
    const runs = contenders.map((contender) => ({
      ...BUYERS[contender.name],
      spender: contender.withBudget(10n ** 9n),
      rates: new Array<number>(),
      costsMs: new Array<number>(),
    }));
    for (let round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
      for (const { title, spender, rates, costsMs } of runs) {
        const startMs = performance.now();
        const { answers, cpuMs } = await spender.buy(count, { route: 'direct', inFlight });
        if (answers < count) throw new Error(`${title} got ${answers} of ${count} answers.`);
        if (round < WARM_ROUNDS) continue;
        rates.push((1000 * count) / (performance.now() - startMs));
        costsMs.push(cpuMs / count);
      }
    }
    rows.push(
      ...runs.map(({ title, writes, rates, costsMs }) => ({
        buyer: title,
        'in flight': inFlight,
        'purchases /s': Math.round(median(rates)),
        "buyer's CPU, ms each": Number(median(costsMs).toFixed(2)),
        'writes to disk, each': writes,
      })),
    );
  }
  return rows;
}

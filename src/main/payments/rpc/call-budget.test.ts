import { expect, test } from 'vitest';
import { createTime } from '../../../../test/simulator/time.ts';
import { createPublicLimits, TOO_MANY_REQUESTS } from '../../../../test/support/public-limits.ts';
import { callBudgetFor } from './call-budget.ts';
import { createRpc } from '../solana/rpc.ts';

const RESULTS = {
  getTransaction: null,
  getFirstAvailableBlock: 0,
  getSignaturesForAddress: [],
  getGenesisHash: '1'.repeat(32),
  getIdentity: { identity: '1'.repeat(32) },
  getMinimumBalanceForRentExemption: 1,
};

function startNode({ isLimited = true } = {}) {
  const time = createTime();
  const admits = createPublicLimits(time.elapsed);
  const [served, refused] = [[] as any[], [] as any[]];
  const rpc = createRpc(async (body) => {
    const { method, params } = JSON.parse(body);
    const call = { method, params, at: time.elapsed() };
    await time.sleep(20);
    if (isLimited && !admits(method))
      return (refused.push(call), { ...TOO_MANY_REQUESTS, body: Buffer.of() });
    served.push(call);
    const statuses = () => ({
      context: { slot: 1 },
      value: params[0].map((id) => ({ slot: +id, err: null })),
    });
    const result = method === 'getSignatureStatuses' ? statuses() : RESULTS[method];
    return { status: 200, headers: {}, body: Buffer.from(JSON.stringify({ result })) };
  }, time);

  async function run(...work: (() => Promise<unknown>)[]) {
    let isOver = false;
    const all = Promise.all(work.map((one) => one())).finally(() => (isOver = true));
    await new Promise((resume) => setImmediate(resume));
    await time.runUntil(() => isOver);
    return all;
  }
  return { time, rpc, served, refused, run };
}

const times = (count: number, call: () => Promise<unknown>) => async () => {
  for (let done = 0; done < count; done++) await call();
};

test('after one 429 every limit is kept, for each method and in all, and no call fails', async () => {
  const { rpc, run, refused, served } = startNode();
  await run(times(11, () => rpc.getTransaction('1', 'finalized')));
  await run(
    times(50, () => rpc.getTransaction('1', 'finalized')),
    times(50, () => rpc.background.getSignaturesForAddress('1', { commitment: 'finalized', limit: 1 })),
    times(200, rpc.getFirstAvailableBlock),
    times(200, rpc.getGenesisHash),
    times(200, rpc.getIdentity),
    times(200, () => rpc.background.getMinimumBalanceForRentExemption(0)),
  );
  expect([served.length, refused.length]).toEqual([911, 1]);
});

test('a node that never refuses is never waited for', async () => {
  const { rpc, run, time } = startNode({ isLimited: false });
  await run(times(500, () => rpc.background.getTransaction('1', 'finalized')));
  expect(time.elapsed()).toBe(500 * 20);
});

test("a purchase's call goes ahead of background work, which still gets its turn", async () => {
  const { rpc, run, time, served } = startNode();
  await run(times(11, () => rpc.getTransaction('first', 'finalized')));
  const waits: number[] = [];
  await run(
    times(40, () => rpc.background.getTransaction('scan', 'finalized')),
    times(10, async () => {
      await time.sleep(3_100);
      const askedAt = time.elapsed();
      await rpc.getTransaction('purchase', 'finalized');
      waits.push(time.elapsed() - askedAt);
    }),
  );
  expect(waits).toEqual(Array(10).fill(20));

  await run(
    times(100, () => rpc.getTransaction('purchase', 'finalized')),
    () => rpc.background.getTransaction('hold', 'finalized'),
  );
  expect(served.length - served.findIndex(({ params }) => params[0] === 'hold')).toBeGreaterThan(80);
});

test('a pause on one method holds up no purchase that needs another', async () => {
  const { rpc, run, time, served } = startNode();
  await run(
    times(11, () => rpc.background.getTransaction('1', 'finalized')),
    () => time.sleep(1_000).then(rpc.getGenesisHash),
  );
  expect(served.find(({ method }) => method === 'getGenesisHash').at).toBe(1_000);
});

test('a clock that jumps back holds no call up', async () => {
  const { rpc, run, time } = startNode();
  await run(times(11, () => rpc.getTransaction('1', 'finalized')));
  time.jump(-86_400_000);
  await run(times(5, () => rpc.getTransaction('1', 'finalized')));
  expect(time.elapsed()).toBeLessThan(20_000);
});

test('confirmations at one moment share calls of up to 256 ids, and each gets its own answer', async () => {
  const { rpc, run, served } = startNode();
  const slots = Array.from({ length: 600 }, (_, slot) => slot);
  const statuses: any[] = await run(...slots.map((slot) => () => rpc.getStatus(String(slot), false)));
  expect(statuses.map(({ slot }) => slot)).toEqual(slots);
  expect(served.map(({ params }) => params[0].length)).toEqual([256, 256, 88]);
});

test('one URL has one budget, and a public endpoint is paced from its first call', () => {
  const clock = createTime();
  const budgetOf = (url: string) => callBudgetFor(url, clock);
  expect(budgetOf('https://node.example')).toBe(budgetOf('https://NODE.example/'));
  expect(budgetOf('https://node.example/?key=1')).not.toBe(budgetOf('https://node.example/?key=2'));
  expect(budgetOf('https://node.example').isLimited()).toBe(false);
  expect(budgetOf('https://api.devnet.solana.com').isLimited()).toBe(true);
});

// The guarantees of the transfer service, each run against the buyer's instance and the vendor's.
import { join } from 'node:path';
import { Keypair } from '@solana/web3.js';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { startDevnet } from './support/devnet.ts';
import { faults } from './support/faulty-rpc.ts';
import { openTestGovernor, PASSPHRASE as passphrase, skippingClock } from './support/governor.ts';
import { openTestVendor, startShop } from './support/vendor-shop.ts';
import { BLOCKS_TO_PROVE_EXPIRY } from './support/x402-buyer.ts';

const PATIENTLY = { timeout: 30_000 };
const refusingToSend = faults.only('sendTransaction', () => ({
  error: { code: -32601, message: 'Method not allowed on this plan' },
}));

const SIDES = {
  buyer: {
    names: { withdraw: 'withdraw', list: 'list_transfers' },
    start: async (options) => {
      const scene = await startDevnet(options);
      return { ...scene, app: scene.governor };
    },
    reopen: (dataDir, options) => openTestGovernor({ dataDir, ...options }),
  },
  vendor: {
    names: { withdraw: 'vendor_withdraw', list: 'vendor_transfers' },
    start: async (options) => {
      const scene = await startShop(options);
      scene.chain.fund(scene.address, { usdc: 1_000_000n });
      return { ...scene, app: scene.vendor };
    },
    reopen: async (dataDir, options) => {
      const vendor = openTestVendor(dataDir, options);
      await vendor.start();
      return vendor;
    },
  },
};

async function startSide(side: keyof typeof SIDES, isDaemon = true) {
  const { names, start, reopen } = SIDES[side];
  const clock = skippingClock();
  const options = { isDaemon, now: clock.now };
  const { chain, node, balanceOf, ...scene } = await start(options);
  let app: any = scene.app;
  const to = Keypair.generate().publicKey.toBase58();
  return {
    chain,
    node,
    clock,
    app,
    received: () => balanceOf(to),
    withdraw: (changes = {}) =>
      app.ask(names.withdraw, { network: 'devnet', to, amount: '100', passphrase, ...changes }),
    statuses: async () => (await app.must(names.list)).transfers.map(({ status }) => status),
    restart: async () => {
      await app.close();
      app = await reopen(app.dataDir, options);
    },
  };
}

describe.for(['buyer', 'vendor'] as const)("the %s's withdrawal", (side) => {
  test('is committed before the node sees it', async () => {
    const { node, withdraw, statuses } = await startSide(side);
    let seen;
    node.fault = faults.only('sendTransaction', async (_call, forward) => {
      seen = await statuses();
      return forward();
    });
    expect([(await withdraw()).code, seen]).toEqual(['OK', ['AUTHORIZING']]);
  });

  test('is sent once under one key, however often and however fast it is asked for', async () => {
    const { withdraw, received, restart } = await startSide(side);
    const keyed = { idempotency_key: 'rent' };
    const replies = await Promise.all([withdraw(keyed), withdraw(keyed), withdraw(keyed)]);
    await restart();
    replies.push(await withdraw(keyed));
    expect(replies).toEqual(Array(4).fill({ ...replies[0], code: 'OK' }));
    expect((await withdraw({ ...keyed, amount: '101' })).code).toBe('IDEMPOTENCY_CONFLICT');
    expect(await received()).toBe(100n);
  });

  test('with no key is refused for an hour, even when it races one with a key', async () => {
    const { withdraw, received, clock } = await startSide(side);
    const replies = await Promise.all([withdraw({ idempotency_key: 'rent' }), withdraw(), withdraw()]);
    expect(replies.map(({ code }) => code)).toEqual(['OK', 'ALREADY_SENT', 'ALREADY_SENT']);
    clock.skip(61 * 60_000);
    expect([(await withdraw()).code, await received()]).toEqual(['OK', 200n]);
  });

  test('that the node refuses holds up others, and goes as the same bytes once the node takes it', async () => {
    const { node, withdraw, statuses, received } = await startSide(side);
    const offered = new Set();
    let isRefusing = true;
    node.fault = faults.only('sendTransaction', (call, forward) => {
      offered.add(call.params[0]);
      return isRefusing ? refusingToSend(call, forward) : forward();
    });
    const first = await withdraw();
    expect(first).toMatchObject({
      code: 'TRANSFER_PENDING',
      data: { reason: expect.stringMatching(/plan/) },
    });
    expect((await withdraw()).data.transfer_id).toBe(first.data.transfer_id);
    expect((await withdraw({ amount: '101' })).message).toMatch(/still unresolved/);

    isRefusing = false;
    await expect.poll(statuses, PATIENTLY).toEqual(['SETTLED']);
    expect([offered.size, await received()]).toEqual([1, 100n]);
  });

  test('that has expired holds up nothing, though no process has run meanwhile', async () => {
    const { node, chain, withdraw, statuses, received, restart } = await startSide(side, false);
    node.fault = refusingToSend;
    expect((await withdraw()).code).toBe('TRANSFER_PENDING');
    await restart();
    node.fault = faults.none;
    chain.skipBlocks(BLOCKS_TO_PROVE_EXPIRY);
    expect((await withdraw({ amount: '101' })).code).toBe('OK');
    expect([await statuses(), await received()]).toEqual([['SETTLED', 'RELEASED'], 101n]);
  });

  test('whose answer was lost is ended by the chain after a restart, with nobody asking', async () => {
    const { node, withdraw, statuses, received, restart } = await startSide(side);
    const failing = () => ({ error: { code: -32601, message: 'Not now' } });
    node.fault = faults.only('sendTransaction', async (_call, forward) => {
      await forward();
      node.fault = failing;
      return failing();
    });
    expect((await withdraw()).code).toBe('TRANSFER_PENDING');
    await restart();
    node.fault = faults.none;
    await expect.poll(statuses, PATIENTLY).toEqual(['SETTLED']);
    expect([(await withdraw()).code, await received()]).toEqual(['ALREADY_SENT', 100n]);
  });
});

test.for(['usdc', 'sol'])(
  "the vendor's keyed withdrawal of %s is not repeated by a database that lost it",
  async (asset) => {
    const { app, withdraw, statuses } = await startSide('vendor');
    const keyed = { idempotency_key: 'rent', asset, amount: asset === 'sol' ? '10000000' : '100' };
    const { receipt } = (await withdraw(keyed)).data;
    const database = new Sqlite(join(app.dataDir, 'vendor/devnet/orders.sqlite3'));
    database.exec('DELETE FROM transfers').close();
    expect([(await withdraw(keyed)).data.receipt, await statuses()]).toEqual([receipt, ['SETTLED']]);
  },
);

test('a freeze stops a withdrawal from being offered to the node again', async () => {
  const { app, node, withdraw } = await startSide('buyer', false);
  node.fault = refusingToSend;
  await withdraw();
  await app.must('freeze');
  node.fault = faults.none;
  node.calls.length = 0;
  expect((await withdraw()).code).toBe('TRANSFER_PENDING');
  expect(node.calls).not.toContain('sendTransaction');
  await app.must('unfreeze', {}, { passphrase });
  expect((await withdraw()).code).toBe('ALREADY_SENT');
});

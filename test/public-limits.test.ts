// A buyer on a node with the public endpoints' limits, and all that strangers can do to its wallet.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { AuthorityType, createSetAuthorityInstruction } from '@solana/spl-token';
import { Keypair } from '@solana/web3.js';
import { describe, expect, test } from 'vitest';
import { memoIn } from '../src/main/payments/solana/wire-transaction.ts';
import { ledgerPath } from '../src/main/core/ledger/sqlite/sqlite-store.ts';
import { chainOn } from '../src/shared/networks.ts';
import { startScene } from './support/faults.ts';
import { faults, startFaultyRpc } from './support/faulty-rpc.ts';
import { openTestGovernor, PASSPHRASE as passphrase, ROOMY } from './support/governor.ts';
import { startHastyWatch } from './support/hasty-watch.ts';
import { closeUsdcAccount, usdcAccount } from './support/local-chain.ts';
import { scratchDirectory } from './support/scratch.ts';
import { conduct } from './support/scripted-seller.ts';
import { createStranger, hugeMemo, keypairIn } from './support/strangers.ts';

const network = 'devnet';
const MINUTE_MS = 60_000;

async function startWallet() {
  const scene = await startScene();
  const { chain, node, seller, address, asOperator } = scene;
  const { dataDir } = scene.governor;
  await scene.governor.must('set_policy', { network, ...ROOMY }, asOperator);
  const session = await scene.agent.session({ network });
  const path = join(scratchDirectory(), 'key.json');
  await scene.governor.must('export_wallet', { network, path, passphrase });
  const stranger = createStranger(chain, address);
  let bought = 0;

  const wallet = {
    ...scene,
    stranger,
    key: keypairIn(path),
    buy: async () => {
      const purchase = { session_id: session.id, service_id: 'seller', text: `Item ${bought++}` };
      return (await wallet.governor.as('buyer').ask('purchase_service', purchase)).code;
    },
    restart: async (meanwhile: () => unknown = () => {}) => {
      await wallet.governor.close();
      await meanwhile();
      chain.skipBlocks(100);
      wallet.governor = await openTestGovernor({ dataDir });
      await wallet.governor.must('unlock', { passphrase });
      node.calls.length = 0;
    },
    /** Ten to a block. */
    flood: async (count: number, memoOf: (index: number) => string = String, send = stranger.dust) => {
      for (let index = 0; index < count; index++) {
        await send(memoOf(index));
        if (index % 10 === 9) chain.skipBlocks(1);
      }
    },
    watch: () => {
      chain.skipBlocks(100);
      node.calls.length = 0;
      return startHastyWatch({ dataDir, wallet: address, nodeUrl: node.url, chain });
    },
    fetches: () => node.calls.filter((method) => method === 'getTransaction').length,
    attention: () => wallet.governor.must('get_attention'),
    lastMemo: () => {
      const wire = Buffer.from(seller.sales.at(-1)!.payment.payload.transaction, 'base64');
      return memoIn(wire.toString('base64', 129))!;
    },
  };
  return wallet;
}

/** The wallet's funding has been seen, so that it masks nothing. */
async function startWatchedWallet() {
  const wallet = await startWallet();
  expect(await wallet.buy()).toBe('SETTLED');
  await wallet.watch().beforePaying();
  return wallet;
}

describe('under the public limits', () => {
  test('twelve purchases and a restart fetch nothing, and stop nothing', async () => {
    const { buy, restart, fetches } = await startWallet();
    for (let count = 0; count < 12; count++) expect(await buy()).toBe('SETTLED');
    await restart();
    expect([await buy(), fetches()]).toEqual(['SETTLED', 0]);
  });

  test('a purchase just after a restart waits out the limit that the last process used up', async () => {
    const { buy, restart, node, flood } = await startWallet();
    await restart(() => flood(11));
    const body = JSON.stringify({ id: 1, method: 'getSignaturesForAddress', params: [] });
    while (node.refused.length === 0) await fetch(node.url, { method: 'POST', body });
    expect([await buy(), node.refused.length]).toEqual(['SETTLED', 2]);
  });

  test("a seller's refusal, and the search that follows it, fail no other purchase", async () => {
    const { buy, seller, governor, chain, expectPaid } = await startWallet();
    seller.onPayment = conduct.neverBroadcasts402;
    expect(await buy()).toBe('PAYMENT_UNCERTAIN');
    seller.onPayment = conduct.honest;
    for (let count = 0; count < 8; count++) {
      const [code] = await Promise.all([buy(), governor.must('reconcile'), governor.must('reconcile')]);
      expect(code).toBe('SETTLED');
    }
    chain.skipBlocks(300);
    await governor.must('reconcile');
    await expectPaid(16_000);
  });

  test('a burst of purchases is confirmed in fewer calls than it has purchases', async () => {
    const { buy, node } = await startWatchedWallet();
    node.calls.length = 0;
    expect(new Set(await Promise.all(Array.from({ length: 150 }, buy)))).toEqual(new Set(['SETTLED']));
    expect(node.calls.length).toBeLessThan(150);
  });

  test('an idle day takes under 1,500 calls, and a theft is still noticed within two minutes', async () => {
    const { watch, node, stranger, key } = await startWatchedWallet();
    const idle = watch();
    await idle.runFor(24 * 60 * MINUTE_MS);
    expect(node.calls.length).toBeLessThan(1_500);
    expect(node.calls.filter((method) => method === 'getSignaturesForAddress').length).toBeLessThan(60);

    await stranger.steal(key, 1n);
    expect(await idle.runFor(10 * MINUTE_MS)).toBeLessThan(2 * MINUTE_MS);
  });

  test('a theft during a pause is looked for before the next purchase', async () => {
    const { watch, stranger, key } = await startWatchedWallet();
    const paused = watch();
    await paused.beforePaying();
    await stranger.steal(key, 1n);
    await paused.clock.sleep(MINUTE_MS);
    await paused.beforePaying();
    expect(await paused.freezes()).toEqual([expect.stringContaining('0.000001 USDC left')]);
  });
});

describe('a stranger', () => {
  test('who hands the wallet an account and closes it freezes nothing', async () => {
    const { buy, restart, stranger, fetches, attention } = await startWallet();
    await restart(() => stranger.handOverAndClose());
    expect([await buy(), fetches(), (await attention()).count]).toEqual(['SETTLED', 1, 0]);
  });

  test('with 800 huge memos blocks no purchase, and keeps no hold open', { timeout: 120_000 }, async () => {
    const wallet = await startWatchedWallet();
    const { buy, restart, flood, stranger, seller, chain, fetches, attention } = wallet;
    seller.onPayment = conduct.neverBroadcasts402;
    await buy();
    const memo = wallet.lastMemo();
    seller.onPayment = conduct.honest;
    await restart(async () => {
      await flood(800, hugeMemo);
      await flood(800, (index) => (index < 20 ? memo : hugeMemo(index)), stranger.mention);
    });
    expect(await buy()).toBe('SETTLED');
    chain.skipBlocks(300);
    await wallet.governor.must('reconcile');
    expect((await attention()).count).toBe(0);
    expect(fetches()).toBeLessThan(7);
  });

  test('whose flood is too long to list blocks no purchase, and hides no theft', async () => {
    const { buy, flood, restart, watch, node, stranger, key } = await startWatchedWallet();
    for (let count = 0; count < 3; count++) await buy();
    await restart(() => flood(30));
    let pages = 0;
    node.fault = faults.only('getSignaturesForAddress', ({ method, params: [address, options] }, forward) =>
      ++pages > 3 ? 'hang up' : forward({ method, params: [address, { ...options, limit: 3 }] }),
    );
    expect(await buy()).toBe('SETTLED');

    pages = -Infinity;
    await stranger.steal(key, 1_000n);
    await flood(30);
    const robbed = watch();
    await robbed.beforePaying();
    expect(await robbed.freezes()).toEqual([expect.stringContaining('0.001 USDC left')]);
  });

  test("who copies the memos of the ledger's purchases has none of the copies waited for", async () => {
    const { buy, restart, flood, lastMemo, fetches } = await startWatchedWallet();
    await restart(() => flood(60, lastMemo));
    expect(await buy()).toBe('SETTLED');
    expect(fetches()).toBeLessThan(7);
  });

  test('whose transaction is in a format yet to come is read from what the node says of it', async () => {
    const { watch, stranger, node, key } = await startWatchedWallet();
    node.fault = faults.only('getTransaction', async ({ params: [, options] }, forward) => {
      if (options.maxSupportedTransactionVersion < 2)
        return { error: { code: -32015, message: 'Version 2' } };
      const { result } = await forward();
      return {
        result: options.encoding === 'json' ? result : { ...result, transaction: ['ggA=', 'base64'] },
      };
    });
    await stranger.handOverAndClose();
    const watching = watch();
    await watching.runFor(5 * MINUTE_MS);
    expect([await watching.freezes(), watching.problems()]).toEqual([[], []]);

    await stranger.steal(key, 3n);
    await watching.runFor(5 * MINUTE_MS);
    expect(await watching.freezes()).toEqual([expect.stringContaining('0.000003 USDC left')]);
  });

  test('whose dust the node prunes before the scan gets to it freezes nothing', async () => {
    const { watch, flood, node, chain } = await startWatchedWallet();
    await flood(30);
    await watch().beforePaying();
    node.fault = faults.pruned((await chain.connection.getSlot('finalized')) - 1);
    const restarted = watch();
    await restarted.runFor(5 * MINUTE_MS);
    expect([await restarted.freezes(), restarted.problems()]).toEqual([[], []]);
  });
});

describe("among a stranger's transactions", () => {
  test('a theft is found in a few fetches, before anything is paid', async () => {
    const { buy, restart, flood, stranger, key, fetches, attention } = await startWatchedWallet();
    let id = '';
    await restart(async () => {
      await flood(137);
      id = await stranger.steal(key, 5_000n);
      await flood(63);
    });
    expect(await buy()).toBe('FROZEN');
    expect((await attention()).freeze.reason).toMatch(new RegExp(`^0.005 USDC left .* ${id}`));
    expect(fetches()).toBeLessThan(15);
  });

  test('a theft that a deposit masks is found by the scan, which a restart does not begin again', async () => {
    const { watch, stranger, key, flood, node, governor } = await startWatchedWallet();
    // All in one block.
    for (let index = 0; index < 100; index++) await stranger.dust(String(index));
    await flood(20);
    await stranger.steal(key, 5_000n);
    await stranger.deposit(9_000n);

    let [fetched, freezes] = [0, [] as string[]];
    for (let starts = 0; starts < 8 && freezes.length === 0; starts++) {
      const refusedBefore = node.refused.length;
      const restarted = watch();
      await restarted.runFor(1);
      fetched +=
        node.calls.filter((one) => one === 'getTransaction').length - node.refused.length + refusedBefore;
      freezes = await restarted.freezes();
    }
    expect(freezes).toEqual([expect.stringContaining('0.005 USDC left')]);
    expect(fetched).toBeLessThanOrEqual(122);
    await governor.must('verify_audit');
  });

  test('an outflow that was found ahead of the scan is booked once', async () => {
    const { watch, stranger, key, flood, governor, asOperator } = await startWatchedWallet();
    await flood(40);
    await stranger.steal(key, 5_000n);
    await watch().beforePaying();
    await governor.must('unfreeze', {}, asOperator);

    const restarted = watch();
    await restarted.runFor(10 * MINUTE_MS);
    expect(await restarted.freezes()).toEqual([]);
    expect((await governor.must('get_overview', { network })).settled_today).toBe('7000');
  });

  test.for([0n, 5_000n])(
    'a cursor stored with no balance needs few fetches, and misses no theft of %s',
    async (stolen) => {
      const { watch, stranger, key, flood, chain, address, fetches } = await startWatchedWallet();
      const cursor = `${chainOn('devnet').nodeId} ${await chain.connection.getSlot('finalized')}`;
      await flood(50);
      await stranger.steal(key, stolen);
      await flood(50);

      const upgraded = watch();
      const data = { network, wallet: address, cursor } as const;
      await upgraded.ledger.commit((books) => books.record({ kind: 'OUTFLOWS_CHECKED', data }));
      await upgraded.beforePaying();
      expect(await upgraded.freezes()).toHaveLength(stolen > 0n ? 1 : 0);
      expect(fetches()).toBeLessThan(16);
    },
  );

  test('a purchase that an old copy of the ledger forgot is found by its memo, whatever the balance', async () => {
    const wallet = await startWallet();
    const { buy, restart, flood, stranger, lastMemo, fetches } = wallet;
    const [ledger, copy] = [ledgerPath(wallet.governor.dataDir), join(scratchDirectory(), 'copy')];
    await buy();
    await restart(() => copyFileSync(ledger, copy));
    await flood(30);
    await buy();
    await flood(30, lastMemo);
    await stranger.deposit(9_000n);
    await restart(() => copyFileSync(copy, ledger));

    expect(await buy()).toBe('FROZEN');
    expect((await wallet.governor.must('get_overview', { network })).settled).toBe('4000');
    expect(fetches()).toBeLessThan(8);
  });

  test.for(['closed', 'handed away'])("the wallet's own account being %s freezes spending", async (how) => {
    const { watch, stranger, key, chain, flood } = await startWatchedWallet();
    await flood(30);
    const [account, heir] = [usdcAccount(key.publicKey), Keypair.generate().publicKey];
    const handOver = createSetAuthorityInstruction(account, key.publicKey, AuthorityType.AccountOwner, heir);
    await (how === 'closed' ? closeUsdcAccount(chain, key) : stranger.send([handOver], key));
    const restarted = watch();
    await restarted.beforePaying();
    expect(await restarted.freezes()).toEqual([expect.stringContaining('0.99803 USDC left')]);
  });
});

describe('the inbox', () => {
  test('says when the node keeps agents from paying, until they can', async () => {
    const { buy, node, attention, governor, chain, asOperator } = await startWallet();
    node.fault = faults.only('getLatestBlockhash', faults.rateLimited(120));
    expect(await buy()).toBe('PAYMENT_SETUP_REQUIRED');
    const problem = {
      stops: 'payments',
      reason: expect.stringContaining('429'),
      cure: expect.stringContaining('node'),
    };
    expect(await attention()).toMatchObject({ count: 1, node_problems: [{ network, ...problem }] });

    const other = await startFaultyRpc(chain.url);
    await governor.must('enable_network', { network, rpc_url: other.url }, asOperator);
    expect([await buy(), (await attention()).count]).toEqual(['SETTLED', 0]);
  });

  test('drops that once the node is back, with no purchase made', async () => {
    const { watch, node } = await startWallet();
    const watching = watch();
    node.fault = faults.down;
    await expect(watching.beforePaying()).rejects.toThrow('could not be reached');
    await watching.runFor(5 * MINUTE_MS);
    expect(watching.problems()).toMatchObject([{ stops: 'payments' }]);
    node.fault = faults.none;
    await watching.runFor(2 * MINUTE_MS);
    expect(watching.problems()).toEqual([]);
  });

  test('says when the scan cannot pass a transaction, which hides no theft behind it', async () => {
    const { watch, node, stranger, key, chain } = await startWatchedWallet();
    const withheld = await stranger.dust('withheld');
    node.fault = (call, forward) => (call.params[0] === withheld ? { result: null } : forward());
    const watching = watch();
    await watching.runFor(5 * MINUTE_MS);
    expect(watching.problems()).toMatchObject([{ stops: 'scan', reason: expect.stringContaining(withheld) }]);
    await watching.beforePaying();

    chain.skipBlocks(1);
    await stranger.steal(key, 5n);
    await stranger.deposit(9n);
    await watching.runFor(5 * MINUTE_MS);
    expect(await watching.freezes()).toHaveLength(1);
  });

  test('says when purchases have kept the scan behind for long, until it catches up', async () => {
    const { watch, flood } = await startWatchedWallet();
    await flood(300);
    const busy = watch();
    await busy.runFor(20 * MINUTE_MS, busy.beforePaying);
    expect(busy.problems()).toMatchObject([{ stops: 'scan', reason: expect.stringContaining('rate limit') }]);
    await busy.runFor(10 * MINUTE_MS);
    expect(busy.problems()).toEqual([]);
  });
});

// A real `governor serve` buys from the official seller and facilitator, through a node with the public endpoints'
// limits, while all that can go wrong on a first day does.
import assert from 'node:assert';
import { ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Keypair } from '@solana/web3.js';
import { z } from 'zod';
import '../src/main/payments/solana/quiet-bigint.ts';
import { post, startServe } from '../test/support/cli.ts';
import { faults, startFaultyRpc } from '../test/support/faulty-rpc.ts';
import { startHastyWatch } from '../test/support/hasty-watch.ts';
import { SOL, startTestChain, usdcAccount, usdcBalance } from '../test/support/local-chain.ts';
import { forkOfficial } from '../test/support/official-process.ts';
import { createStranger, hugeMemo, keypairIn } from '../test/support/strangers.ts';
import { onTestFinished, tearDown } from '../test/support/teardown.ts';
import { openCore, scratchDirectory } from './harness.ts';

const passphrase = 'a passphrase for the benchmark';
const network = 'devnet';
const FUNDS = 100_000_000n;
const PRICE = 2000n;
const DAY_MS = 24 * 3_600_000;

const running = z.object({
  url: z.string(),
  child: z.instanceof(ChildProcess),
  exited: z.instanceof(Promise),
});
const reply = z.object({ code: z.string() });
const attempts = z.array(z.object({ status: z.string(), receipt: z.string().nullable() }));

async function startMarket() {
  const cleanup = new AsyncDisposableStack();
  onTestFinished(() => cleanup.disposeAsync());
  const chain = await startTestChain({ now: Date.now });
  const start = async (role: Parameters<typeof forkOfficial>[0]) =>
    cleanup.adopt(await forkOfficial(role), (one) => one.close());
  const facilitator = await start({ role: 'facilitator', rpcUrl: chain.url });
  const payTo = Keypair.generate().publicKey.toBase58();
  for (const address of [facilitator.feePayer ?? '', payTo]) chain.fund(address, { lamports: SOL });
  const seller = await start({ role: 'seller', facilitatorUrl: facilitator.url, payTo });

  const [node, dataDir, keys] = [
    await startFaultyRpc(chain.url),
    scratchDirectory(cleanup),
    scratchDirectory(cleanup),
  ];
  await using setUp = new AsyncDisposableStack();
  const { operate, openSession } = await openCore(setUp, dataDir, {}, { isDaemon: false });
  await operate('set_passphrase', { new_passphrase: passphrase });
  await operate('enable_network', { network, rpc_url: node.url }, passphrase);
  const wallet = String((await operate('create_wallet', { network, passphrase })).address);
  chain.fund(wallet, { usdc: FUNDS, lamports: SOL });
  for (const service_id of ['weather', 'broken']) {
    const service = { service_id, url: `${seller.url}/${service_id}`, method: 'GET', pay_to: payTo };
    await operate('approve_service', { network, ...service, max_amount: String(PRICE) }, passphrase);
  }
  const { token, session_id } = await openSession(network, passphrase);
  const [unlockFile, keyFile] = [join(keys, 'unlock'), join(keys, 'key.json')];
  await operate('write_unlock_file', { path: unlockFile, passphrase });
  await operate('export_wallet', { network, path: keyFile, passphrase });

  const serve = async () => {
    const started = running.parse(
      await startServe(dataDir, [], { env: { GOVERNOR_UNLOCK_FILE: unlockFile } }),
    );
    return { url: started.url, kill: () => (started.child.kill('SIGKILL'), started.exited) };
  };
  const market = {
    chain,
    node,
    dataDir,
    wallet,
    payTo,
    key: keypairIn(keyFile),
    stranger: createStranger(chain, wallet),
    server: serve(),
    restart: () => (market.server = market.server.then(({ kill }) => kill()).then(serve)),
    /** As another process on the ledger, which asks the node nothing. */
    operator: async () => (await openCore(cleanup, dataDir, {}, { isDaemon: false })).operate,

    /** As an agent does, it asks again under the same key when the server does not answer. */
    async buy(service_id: string, text: string): Promise<string> {
      const purchase = { session_id, service_id, text, idempotency_key: text };
      for (;;) {
        const server = market.server;
        try {
          return reply.parse(await post((await server).url, token, 'purchase_service', purchase)).code;
        } catch (error) {
          if (server === market.server) throw error;
        }
      }
    },
  };
  return market;
}
type Market = Awaited<ReturnType<typeof startMarket>>;

/** Of each hundred: one account handed over and closed, nine copies of our own memos, and ninety huge memos. */
async function sendSpam({ chain, stranger, wallet }: Market, count: number): Promise<void> {
  const latest = await chain.connection.getSignaturesForAddress(usdcAccount(wallet));
  const memos = latest.map(({ memo }) => memo?.replace(/^\[\d+\] /, '') ?? '');
  for (let index = 0; index < count; index++) {
    if (index % 100 === 0) await stranger.handOverAndClose();
    else await stranger.dust(index % 100 < 10 ? (memos[index % memos.length] ?? 'none') : hugeMemo(index));
  }
}

async function until(isDone: () => Promise<boolean>, what: string): Promise<number> {
  const start = Date.now();
  while (!(await isDone())) {
    assert(Date.now() - start < 300_000, `Five minutes passed before ${what}.`);
    await sleep(250);
  }
  return Math.round((Date.now() - start) / 1000);
}

interface Load {
  purchases: number;
  apartMs: number;
  spam: number;
  /** Makes the blocks that a hold's end waits for at once. */
  isHasty?: boolean;
}

/** Throws unless the ledger ends equal to the chain, with nothing held and nothing frozen. */
export async function runUnderLoad({ purchases, apartMs, spam, isHasty = false }: Load) {
  const market = await startMarket();
  const { chain, node } = market;
  await market.server;
  const operate = await market.operator();
  node.calls.length = 0;

  const start = Date.now();
  const waits: number[] = [];
  const buying: Promise<string>[] = [];
  let [refusal, spamming] = [Promise.resolve(''), Promise.resolve()];
  for (let index = 0; index < purchases; index++) {
    await sleep(start + index * apartMs - Date.now());
    if (index === Math.floor(purchases * 0.2)) spamming = sendSpam(market, spam);
    if (index === Math.floor(purchases * 0.4)) refusal = market.buy('broken', 'Refused');
    if (index === Math.floor(purchases * 0.6)) {
      // The worst moment: the seller has been paid, and the ledger has not heard.
      node.fault = faults.only('getSignatureStatuses', async () => {
        node.fault = faults.none;
        await market.restart();
        return 'hang up' as const;
      });
    }
    const askedAt = Date.now();
    buying.push(market.buy('weather', `City ${index}`).finally(() => waits.push(Date.now() - askedAt)));
  }
  const [codes] = await Promise.all([Promise.all(buying), refusal, spamming]);
  const seconds = Math.round((Date.now() - start) / 1000);
  if (isHasty) chain.skipBlocks(300);
  await until(async () => (await operate('get_overview', { network })).held === '0', 'every hold ended');
  const [calls, refused] = [[...node.calls], node.refused.length];

  const booked: z.output<typeof attempts> = [];
  for (let before: unknown, isLast = false; !isLast; isLast = !before) {
    const page = await operate('list_purchases', { limit: 200, before });
    booked.push(...attempts.parse(page.attempts));
    before = page.next;
  }
  const receipts = booked.filter(({ status }) => status === 'SETTLED').map(({ receipt }) => String(receipt));
  const paid = await chain.connection.getSignaturesForAddress(usdcAccount(market.payTo));
  assert.deepEqual(receipts.toSorted(), paid.map(({ signature }) => signature).toSorted());
  assert.equal(await usdcBalance(chain.connection, market.payTo), PRICE * BigInt(receipts.length));
  assert.equal((await operate('get_attention', {})).freeze, null);
  await operate('verify_audit', {});

  const denied = booked.filter(({ status }) => status === 'DENIED').length;
  return { market, operate, seconds, codes, paid: receipts.length, denied, calls, refused, waits };
}

const tally = (names: string[]) =>
  [...Map.groupBy(names, (name) => name)].map(([name, all]) => `${all.length} ${name}`).join(', ');

/** A day passes on a clock of its own, with the app's watch on a funded wallet. */
async function callsInIdleDay(): Promise<number> {
  const { node, chain, dataDir, wallet, server } = await startMarket();
  await (await server).kill();
  node.calls.length = 0;
  await startHastyWatch({ dataDir, wallet, nodeUrl: node.url, chain }).runFor(DAY_MS);
  return node.calls.length;
}

/** At the worst moment for an idle server, which is when the theft is just not final as it reads the balance. */
async function noticeWhileIdle(): Promise<number> {
  const market = await startMarket();
  await market.buy('weather', 'The only one');
  const operate = await market.operator();
  await sleep(150_000);
  const before = market.node.calls.length;
  await until(async () => market.node.calls.length > before, 'the balance was read');
  await sleep(64_000);
  await market.stranger.steal(market.key, 5_000n);
  return until(async () => (await operate('get_attention', {})).freeze !== null, 'the theft was noticed');
}

export async function publicNode(): Promise<object[]> {
  try {
    const purchases = 600;
    const [run, idleSeconds] = await Promise.all([
      runUnderLoad({ purchases, apartMs: 1000, spam: 1000 }),
      noticeWhileIdle(),
    ]);
    const { market, operate, calls } = run;

    // Most of the spam is still to be scanned, and the purchases go on.
    await market.stranger.steal(market.key, 5_000n);
    let count = 0;
    const busySeconds = await until(async () => {
      await Promise.all([market.buy('weather', `Town ${count++}`), sleep(750)]);
      return (await operate('get_attention', {})).freeze !== null;
    }, 'the theft was noticed');

    const waits = run.waits.toSorted((a, b) => a - b);
    return Object.entries({
      'Replies to the purchases': `${tally(run.codes)}, in ${run.seconds} s`,
      'Payments, equal in the ledger and on the chain': run.paid,
      'Purchases refused': run.denied,
      'Wait for a purchase: median and longest': `${waits[purchases / 2]} ms and ${waits.at(-1)} ms`,
      'Calls for each purchase (at most 2)': (calls.length / purchases).toFixed(2),
      'Calls by method': tally(calls),
      'Calls answered with 429': run.refused,
      'Calls in an idle day (at most 1,500)': await callsInIdleDay(),
      'A theft is noticed, among purchases and spam': `${busySeconds} s`,
      'A theft is noticed, while idle': `${idleSeconds} s`,
    }).map(([measure, result]) => ({ measure, result }));
  } finally {
    await tearDown();
  }
}

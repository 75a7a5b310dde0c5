import { spawnSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection, Keypair, PublicKey } from '@solana/web3.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  paymentInstructions,
  signedTransaction,
  startTestChain,
  usdcBalance,
} from '../../../../test/support/local-chain.ts';
import { order } from '../../../../test/support/local-seller.ts';
import { scratchDirectory } from '../../../../test/support/scratch.ts';
import type { Chain } from '../../../shared/networks.ts';
import { listenOnLoopback } from '../../platform/http/listen.ts';
import { tryProcessLock } from '../../platform/storage/process-lock.ts';
import { createLocalNetwork, type LocalNetworkInfo, type LocalNetworkOptions } from './local-network.ts';

const buyer = Keypair.generate();
const BASE_BUYER = `0x${'1'.repeat(40)}`;
const ANY = { port: 0 };
const ports = { solana: ANY, base: ANY, facilitator: ANY, vendor: ANY };

function open(dataDir: string, options: Partial<LocalNetworkOptions> = {}) {
  const buyerAddress = ({ name }: Chain) => (name === 'base' ? BASE_BUYER : buyer.publicKey.toBase58());
  const network = createLocalNetwork({ dataDir, buyerAddress, ports, isDaemon: true, log() {}, ...options });
  onTestFinished(() => network.close());
  return network;
}

async function buy({ chainUrl, feePayer, vendorUrl, vendorAddress }: LocalNetworkInfo) {
  const instructions = paymentInstructions(buyer.publicKey, vendorAddress, 2000n);
  const payment = await signedTransaction(new Connection(chainUrl, 'confirmed'), feePayer, instructions, [
    buyer,
  ]);
  return (await order({ url: vendorUrl, address: vendorAddress }, payment)).status;
}

test('the first run funds the wallets, a sale goes through, and a second run funds nothing', async () => {
  const dataDir = scratchDirectory();
  const network = open(dataDir);
  const listener = vi.fn();
  network.onVendorChange(listener);
  const [info, again] = await Promise.all([network.start(), network.start()]);
  expect(again).toBe(info);
  expect(info.services).toMatchObject([
    {
      id: 'vendor-summary',
      maxAmount: 2000n,
      payTo: info.vendorAddress,
      endpoint: { url: `${info.vendorUrl}/api/summary` },
      inputSchema: { properties: { text: { maxLength: 12_000 } } },
    },
  ]);
  expect(await buy(info)).toBe(200);
  expect(listener).toHaveBeenCalled();
  await network.close();

  const next = open(dataDir);
  const { chainUrl, chainId, vendorAddress } = await next.start();
  const connection = new Connection(chainUrl, 'confirmed');
  expect(chainId).toBe(info.chainId);
  expect(await usdcBalance(connection, buyer.publicKey)).toBe(99_998_000n);
  expect(await connection.getBalance(new PublicKey(vendorAddress))).toBe(1e9);
  expect(await (await next.vendor()).status()).toMatchObject({ ready: true, revenue: '2000' });
});

test('others attach to a running owner, and take over once it has gone', async () => {
  const dataDir = scratchDirectory();
  const [owner, guest] = [open(dataDir), open(dataDir, { isDaemon: false })];
  const info = await owner.start();
  expect(await guest.start()).toEqual(info);
  await expect(guest.vendor()).rejects.toMatchObject({ code: 'VENDOR_ELSEWHERE' });

  await owner.close();
  expect(await buy(await guest.start())).toBe(200);
  expect((await guest.vendor()).address).toBe(info.vendorAddress);
});

test('the vendor keeps its port between starts, and says so when it has to move', async () => {
  const [dataDir, log] = [scratchDirectory(), vi.fn()];
  async function vendorUrlOfNextStart() {
    const network = open(dataDir, { log });
    const { vendorUrl } = await network.start();
    await network.close();
    return vendorUrl;
  }
  const first = await vendorUrlOfNextStart();
  expect(await vendorUrlOfNextStart()).toBe(first);
  expect(log).not.toHaveBeenCalled();

  const squatter = await listenOnLoopback(
    { fetch: () => new Response() },
    { port: Number(new URL(first).port) },
  );
  const moved = await vendorUrlOfNextStart();
  await squatter.close();
  expect(log).toHaveBeenCalledWith(expect.stringContaining(`has moved to ${moved}`));
  expect(await vendorUrlOfNextStart()).toBe(moved);
});

test('others wait their turn behind a passing owner', async () => {
  const dataDir = scratchDirectory();
  const [first, second] = [open(dataDir, { isDaemon: false }), open(dataDir, { isDaemon: false })];
  await first.start();
  const waiting = second.vendor();
  await first.close();
  expect((await (await waiting).status()).ready).toBe(true);
});

test('endpoints that lead to another chain are not used, and the wait for the lock ends', async () => {
  const dataDir = scratchDirectory();
  const owner = open(dataDir);
  const info = await owner.start();
  await owner.close();
  const lock = tryProcessLock(join(dataDir, 'local-network', 'owner.lock'))!;
  onTestFinished(() => lock.release());
  const endpoints = {
    ...info,
    services: undefined,
    chains: { solana: { ...info.chains.solana, chainUrl: (await startTestChain()).url } },
  };
  writeFileSync(join(dataDir, 'local-network', 'endpoints.json'), JSON.stringify(endpoints));

  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const waiting = open(dataDir).start();
  vi.advanceTimersByTime(30_001);
  await expect(waiting).rejects.toMatchObject({ code: 'LOCAL_NETWORK_BUSY' });

  const justInTime = open(dataDir).start();
  vi.advanceTimersByTime(29_999);
  await sleep(300);
  lock.release();
  expect((await justInTime).chainId).toBe(info.chainId);
});

test('a start that fails half way can be tried again, and funds once', async () => {
  const squatter = await startTestChain();
  const vendor = { port: Number(new URL(squatter.url).port) };
  const network = open(scratchDirectory(), { ports: { ...ports, vendor } });
  await expect(network.start()).rejects.toMatchObject({ code: 'PORT_UNAVAILABLE' });

  vendor.port = 0;
  const { chainUrl } = await network.start();
  expect(await usdcBalance(new Connection(chainUrl), buyer.publicKey)).toBe(100_000_000n);
});

/** Runs the network in a process in which the packages that match cannot be loaded, as on Windows. */
function runWithout(packages: RegExp, action: string) {
  const dataDir = scratchDirectory();
  const program = `(await import('node:module')).registerHooks({
      resolve(name, context, next) {
        if (${packages}.test(name)) throw new Error('No ' + name);
        return next(name, context);
      },
    });
    const { createLocalNetwork } = await import(process.argv[1]);
    const buyerAddress = ({ name }) => (name === 'base' ? '${BASE_BUYER}' : '${buyer.publicKey.toBase58()}');
    const network = createLocalNetwork({ ...JSON.parse(process.argv[2]), buyerAddress });
    console.log(await network.${action}.then(() => 'done', (error) => error.code + ' ' + error.message));
    await network.close();`;
  const entry = new URL('local-network.ts', import.meta.url).href;
  const command = ['--input-type=module', '-e', program, entry, JSON.stringify({ dataDir, ports })];
  return {
    said: spawnSync(process.execPath, command, { encoding: 'utf8' }).stdout,
    files: readdirSync(dataDir),
  };
}

test('nothing heavy is loaded, and nothing is written, before first use', () => {
  expect(runWithout(/^(litesvm|@solana|@nomic|viem|undici|hono)/, 'close()')).toEqual({
    said: 'done\n',
    files: [],
  });
});

test('the servers start without loading the EVM', () => {
  expect(runWithout(/^(@nomic|@offchain|viem$)/, 'start()').said).toBe('done\n');
});

test('without a LiteSVM binary, the error says why and what still works', () => {
  expect(runWithout(/^litesvm/, "nodeOf({ name: 'solana', title: 'Solana' })").said).toMatch(
    /^LOCAL_CHAIN_UNAVAILABLE .*Windows.*sandbox/,
  );
});

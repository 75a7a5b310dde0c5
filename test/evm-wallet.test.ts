// An EVM wallet: its keys, its own transfers, and the watch on what leaves it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { erc20Abi, getAddress, type Hex, keccak256 } from 'viem';
import { privateKeyToAccount } from 'viem/accounts';
import { describe, expect, test } from 'vitest';
import { evm } from '../src/main/payments/evm/family.ts';
import { hexOf } from '../src/main/payments/evm/keys.ts';
import { connectNode } from '../src/main/payments/evm/node.ts';
import { createFacilitatorClient } from '../src/main/payments/facilitator-client.ts';
import { chainOn } from '../src/shared/networks.ts';
import { FINALITY_MS } from './support/base-sepolia.ts';
import { startScene } from './support/faults.ts';
import { faults } from './support/faulty-rpc.ts';
import { PASSPHRASE as passphrase } from './support/governor.ts';
import { startHastyWatch } from './support/hasty-watch.ts';
import { BASE_USDC, baseWallet, ETH, fundedBaseWallet } from './support/local-base.ts';
import { scratchDirectory } from './support/scratch.ts';
import { startBuyer } from './support/x402-buyer.ts';

const on = 'base';
const MINUTE_MS = 60_000;
const usdc = { address: BASE_USDC, abi: erc20Abi } as const;

describe('a key', () => {
  test("has viem's address and signatures, and goes out and in as MetaMask writes it", async () => {
    const bytes = (length: number) => fc.uint8Array({ minLength: length, maxLength: length });
    const property = fc.asyncProperty(bytes(31), fc.uint8Array(), async (rest, message) => {
      const seed = Buffer.of(1, ...rest);
      const [key, theirs] = [evm.keyFromSeed(seed), privateKeyToAccount(hexOf(seed))];
      const signature = key.sign(message);
      expect([key.address, hexOf(signature)]).toEqual([
        theirs.address,
        await theirs.sign({ hash: keccak256(message) }),
      ]);
      for (const text of [evm.exportKey(seed), ` ${seed.toString('hex').toUpperCase()}\r\n`])
        expect(evm.importKey(text, 'key.txt')).toEqual(seed);
      for (const text of [key.address.toLowerCase(), `0x${key.address.slice(2).toUpperCase()}`])
        expect(evm.canonicalAddress(text)).toBe(getAddress(key.address));
    });
    await fc.assert(property, { seed: 1, numRuns: 20 });
  });

  test.for([
    ['ab'.repeat(31), '64 hex digits'],
    [BASE_USDC, 'it is an address'],
    ['0'.repeat(64), 'outside the range'],
    ['f'.repeat(64), 'outside the range'],
  ])('is not read from %s', ([text, cause]) => {
    expect(() => evm.importKey(text, 'key.txt')).toThrow(new RegExp(`^(?!.*${text}).*${cause}`));
  });
});

describe('a transfer', () => {
  async function startSender(wei = ETH) {
    const buyer: any = await startBuyer({ on });
    const { chain, key, node: proxy, clock } = buyer;
    await chain.fund(key.address, { wei });
    const node = connectNode(chainOn('local', on), proxy.url, clock);
    const to = buyer.newPayee();
    const prepare = (plan = {}) =>
      node.prepareTransfer(key.address, { id: 'a'.repeat(40), kind: 'usdc', to, amount: 500n, ...plan });
    async function send(plan = {}) {
      const transfer = await prepare(plan);
      const signature = node.signTransfer(transfer, key);
      const { id, problem } = await node.sendTransfer(transfer, signature);
      return { transfer, signature, id, problem, verdict: await node.confirmTransfer(transfer, id) };
    }
    return { ...buyer, proxy, node, to, prepare, send };
  }

  test('of USDC lands once under its id, and is found again from the chain alone', async () => {
    const { node, key, send, balanceOf, to, pass } = await startSender();
    const { transfer, id, verdict } = await send();
    expect(verdict).toEqual({ state: 'settled', receipt: id });
    expect((await send()).verdict).toEqual(verdict);
    pass(30 * 86_400_000);
    expect((await node.findTransfer(key, 'a'.repeat(40))).earlier).toMatchObject({
      receipt: id,
      payment: { id: transfer.id },
    });
    expect([(await node.findTransfer(key, 'b'.repeat(40))).earlier, await balanceOf(to)]).toEqual([
      null,
      500n,
    ]);
  });

  test('of USDC goes through the official facilitator when the wallet has no ETH', async () => {
    const { send, prepare, balanceOf, to, startOfficial } = await startSender(0n);
    await expect(prepare()).rejects.toThrow(/holds 0.0 ETH.*or set a facilitator/);
    const facilitator = createFacilitatorClient((await startOfficial()).facilitatorUrl, chainOn('local', on));
    expect((await send({ relay: facilitator.settle })).verdict.state).toBe('settled');
    await facilitator.close();
    expect(await balanceOf(to)).toBe(500n);
  });

  test('of ETH is found without its hash, and one that was lost gives its place to the next', async () => {
    const { chain, node, proxy, send, to, outlast } = await startSender();
    proxy.fault = faults.only('eth_sendRawTransaction', () => ({ error: { code: -32601, message: 'No' } }));
    const [lost, lostUsdc] = [await send({ kind: 'sol', amount: 1n }), await send()];
    expect([lost.problem, lost.verdict.state]).toEqual([expect.stringContaining('refused'), 'open']);
    proxy.fault = faults.none;
    outlast();
    expect(await node.resolveTransfers([lost.transfer, lostUsdc.transfer])).toMatchObject(
      Array(2).fill({ state: 'released', code: 'PAYMENT_EXPIRED' }),
    );

    const next = await send({ id: 'b'.repeat(40), kind: 'sol', amount: 7n });
    expect((await node.sendTransfer(lost.transfer, lost.signature)).problem).not.toBeNull();
    outlast();
    expect(await node.resolveTransfers([lost.transfer, next.transfer])).toMatchObject([
      { state: 'released', reason: expect.stringContaining('replaced') },
      { state: 'settled', receipt: next.id },
    ]);
    expect(await chain.client.getBalance({ address: to })).toBe(7n);
  });

  test('is refused when it would be lost or would fail, and balances are true or an error', async () => {
    const { node, proxy, key, prepare, otherNetwork } = await startSender();
    for (const [plan, cause] of [
      [{ to: BASE_USDC.replace('C', 'c') }, 'typing mistake'],
      [{ to: '4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU' }, 'not an address on Base'],
      [{ to: key.address.toLowerCase() }, 'own address'],
      [{ to: BASE_USDC }, 'USDC contract'],
      [{ to: `0x${'0'.repeat(40)}` }, 'belongs to nobody'],
      [{ amount: 1_000_001n }, 'holds 1.000 USDC'],
      [{ kind: 'sol', amount: ETH }, 'with its fee'],
    ] as const)
      await expect(prepare(plan)).rejects.toThrow(cause);

    expect(await node.balances(key.address)).toMatchObject({ usdc: 1_000_000n, native: ETH, frozen: false });
    proxy.fault = otherNetwork;
    await expect(node.balances(key.address)).rejects.toMatchObject({ code: 'WRONG_CHAIN' });
  });
});

describe('the watch', () => {
  async function startWatched() {
    const scene: any = await startScene({ on });
    const { governor, chain, address, node, pass, session } = scene;
    const path = join(scratchDirectory(), 'key.txt');
    await governor.must('export_wallet', { ...scene.wallet, path, passphrase });
    const thief = baseWallet(chain.url, privateKeyToAccount(readFileSync(path, 'utf8').trim() as Hex));
    expect((await session.buy('seller')).code).toBe('SETTLED');
    const watch = () =>
      startHastyWatch({
        on: { chain: on, connectNode },
        dataDir: governor.dataDir,
        wallet: address,
        nodeUrl: node.url,
        chain: { skipBlocks: (count) => pass(count * 400) },
      });
    await watch().beforePaying();
    const steal = (amount: bigint) =>
      thief.writeContract({ ...usdc, functionName: 'transfer', args: [scene.newPayee(), amount] });
    return { ...scene, watch, steal };
  }

  test('finds a theft before paying, in few calls of ten blocks after a day away, and before it is final', async () => {
    const { node, pass, watch, steal } = await startWatched();
    pass(86_400_000);
    await steal(1n);
    pass(MINUTE_MS);
    node.calls.length = 0;
    const back = watch();
    await back.beforePaying();
    expect(await back.freezes()).toEqual([expect.stringContaining('0.000001 USDC left')]);
    expect(node.calls.length).toBeLessThan(70);
  });

  test('finds a theft that a deposit masks, and books each theft once', async () => {
    const { chain, address, node, governor, pass, watch, steal } = await startWatched();
    await steal(5n);
    await chain.fund(address, { usdc: 5n });
    pass(FINALITY_MS + 5 * MINUTE_MS);
    await steal(6n);
    node.settings.logRange = 100;
    const back = watch();
    await back.beforePaying();
    pass(FINALITY_MS);
    for (let steps = 0; steps < 4; steps++) {
      await back.runFor(1);
      await back.clock.sleep(2 * MINUTE_MS);
    }
    const { rows } = await governor.must('search_events', { kinds: ['UNKNOWN_OUTFLOW'] });
    expect(rows.map(({ data }) => data.amount).sort()).toEqual(['5', '6']);
  });

  test("is not frozen by a stranger's transfers of zero, a reorg, or a node whose logs lag", async () => {
    const { chain, address, node, seller, session, watch, height } = await startWatched();
    seller.offers = [seller.offer({ maxTimeoutSeconds: 600 })];
    const stranger = await fundedBaseWallet(chain, { wei: ETH, usdc: 10n });
    await stranger.writeContract({
      ...usdc,
      functionName: 'transferFrom',
      args: [address, seller.payTo, 0n],
    });
    await chain.skipBlocks(20);
    await stranger.writeContract({ ...usdc, functionName: 'transfer', args: [address, 10n] });
    expect((await session.buy('seller', 'Moved by the reorg.')).code).toBe('SETTLED');
    const watching = watch();
    await watching.beforePaying();

    await chain.reorg(15);
    await chain.skipBlocks(1);
    await seller.sales[1].settle();
    await watching.clock.sleep(MINUTE_MS);
    await watching.beforePaying();

    const reached = await height();
    expect((await session.buy('seller', 'Not in the logs yet.')).code).toBe('SETTLED');
    node.fault = faults.changing({ eth_getLogs: (logs) => logs.filter((log) => log.blockNumber <= reached) });
    await watching.clock.sleep(MINUTE_MS);
    await watching.beforePaying();
    expect(await watching.freezes()).toEqual([]);
  });

  test('corrects the receipt of a payment that a reorg has moved, and the statement names one that it dropped', async () => {
    const { governor, chain, node, seller, session, watch, finalize } = await startWatched();
    node.isLimited = false;
    node.settings.logRange = 10_000;
    seller.offers = [seller.offer({ maxTimeoutSeconds: 600 })];
    await chain.skipBlocks(20);
    const dropped = (await session.buy('seller', 'Dropped.')).data;
    const { attempt_id, receipt: stale } = (await session.buy('seller', 'Moved.')).data;
    const watching = watch();
    await watching.beforePaying();

    await chain.reorg(15);
    await chain.skipBlocks(1);
    const receipt = await seller.sales[2].settle();
    expect(receipt).not.toBe(stale);
    await finalize();
    await watching.runFor(3 * MINUTE_MS);
    expect(await watching.freezes()).toEqual([]);
    expect((await session.ask('get_purchase', { attempt_id })).data).toMatchObject({
      status: 'SETTLED',
      receipt,
    });
    expect((await governor.must('get_statement', { from: 'yesterday' })).wallets).toMatchObject([
      { differences: [{ cause: 'not_on_chain', amount: '2000', receipts: [dropped.receipt] }] },
    ]);
    await governor.must('verify_audit');
  });

  test('takes under 1,500 calls in an idle day, and still notices a theft within two minutes', async () => {
    const { node, watch, steal } = await startWatched();
    node.settings.logRange = 2_000;
    const idle = watch();
    await idle.runFor(10 * MINUTE_MS);
    node.calls.length = 0;
    await idle.runFor(3 * 60 * MINUTE_MS);
    expect(node.calls.length * 8).toBeLessThan(1_500);
    await steal(1n);
    expect(await idle.runFor(10 * MINUTE_MS)).toBeLessThan(2 * MINUTE_MS);
  });
});

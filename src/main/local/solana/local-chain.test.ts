import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { base58 } from '@scure/base';
import { address, createSolanaRpc, signature } from '@solana/kit';
import {
  createAssociatedTokenAccountInstruction,
  getAccount,
  getMint,
  TOKEN_PROGRAM_ID,
} from '@solana/spl-token';
import { Connection, Keypair, SystemProgram, Transaction } from '@solana/web3.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  fundedWallet,
  paymentInstructions,
  signedTransaction,
  SOL,
  startTestChain,
  USDC,
  usdcAccount,
  usdcBalance,
} from '../../../../test/support/local-chain.ts';
import { scratchDirectory } from '../../../../test/support/scratch.ts';
import { chainOn } from '../../../shared/networks.ts';

const V0 = { maxSupportedTransactionVersion: 0 };

async function startWithWallets(options?: Parameters<typeof startTestChain>[0]) {
  const chain = await startTestChain(options);
  const buyer = fundedWallet(chain, { usdc: 10_000n, lamports: SOL });
  const seller = fundedWallet(chain, {}).publicKey;
  const payment = (amount = 2000n, memo?: string, connection = chain.connection) =>
    signedTransaction(
      connection,
      buyer.publicKey,
      paymentInstructions(buyer.publicKey, seller, amount, memo),
      [buyer],
    );
  return { chain, connection: chain.connection, buyer, seller, payment };
}

async function post(url: string, body: unknown): Promise<any> {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const headers = { 'content-type': 'application/json' };
  return (await fetch(url, { method: 'POST', headers, body: text })).json();
}

const call = (url: string, method: string, ...params: unknown[]) =>
  post(url, { jsonrpc: '2.0', id: 1, method, params });

describe('transactions', () => {
  test('a transfer is confirmed at once and final 32 blocks later, in accounts and history alike', async () => {
    const { chain, connection, seller, payment } = await startWithWallets();
    const id = await connection.sendTransaction(await payment(2000n, 'héllo'));
    const seenAt = async (commitment: 'confirmed' | 'finalized') => [
      (await connection.getTokenAccountBalance(usdcAccount(seller), commitment)).value.amount,
      (await connection.getSignaturesForAddress(usdcAccount(seller), {}, commitment)).map((one) => one.memo),
      (await connection.getTransaction(id, { ...V0, commitment })) !== null,
    ];

    expect(await seenAt('confirmed')).toEqual(['2000', ['[6] héllo'], true]);
    chain.skipBlocks(31);
    expect(await seenAt('finalized')).toEqual(['0', [], false]);
    expect((await connection.getSignatureStatus(id)).value).toMatchObject({ confirmations: 31, err: null });
    chain.skipBlocks(1);
    await connection.sendTransaction(await payment());
    expect(await seenAt('finalized')).toEqual(['2000', ['[6] héllo'], true]);
    expect((await connection.getSignatureStatus(id)).value?.confirmationStatus).toBe('finalized');

    chain.skipBlocks(301);
    expect((await connection.getSignatureStatus(id)).value).toBeNull();
    expect(
      (await connection.getSignatureStatus(id, { searchTransactionHistory: true })).value,
    ).not.toBeNull();
  });

  test('web3.js and kit both read a transaction, its fee and its token balances', async () => {
    const { chain, connection, buyer, payment } = await startWithWallets();
    const transaction = await payment();
    expect((await connection.getFeeForMessage(transaction.message)).value).toBe(5001);
    const id = await connection.sendTransaction(transaction);

    const read = await connection.getTransaction(id, V0);
    expect(read?.transaction.message.serialize()).toEqual(transaction.message.serialize());
    expect(read?.meta?.fee).toBe(5001);
    const ofBuyer = (balances: any) => balances.find((one: any) => one.owner === buyer.publicKey.toBase58());
    expect(ofBuyer(read?.meta?.preTokenBalances).uiTokenAmount.uiAmountString).toBe('0.01');
    expect(ofBuyer(read?.meta?.postTokenBalances).uiTokenAmount.amount).toBe('8000');

    const kit = createSolanaRpc(chain.url);
    const options = {
      encoding: 'base64',
      commitment: 'confirmed',
      maxSupportedTransactionVersion: 0,
    } as const;
    const wire = Buffer.from(transaction.serialize()).toString('base64');
    expect((await kit.getTransaction(signature(id), options).send())?.transaction).toEqual([wire, 'base64']);
    const mint = await kit.getAccountInfo(address(USDC.toBase58()), { encoding: 'base64' }).send();
    expect(mint.value).toMatchObject({ space: 82n, rentEpoch: 2n ** 64n - 1n });
    expect((await call(chain.url, 'getTransaction', id, { commitment: 'confirmed' })).error.code).toBe(
      -32015,
    );
  });

  test('a failing transfer is stopped by preflight; without it, it lands and pays its fee', async () => {
    const { connection, buyer, payment } = await startWithWallets();
    const tooMuch = await payment(10_001n);
    await expect(connection.sendTransaction(tooMuch)).rejects.toThrow(
      'Instruction 2: custom program error: 0x1',
    );
    expect(await connection.getBalance(buyer.publicKey)).toBe(Number(SOL));

    const id = await connection.sendTransaction(tooMuch, { skipPreflight: true });
    expect((await connection.getSignatureStatus(id)).value?.err).toEqual({
      InstructionError: [2, { Custom: 1 }],
    });
    expect(await connection.getBalance(buyer.publicKey)).toBe(Number(SOL) - 5001);
    expect(await usdcBalance(connection, buyer.publicKey)).toBe(10_000n);
  });

  test('a blockhash lasts 150 blocks; after that a send is acknowledged and dropped', async () => {
    const { chain, connection, seller, payment } = await startWithWallets();
    const [inTime, late] = [await payment(), await payment()];
    const { blockhash, lastValidBlockHeight } = await connection.getLatestBlockhash();
    expect((await connection.isBlockhashValid(blockhash, { commitment: 'finalized' })).value).toBe(false);
    await expect(connection.sendTransaction(inTime, { preflightCommitment: 'finalized' })).rejects.toThrow(
      'Blockhash not found',
    );

    chain.skipBlocks(150);
    expect(await connection.getBlockHeight()).toBe(lastValidBlockHeight);
    await connection.sendTransaction(inTime);
    chain.skipBlocks(1);
    await expect(connection.sendTransaction(late)).rejects.toThrow('Blockhash not found');
    const id = await connection.sendTransaction(late, { skipPreflight: true });
    expect((await connection.getSignatureStatus(id)).value).toBeNull();
    expect(await usdcBalance(connection, seller)).toBe(2000n);
  });

  test('copies of a transaction are acknowledged, and it runs once', async () => {
    const { connection, seller, payment } = await startWithWallets();
    const transaction = await payment();
    const sends = Array.from({ length: 8 }, () =>
      connection.sendTransaction(transaction, { skipPreflight: true }),
    );
    expect(new Set(await Promise.all(sends)).size).toBe(1);
    await expect(connection.sendTransaction(transaction)).rejects.toThrow('already been processed');
    expect(await usdcBalance(connection, seller)).toBe(2000n);
  });

  test("a bad signature, or another chain's blockhash, never lands", async () => {
    const { connection, seller, payment } = await startWithWallets();
    const unsigned = await payment();
    unsigned.signatures[0] = new Uint8Array(64).fill(1);
    expect((await connection.simulateTransaction(unsigned)).value.err).toBeNull();
    await expect(connection.sendTransaction(unsigned)).rejects.toThrow('did not pass signature verification');
    await connection.sendTransaction(unsigned, { skipPreflight: true });

    const foreign = await payment(2000n, 'foreign', (await startTestChain()).connection);
    await connection.sendTransaction(foreign, { skipPreflight: true });
    expect((await connection.simulateTransaction(foreign)).value.err).toBe('BlockhashNotFound');
    expect(
      (await connection.simulateTransaction(foreign, { replaceRecentBlockhash: true })).value.err,
    ).toBeNull();
    expect(await usdcBalance(connection, seller)).toBe(0n);
  });

  test('an airdrop pays for a legacy transaction that opens a token account', async () => {
    const { connection } = await startTestChain();
    const wallet = Keypair.generate();
    const owner = wallet.publicKey;
    await connection.requestAirdrop(owner, Number(SOL));
    const opening = new Transaction().add(
      createAssociatedTokenAccountInstruction(owner, usdcAccount(owner), owner, USDC),
    );
    const id = await connection.sendTransaction(opening, [wallet]);
    expect(await getAccount(connection, usdcAccount(owner))).toMatchObject({ amount: 0n, owner });
    expect((await connection.getTransaction(id))?.meta?.innerInstructions).toHaveLength(1);
    expect((await connection.getAccountInfo(TOKEN_PROGRAM_ID))?.executable).toBe(true);

    const dust = SystemProgram.transfer({
      fromPubkey: owner,
      toPubkey: Keypair.generate().publicKey,
      lamports: 1,
    });
    const simulated = await connection.simulateTransaction(
      await signedTransaction(connection, owner, [dust], []),
    );
    expect(simulated.value.err).toEqual({ InsufficientFundsForRent: { account_index: 1 } });
  });

  test('history is paged newest first', async () => {
    const { connection, buyer, payment } = await startWithWallets();
    const ids: string[] = [];
    for (let count = 0; count < 5; count++) ids.unshift(await connection.sendTransaction(await payment()));
    const unknown = base58.encode(new Uint8Array(64).fill(7));
    const page = async (options: object) =>
      (await connection.getSignaturesForAddress(buyer.publicKey, options)).map((one) => one.signature);

    expect(await page({ limit: 2 })).toEqual(ids.slice(0, 2));
    expect(await page({ before: ids[1], until: ids[4] })).toEqual(ids.slice(2, 4));
    expect(await page({ before: unknown })).toEqual([]);
    expect(await page({ until: unknown })).toEqual(ids);
  });
});

describe('JSON-RPC', () => {
  const mint = USDC.toBase58();
  test.for([
    ['an unknown method', 'constructor', [], -32601],
    ['a short address', 'getBalance', ['abc'], -32602],
    ['an unknown commitment', 'getSlot', [{ commitment: 'final' }], -32602],
    ['a slot not yet reached', 'getSignaturesForAddress', [mint, { minContextSlot: 1e12 }], -32016],
    ['history below confirmed', 'getSignaturesForAddress', [mint, { commitment: 'processed' }], -32602],
    ['a page over 1000', 'getSignaturesForAddress', [mint, { limit: 1001 }], -32602],
    ['over 100 accounts', 'getMultipleAccounts', [Array(101).fill(mint)], -32602],
    ['the token balance of a mint', 'getTokenAccountBalance', [mint], -32602],
    ['bytes that are no transaction', 'sendTransaction', ['AAAA', { encoding: 'base64' }], -32602],
    ['base64 where base58 is the default', 'sendTransaction', ['AA+/'], -32602],
  ] as const)('refuses %s', async ([, method, params, code]) => {
    const { url } = await startTestChain();
    expect((await call(url, method, ...params)).error.code).toBe(code);
  });

  test('answers batches, and names bodies that it cannot read', async () => {
    const { url, chainId } = await startTestChain();
    const batch = ['getGenesisHash', 'getIdentity'].map((method, id) => ({ jsonrpc: '2.0', id, method }));
    expect(await post(url, [...batch, { jsonrpc: '2.0', method: 'getHealth' }, 7])).toMatchObject([
      { id: 0, result: chainOn('devnet').nodeId },
      { id: 1, result: { identity: chainId } },
      { id: null, error: { code: -32600 } },
    ]);
    expect((await post(url, '{')).error.code).toBe(-32700);
    const headers = { 'content-type': 'application/json' };
    expect((await fetch(url, { method: 'POST', headers, body: ' '.repeat(60_000) })).status).toBe(413);
  });
});

describe('state', () => {
  test('blocks follow the clock and never go back, even across a restart', async () => {
    let nowMs = 1_800_000_000_000;
    const first = await startTestChain({ now: () => nowMs });
    const start = await first.connection.getEpochInfo();
    nowMs += 100 * 400 + 399;
    const later = await first.connection.getEpochInfo();
    expect(later.blockHeight).toBe(start.blockHeight! + 100);
    expect(later.absoluteSlot).toBeGreaterThan(start.absoluteSlot + 100);
    expect((await call(first.url, 'getBlockHeight')).result).toBe(later.blockHeight! - 32);

    await first.close();
    nowMs -= 12 * 3_600_000;
    const { connection } = await startTestChain({ directory: first.directory, now: () => nowMs });
    expect(await connection.getBlockHeight()).toBe(later.blockHeight);
    nowMs += 400;
    expect(await connection.getBlockHeight()).toBe(later.blockHeight! + 1);
  });

  test('a directory has one owner and one identity, and fundOnce holds across runs', async () => {
    const first = await startTestChain();
    const { directory } = first;
    const wallet = Keypair.generate().publicKey;
    first.fundOnce(wallet.toBase58(), { usdc: 5n });
    await expect(startTestChain({ directory })).rejects.toMatchObject({ code: 'LOCAL_CHAIN_BUSY' });
    await first.close();

    const second = await startTestChain({ directory });
    second.fundOnce(wallet.toBase58(), { usdc: 5n });
    second.fund(wallet.toBase58(), { usdc: 2n });
    expect(await usdcBalance(second.connection, wallet)).toBe(7n);
    expect(await getMint(second.connection, USDC)).toMatchObject({ supply: 7n, decimals: 6 });
    expect(second.chainId).toBe(first.chainId);
    expect((await startTestChain()).chainId).not.toBe(first.chainId);
  });

  test('every acknowledged transaction survives kill -9, and balances match history', async () => {
    const { chain, seller, payment } = await startWithWallets({ directory: scratchDirectory() });
    const transactions = await Promise.all(Array.from({ length: 60 }, () => payment(1n)));
    await chain.close();

    const program = `const { startLocalChain } = await import(process.argv[1]);
      console.log((await startLocalChain({ directory: process.argv[2], port: { port: 0 }, now: () => 0 })).url);`;
    const entry = new URL('local-chain.ts', import.meta.url).href;
    const child = spawn(process.execPath, ['--input-type=module', '-e', program, entry, chain.directory]);
    onTestFinished(() => void child.kill('SIGKILL'));
    const exited = once(child, 'exit');
    const [url] = await once(createInterface(child.stdout), 'line');

    const acknowledged: string[] = [];
    const sender = async () => {
      for (let next = transactions.pop(); next; next = transactions.pop()) {
        const id = await new Connection(url, 'confirmed').sendTransaction(next);
        if (acknowledged.push(id) === 20) child.kill('SIGKILL');
      }
    };
    await Promise.allSettled(Array.from({ length: 8 }, sender));
    await exited;

    const { connection } = await startTestChain({ directory: chain.directory, now: () => 0 });
    const history = (await connection.getSignaturesForAddress(usdcAccount(seller))).map(
      (one) => one.signature,
    );
    expect(history).toEqual(expect.arrayContaining(acknowledged));
    expect(await usdcBalance(connection, seller)).toBe(BigInt(history.length));
  });
});

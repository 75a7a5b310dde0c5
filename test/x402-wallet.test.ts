import {
  AuthorityType,
  createApproveInstruction,
  createCloseAccountInstruction,
  createSetAuthorityInstruction,
  createTransferInstruction,
} from '@solana/spl-token';
import { Keypair } from '@solana/web3.js';
import { describe, expect, test } from 'vitest';
import { fromPayment } from '../src/main/payments/solana/payment.ts';
import { readBalances } from '../src/main/payments/solana/balances.ts';
import { nodeOver } from '../src/main/payments/solana/node.ts';
import { readEffect, readStatement } from '../src/main/payments/solana/outflows.ts';
import { broadcast, prepareTransfer } from '../src/main/payments/solana/transfer.ts';
import { memoIn } from '../src/main/payments/solana/wire-transaction.ts';
import { chainOn } from '../src/shared/networks.ts';
import { faults } from './support/faulty-rpc.ts';
import {
  fundedWallet,
  signedTransaction,
  SOL,
  STARTED_AT,
  USDC,
  usdcAccount,
} from './support/local-chain.ts';
import { BLOCKS_TO_FINALITY, BLOCKS_TO_PROVE_EXPIRY, startBuyer } from './support/x402-buyer.ts';

const newAddress = () => Keypair.generate().publicKey.toBase58();

async function startWallet(funds = { usdc: 1_000_000n, lamports: SOL }) {
  const buyer = await startBuyer(funds);
  const { rpc, key, chain, wallet, sign } = buyer;
  const prepare = (transfer) =>
    prepareTransfer(rpc, chainOn('local'), key.address, { id: crypto.randomUUID(), ...transfer });
  return {
    ...buyer,
    prepare,
    balances: (owner = key.address) => readBalances(rpc, chainOn('local'), owner),
    transfer: async (transfer) => {
      const payment = await prepare(transfer);
      return { payment, ...(await broadcast(rpc, payment, sign(payment))) };
    },
    /** A transaction that Governor knows nothing of. */
    run: async (instruction, signer = wallet) => {
      const { connection } = chain;
      return connection.sendTransaction(
        await signedTransaction(connection, signer.publicKey, [instruction], [signer]),
      );
    },
    /** The outflows that are final, after a slot. */
    scan: async (afterSlot: number | null, blocks = BLOCKS_TO_FINALITY + 1) => {
      chain.skipBlocks(blocks);
      const owner = { chain: chainOn('local'), wallet: key.address };
      const statement = await readStatement(rpc, owner, afterSlot, 'oldest');
      const effects = await Promise.all(
        statement.entries.map(({ signature }) => readEffect(rpc, owner, signature)),
      );
      return { ...statement, outflows: effects.flatMap(({ outflow }) => outflow ?? []) };
    },
  };
}

test('balances are true, or an error', async () => {
  const { balances, node, rpc, key } = await startWallet();
  expect(await balances()).toEqual({
    usdc: 1_000_000n,
    native: SOL,
    hasTokenAccount: true,
    frozen: false,
  });
  expect(await balances(newAddress())).toEqual({
    usdc: 0n,
    native: 0n,
    hasTokenAccount: false,
    frozen: false,
  });
  await expect(readBalances(rpc, chainOn('mainnet'), key.address)).rejects.toMatchObject({
    code: 'WRONG_CHAIN',
  });
  node.fault = faults.changing({ getMultipleAccounts: ({ context }) => ({ context }) });
  await expect(balances()).rejects.toMatchObject({ code: 'RPC_UNAVAILABLE' });
});

describe('a transfer', () => {
  test.for([
    ['usdc', 250_000n, { usdc: 250_000n, hasTokenAccount: true }],
    ['sol', SOL - 5_000n, { native: SOL - 5_000n }],
  ] as const)('of %s reaches a new wallet, and is found by the search', async ([kind, amount, received]) => {
    const { transfer, balances, resolve } = await startWallet();
    const to = newAddress();
    const { payment, id, problem } = await transfer({ kind, to, amount });
    expect(problem).toBeNull();
    expect(await resolve(payment)).toEqual({ state: 'settled', receipt: id });
    expect(await balances(to)).toMatchObject(received);
  });

  test.for(['usdc', 'sol'] as const)(
    'of %s with a reference is found from the key and its id alone',
    async (kind) => {
      const { transfer, key, rpc, clock } = await startWallet();
      const node = nodeOver(rpc, chainOn('local'), clock);
      const { reference, earlier } = await node.findTransfer(key, 'one');
      expect(earlier).toBeNull();

      const amount = kind === 'sol' ? SOL / 2n : 5n;
      const { payment, id } = await transfer({ id: 'one', kind, to: newAddress(), amount, reference });
      expect((await node.findTransfer(key, 'one')).earlier).toMatchObject({
        payment: { id: payment.id },
        receipt: id,
      });
      expect((await node.findTransfer(key, 'two')).earlier).toBeNull();
    },
  );

  test("creates the wallet's own token account, once", async () => {
    const { transfer, prepare, balances, wallet, run, resolve } = await startWallet({
      usdc: 0n,
      lamports: SOL,
    });
    await run(
      createCloseAccountInstruction(usdcAccount(wallet.publicKey), wallet.publicKey, wallet.publicKey),
    );
    expect((await balances()).hasTokenAccount).toBe(false);
    expect((await resolve((await transfer({ kind: 'token-account' })).payment))?.state).toBe('settled');
    await expect(prepare({ kind: 'token-account' })).rejects.toThrow('already has');
  });

  test('that cannot be broadcast is released after expiry', async () => {
    const { prepare, chain, rpc, sign, resolve } = await startWallet();
    const payment = await prepare({ kind: 'usdc', to: newAddress(), amount: 1n });
    chain.skipBlocks(BLOCKS_TO_PROVE_EXPIRY);
    expect((await broadcast(rpc, payment, sign(payment))).problem).toContain('refused sendTransaction');
    expect(await resolve(payment)).toMatchObject({ state: 'released', code: 'PAYMENT_EXPIRED' });
  });

  test('is refused when it would be lost or would fail', async () => {
    const { prepare, key, seller } = await startWallet({ usdc: 100n, lamports: SOL / 500n });
    for (const [changes, cause] of [
      [{ to: 'nowhere' }, 'not a Solana address'],
      [{ to: key.address }, 'own address'],
      [{ to: USDC.toBase58() }, 'the USDC mint'],
      [{ to: usdcAccount(seller.payTo).toBase58() }, 'is a token account'],
      [{ to: usdcAccount(newAddress()).toBase58() }, 'is a token account'],
      [{ amount: 0n }, 'more than zero'],
      [{ amount: 101n }, 'holds 0.0001 USDC'],
      [{}, 'Add SOL'],
      [{ kind: 'sol' }, 'is a new account'],
      [{ kind: 'sol', amount: SOL / 500n - 6_000n }, 'no SOL or at least'],
    ] as const) {
      await expect(prepare({ kind: 'usdc', to: newAddress(), amount: 1n, ...changes })).rejects.toThrow(
        cause,
      );
    }
  });
});

describe('the outflow scan', () => {
  test('reports each finalized loss once, whoever signed it, and no income', async () => {
    const { chain, wallet, seller, buy, run, scan } = await startWallet();
    const [owner, ours] = [wallet.publicKey, usdcAccount(wallet.publicKey)];
    const other = fundedWallet(chain, { usdc: 50n, lamports: SOL });
    await buy();
    const start = await scan(null);
    expect(start.outflows).toEqual([]);

    const { payment, answer } = await buy();
    await run(createTransferInstruction(usdcAccount(other.publicKey), ours, other.publicKey, 50n), other);
    await run(createApproveInstruction(ours, other.publicKey, owner, 70n));
    const taken = await run(
      createTransferInstruction(ours, usdcAccount(seller.payTo), other.publicKey, 70n),
      other,
    );
    const reassigned = await run(
      createSetAuthorityInstruction(ours, owner, AuthorityType.AccountOwner, other.publicKey),
    );
    expect((await scan(start.throughSlot, 0)).outflows).toEqual([]);

    const found = await scan(start.throughSlot);
    expect(found).toMatchObject({ isWhole: true, balance: null });
    const payTo = seller.payTo;
    const purchase = {
      paymentId: payment.id,
      memo: memoIn(fromPayment(payment).message),
      at: STARTED_AT,
    };
    expect(found.outflows).toMatchObject([
      { id: answer.claimedReceipt, amount: 2000n, payTo, isTransfer: false, ...purchase },
      { id: taken, amount: 70n, payTo, memo: null, isTransfer: false },
      { id: reassigned, amount: 995_980n, payTo: other.publicKey.toBase58(), isTransfer: true },
    ]);
    expect((await scan(found.throughSlot)).outflows).toEqual([]);
  });

  test('reports an empty account that was closed', async () => {
    const { wallet, run, scan } = await startWallet({ usdc: 0n, lamports: SOL });
    const { slot } = await scan(null);
    const id = await run(
      createCloseAccountInstruction(usdcAccount(wallet.publicKey), wallet.publicKey, wallet.publicKey),
    );
    expect((await scan(slot)).outflows).toMatchObject([{ id, amount: 0n }]);
  });

  test('never passes over what it could not see', async () => {
    const { node, buy, scan } = await startWallet();
    const { slot } = await scan(null);
    const { payment } = await buy();

    node.fault = faults.changing({ getTransaction: () => null });
    await expect(scan(slot)).rejects.toThrow('does not give it');
    node.fault = faults.changing({ getTransaction: (found) => ({ ...found, meta: { err: null } }) });
    await expect(scan(slot)).rejects.toThrow('does not record token balances');
    node.fault = faults.pruned(fromPayment(payment).earliestSlot + 1);
    expect(await scan(slot)).toMatchObject({
      outflows: [],
      firstKeptSlot: fromPayment(payment).earliestSlot + 1,
    });
  });
});

import { decodeTransferCheckedInstruction } from '@solana/spl-token';
import { ComputeBudgetInstruction, Keypair, TransactionMessage, VersionedMessage } from '@solana/web3.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_AMOUNT } from '../../../../shared/amount.ts';
import { chainOn } from '../../../../shared/networks.ts';
import { tokenAccountOf } from '../token-account.ts';
import { createMessageBuilder } from './message.ts';

const addressOf = (seed: number) => Keypair.fromSeed(Buffer.alloc(32, seed)).publicKey.toBase58();

test('a message says what was asked for, whatever was built before it', () => {
  const [mint, payer] = [chainOn('mainnet').usdc, addressOf(0)];
  const build = createMessageBuilder(mint, payer, () => 0.5);
  const address = fc.constantFrom(...[1, 2, 3].map(addressOf));
  const amount = fc.bigInt(1n, MAX_AMOUNT);
  const fields = fc.record({
    feePayer: address,
    payTo: address,
    blockhash: address,
    amount,
    memo: fc.string(),
    isMemoFixed: fc.boolean(),
  });

  fc.assert(
    fc.property(fields, (asked) => {
      const message = VersionedMessage.deserialize(Buffer.from(build(asked), 'base64'));
      const { payerKey, recentBlockhash, instructions } = TransactionMessage.decompile(message);
      const { keys, data } = decodeTransferCheckedInstruction(instructions[2]!);

      expect([payerKey.toBase58(), recentBlockhash, data.amount, instructions[3]?.data.toString()]).toEqual([
        asked.feePayer,
        asked.blockhash,
        asked.amount,
        asked.memo,
      ]);
      expect([keys.source, keys.destination, keys.owner].map(({ pubkey }) => pubkey.toBase58())).toEqual([
        tokenAccountOf(payer, mint),
        tokenAccountOf(asked.payTo, mint),
        payer,
      ]);
    }),
    { seed: 1 },
  );
});

test("the compute budget is the official client's, and varies within every ceiling for a fixed memo alone", () => {
  const build = createMessageBuilder(chainOn('mainnet').usdc, addressOf(0), () => 0.3);
  const fields = { feePayer: addressOf(1), payTo: addressOf(2), blockhash: addressOf(3), amount: 1n };
  const budgetsOf = (memo: string, isMemoFixed: boolean) =>
    Array.from({ length: 1000 }, () => {
      const message = VersionedMessage.deserialize(
        Buffer.from(build({ ...fields, memo, isMemoFixed }), 'base64'),
      );
      const [limit, price] = TransactionMessage.decompile(message).instructions;
      return {
        units: ComputeBudgetInstruction.decodeSetComputeUnitLimit(limit!).units,
        price: Number(ComputeBudgetInstruction.decodeSetComputeUnitPrice(price!).microLamports),
      };
    });
  const distinct = (budgets) => new Set(budgets.map(({ units, price }) => `${units} at ${price}`));

  expect([...distinct(budgetsOf('a'.repeat(32), false))]).toEqual(['20000 at 1']);
  const varied = budgetsOf('a'.repeat(256), true);
  expect(distinct(varied).size).toBe(1000);
  expect(varied.filter(({ units, price }) => units > 20_000 || units < 19_700 || price > 5)).toEqual([]);
});

import { createTransferInstruction } from '@solana/spl-token';
import {
  ComputeBudgetProgram,
  Keypair,
  PublicKey,
  SystemProgram,
  type TransactionInstruction,
} from '@solana/web3.js';
import { HTTPFacilitatorClient } from '@x402/core/server';
import { expect, test } from 'vitest';
import {
  fundedWallet,
  paymentInstructions,
  signedTransaction,
  SOL,
  startTestChain,
  usdcAccount,
  usdcBalance,
} from '../../../../test/support/local-chain.ts';
import {
  offerOf,
  payloadOf,
  startFaultyProxy,
  startTestFacilitator,
} from '../../../../test/support/local-seller.ts';

async function start() {
  const chain = await startTestChain();
  const toChain = await startFaultyProxy(chain.url);
  const facilitator = await startTestFacilitator(chain, { chainUrl: toChain.url });
  const buyer = fundedWallet(chain, { usdc: 10_000n });
  const seller = fundedWallet(chain, {}).publicKey;
  const feePayer = new PublicKey(facilitator.feePayer);
  const offer = offerOf(seller.toBase58(), facilitator.feePayer);
  const usual = paymentInstructions(buyer.publicKey, seller, 2000n);
  const pay = async (instructions = usual, signers = [buyer]) =>
    payloadOf(await signedTransaction(chain.connection, feePayer, instructions, signers), offer);
  const client = new HTTPFacilitatorClient({ url: facilitator.url });
  const earned = () => usdcBalance(chain.connection, seller);
  return { chain, toChain, facilitator, client, buyer, seller, feePayer, offer, usual, pay, earned };
}

type Scene = Awaited<ReturnType<typeof start>>;

test('the official client reads what it supports, and settles in v2 and v1', async () => {
  const { client, buyer, seller, offer, pay, earned } = await start();
  const payer = buyer.publicKey.toBase58();
  expect((await client.getSupported()).kinds).toEqual([
    { x402Version: 2, scheme: 'exact', network: offer.network, extra: offer.extra },
    { x402Version: 1, scheme: 'exact', network: 'solana-devnet', extra: offer.extra },
  ]);
  const payment = await pay();
  expect(await client.verify(payment, offer)).toMatchObject({ isValid: true, payer });
  expect(await client.settle(payment, offer)).toMatchObject({ success: true, payer, network: offer.network });

  const { payload } = await pay(paymentInstructions(buyer.publicKey, seller, 2000n));
  const { amount, ...terms } = offer;
  const paymentV1: any = { x402Version: 1, scheme: 'exact', network: 'solana-devnet', payload };
  const offerV1: any = { ...terms, network: 'solana-devnet', maxAmountRequired: amount };
  expect((await client.verify(paymentV1, offerV1)).isValid).toBe(true);
  expect((await client.settle(paymentV1, offerV1)).success).toBe(true);
  expect(await earned()).toBe(4000n);
});

const stranger = Keypair.generate();
const strangerAddress = stranger.publicKey.toBase58();
const price = (microLamports: number) => ComputeBudgetProgram.setComputeUnitPrice({ microLamports });
const naming = (memo: TransactionInstruction, pubkey: PublicKey) => ({
  programId: memo.programId,
  data: memo.data,
  keys: [{ pubkey, isSigner: true, isWritable: true }],
});

/** The end of the reason given, then a change to the offer or another payment. */
const REFUSALS: [string, string, (scene: Scene) => object | ReturnType<Scene['pay']>][] = [
  ['another scheme', 'unsupported_scheme', () => ({ scheme: 'upto' })],
  ['another network', 'network_mismatch', () => ({ network: 'solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp' })],
  ['another fee payer', 'not_managed_by_facilitator', () => ({ extra: { feePayer: strangerAddress } })],
  ['one unit too little', 'amount_mismatch', () => ({ amount: '2001' })],
  ['one unit too much', 'amount_mismatch', () => ({ amount: '1999' })],
  ['another token', 'mint_mismatch', () => ({ asset: strangerAddress })],
  ['another payee', 'recipient_mismatch', () => ({ payTo: strangerAddress })],
  ['a payee that is no address', 'recipient_mismatch', () => ({ payTo: 'nobody' })],
  [
    "another memo than the seller's",
    'memo_mismatch',
    ({ offer }) => ({ extra: { ...offer.extra, memo: 'A' } }),
  ],
  ['no signature', 'signature_invalid', ({ pay, usual }) => pay(usual, [])],
  ['no compute budget', 'instructions_length', ({ pay, usual }) => pay(usual.slice(2))],
  [
    'eight instructions',
    'instructions_length',
    ({ pay, usual }) => pay([...usual, ...Array(4).fill(usual[3])]),
  ],
  [
    'a price where the limit belongs',
    'compute_limit_instruction',
    ({ pay, usual }) => pay(usual.with(0, price(1))),
  ],
  ['too high a unit price', 'too_high', ({ pay, usual }) => pay(usual.with(1, price(5_000_001)))],
  [
    'too high a fee in all',
    'too_high',
    ({ pay, usual }) =>
      pay([
        ComputeBudgetProgram.setComputeUnitLimit({ units: 1_400_000 }),
        price(5_000_000),
        ...usual.slice(2),
      ]),
  ],
  [
    'a plain Transfer',
    'no_transfer_instruction',
    ({ pay, usual, buyer: { publicKey }, seller }) =>
      pay(
        usual.with(
          2,
          createTransferInstruction(usdcAccount(publicKey), usdcAccount(seller), publicKey, 2000),
        ),
      ),
  ],
  [
    "the fee payer's USDC",
    'fee_payer_transferring_funds',
    ({ pay, feePayer, seller }) => pay(paymentInstructions(feePayer, seller, 2000n), []),
  ],
  [
    "the fee payer's SOL",
    'unknown_optional_instruction',
    ({ pay, usual, feePayer, seller }) =>
      pay([...usual, SystemProgram.transfer({ fromPubkey: feePayer, toPubkey: seller, lamports: 10 ** 8 })]),
  ],
  [
    'a memo signed by the fee payer',
    'fee_payer_transferring_funds',
    ({ pay, usual, feePayer }) => pay(usual.with(3, naming(usual[3]!, feePayer))),
  ],
  [
    'a third signer',
    'excessive_signers',
    ({ pay, usual, buyer }) => pay(usual.with(3, naming(usual[3]!, stranger.publicKey)), [buyer, stranger]),
  ],
  [
    'an empty wallet',
    'simulation_failed',
    ({ pay, seller }) => pay(paymentInstructions(stranger.publicKey, seller, 2000n), [stranger]),
  ],
  [
    'an expired blockhash',
    'simulation_failed',
    ({ pay, chain }) => pay().finally(() => chain.skipBlocks(151)),
  ],
  [
    'bytes after the message',
    'could_not_be_decoded',
    async ({ pay }) => {
      const payment = await pay();
      return { ...payment, payload: { transaction: btoa(`${atob(payment.payload.transaction)}x`) } };
    },
  ],
];

test.for(REFUSALS)('refuses %s, at no cost to its fee payer', async ([, reason, change]) => {
  const scene = await start();
  const changed: any = await change(scene);
  const [payment, offer] = changed.payload
    ? [changed, scene.offer]
    : [await scene.pay(), { ...scene.offer, ...changed }];

  const named = expect.stringMatching(
    reason.match(/scheme|network/) ? `^${reason}$` : `^invalid_exact_svm_.*${reason}$`,
  );
  expect(await scene.client.verify(payment, offer)).toMatchObject({ isValid: false, invalidReason: named });
  expect(await scene.client.settle(payment, offer)).toMatchObject({ success: false, errorReason: named });
  expect(await scene.chain.connection.getBalance(scene.feePayer)).toBe(Number(SOL));
});

test('one payment succeeds once: at the same time, later, and after a restart', async () => {
  const { chain, facilitator, client, offer, pay, earned } = await start();
  const payment = await pay();
  const receipts = await Promise.all(Array.from({ length: 5 }, () => client.settle(payment, offer)));
  receipts.push(await client.settle(payment, offer));
  await facilitator.close();
  const restarted = await startTestFacilitator(chain, { directory: facilitator.directory });
  receipts.push(await new HTTPFacilitatorClient({ url: restarted.url }).settle(payment, offer));

  expect(receipts.filter(({ success }) => success)).toHaveLength(1);
  expect(receipts.filter(({ errorReason }) => errorReason === 'duplicate_settlement')).toHaveLength(6);
  expect(await earned()).toBe(2000n);
});

test('a send whose fate is unknown is pending, not failed, and a later call learns it', async () => {
  const { toChain, client, offer, pay, earned } = await start();
  const payment = await pay();
  toChain.fault = (_request, forward) => forward().then(() => new Response('lost', { status: 502 }));
  const pending = await client.settle(payment, offer);
  expect(pending).toMatchObject({ success: false, errorReason: 'settlement_pending' });

  toChain.fault = null;
  expect(await client.settle(payment, offer)).toMatchObject({
    success: true,
    transaction: pending.transaction,
  });
  expect(await earned()).toBe(2000n);
});

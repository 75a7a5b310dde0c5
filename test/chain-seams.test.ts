// A chain family and a scheme that the product has never heard of, added as one row and one list entry.
import { hash } from 'node:crypto';
import { Hono } from 'hono';
import { expect, onTestFinished, test } from 'vitest';
import { FAMILIES } from '../src/main/payments/families.ts';
import { listenOnLoopback } from '../src/main/platform/http/listen.ts';
import { CHAINS, chainOn, isPublic, isRealMoney, NETWORKS, PLAY_NETWORKS } from '../src/shared/networks.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';

const sha = (...parts) => hash('sha256', Buffer.concat(parts.map((part) => Buffer.from(part))), 'buffer');
const inHeader = (value) => btoa(JSON.stringify(value));
const PAYEE = 'toy-5e11e5';

/** Its addresses are the same in any letter case, and its payments are cheques with no message and no blockhash. */
function addToyChain() {
  const seeds = new Map();
  const cashed = new Map();
  const state = { cashed, isPastExpiry: false };

  const verdictOn = ({ id }) => {
    if (cashed.has(id)) return { state: 'settled', receipt: `cashed-${id}` };
    if (state.isPastExpiry) return { state: 'released', code: 'PAYMENT_EXPIRED', reason: 'It is stale.' };
    return { state: 'open', code: 'PAYMENT_UNCERTAIN', reason: 'It may be cashed yet.', msLeft: 60_000 };
  };
  const cheque = {
    name: 'cheque',
    readExtra: ({ branch }) => (typeof branch === 'string' ? { branch } : 'it names no branch'),
    buyer: async (_node, payer) => ({
      prepare: async ({ attemptId, quote }, { branch }) => {
        const words = `${quote.amount} to ${quote.payTo} at ${branch}`;
        return { id: attemptId, payer, words };
      },
      sign: ({ id, words }, key) => key.sign(Buffer.from(id + words)),
      payload: ({ id, payer, words }, signature) => ({ id, payer, words, seal: [...signature] }),
      confirm: async (payment) => verdictOn(payment),
      resolve: async (payments) => payments.map(verdictOn),
    }),
  };
  const family = {
    name: 'toy',
    title: 'toy',
    schemes: [cheque],
    canonicalAddress: (text) => (/^toy-[\da-f]+$/i.test(text) ? text.toLowerCase() : null),
    keyFromSeed(seed) {
      const address = `toy-${sha(seed).toString('hex', 0, 8)}`;
      seeds.set(address, Buffer.from(seed));
      return { address, sign: (message) => sha(seeds.get(address), message) };
    },
    connect: async (chain) => ({
      chain,
      check: async () => chain.nodeId,
      isLimited: () => false,
      checkWallet: () => ({ reconcile: async () => true, isBehind: () => false }),
    }),
  };

  const solanas = chainOn('devnet');
  const row = { ...solanas, family: 'toy', caip2: 'toy:1', shortName: null, nodeId: '1', usdc: 'toy-c01' };
  const [rows, families] = [CHAINS as any[], FAMILIES as any[]];
  rows[rows.indexOf(solanas)] = row;
  families.push(family);
  onTestFinished(() => {
    rows[rows.indexOf(row)] = solanas;
    families.pop();
  });

  function cash({ id, payer, words, seal }) {
    if (sha(seeds.get(payer), id + words).equals(Buffer.from(seal))) cashed.set(id, words);
    return cashed.has(id);
  }
  return Object.assign(state, { cash });
}

async function startToyShop() {
  const toy = addToyChain();
  const offer = { network: 'toy:1', asset: 'TOY-C01', payTo: PAYEE.toUpperCase(), maxTimeoutSeconds: 60 };
  const accepts = [
    { ...offer, scheme: 'exact', amount: '1', extra: { branch: 'North' } },
    { ...offer, scheme: 'cheque', amount: '2' },
    { ...offer, scheme: 'cheque', amount: '2000', extra: { branch: 'North' } },
  ];
  const app = new Hono().post('/', async (context) => {
    const header = context.req.header('payment-signature');
    if (!header) return context.json({}, 402, { 'payment-required': inHeader({ x402Version: 2, accepts }) });
    const { text } = await context.req.json();
    const isPaid = text !== 'Lose it.' && toy.cash(JSON.parse(atob(header)).payload);
    return isPaid ? context.text('The goods.') : context.text('No.', 500);
  });
  const seller = await listenOnLoopback(app, { port: 0 });
  onTestFinished(() => seller.close());

  const governor = await openTestGovernor();
  const sealed = { passphrase: PASSPHRASE };
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  await governor.must('enable_network', { network: 'devnet', rpc_url: seller.url }, sealed);
  const { address } = await governor.must('create_wallet', { network: 'devnet', ...sealed });
  const service = { service_id: 'toys', url: seller.url, method: 'POST', max_amount: '3000' };
  await governor.must('approve_service', { network: 'devnet', ...service, pay_to: 'Toy-5E11e5' }, sealed);
  const agent = await governor.addAgent('buyer', { networks: ['devnet'] }, sealed);
  return { toy, governor, address, session: await agent.session({ network: 'devnet' }) };
}

test('a new family and scheme are bought from through the real gate and wire', async () => {
  const { toy, address, session } = await startToyShop();
  expect(address).toMatch(/^toy-/);

  const reply = await session.buy('toys');
  expect(reply, reply.message).toMatchObject({ ok: true, budget: { settled: '2000', held: '0' } });
  expect(JSON.stringify(reply.data)).toContain('The goods.');
  expect([...toy.cashed.values()]).toEqual([`2000 to ${PAYEE} at North`]);
});

test("a new scheme's stored payment stays held until that scheme says that it has expired", async () => {
  const { toy, governor, session } = await startToyShop();
  expect(await session.buy('toys', 'Lose it.')).toMatchObject({ code: 'PAYMENT_UNCERTAIN' });
  await governor.must('reconcile');
  expect(await session.budget()).toMatchObject({ settled: '0', held: '2000' });

  toy.isPastExpiry = true;
  await governor.must('reconcile');
  expect(await session.budget()).toMatchObject({ settled: '0', held: '0' });
});

test('only the sandbox and the local chains are play money, and only mainnet is real', () => {
  expect(NETWORKS.filter((network) => !isPublic(network))).toEqual(PLAY_NETWORKS);
  expect(PLAY_NETWORKS).toEqual(['sandbox', 'local']);
  expect(NETWORKS.filter(isRealMoney)).toEqual(['mainnet']);
});

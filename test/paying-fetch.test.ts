import { createKeyPairSignerFromBytes } from '@solana/kit';
import * as official from '@x402/fetch';
import { ExactSvmScheme } from '@x402/svm/exact/client';
import { expect, onTestFinished, test } from 'vitest';
import { createClient, wrapFetchWithPayment } from '../src/client/index.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { startDevnet } from './support/devnet.ts';
import { startFront } from './support/front.ts';
import { fundedWallet, SOL } from './support/local-chain.ts';
import { DEVNET, startOfficialFacilitator } from './support/official-facilitator.ts';
import { startOfficialSeller } from './support/official-seller.ts';
import { conduct } from './support/scripted-seller.ts';

async function start(options = {}) {
  const devnet = await startDevnet();
  const { governor, seller, asOperator, agent, service, balanceOf } = devnet;
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const front = await startFront(server.url);
  const client = createClient({ url: front.url, token: agent.token, retries: 0 });
  const open = () => client.startSession({ task: 'Fetch', network: 'devnet', session_id: 'fetching' });
  const paying = wrapFetchWithPayment(fetch, await open(), { waitMs: 0, ...options });
  return {
    ...devnet,
    front,
    open,
    paying,
    post: (init = {}) => paying(seller.url, { method: 'POST', body: '{"a":1,"b":2}', ...init }),
    approve: (changes) =>
      governor.must('approve_service', { network: 'devnet', ...service, ...changes }, asOperator),
    earned: () => balanceOf(seller.payTo),
  };
}

test('the same calling code gives the same results under @x402/fetch and under Governor', async () => {
  const { chain, seller, approve, paying, earned } = await start();
  const facilitator = await startOfficialFacilitator(chain.url);
  chain.fund(facilitator.feePayer, { lamports: SOL });
  const shop = await startOfficialSeller({ facilitatorUrl: facilitator.url, payTo: seller.payTo });
  for (const server of [facilitator, shop]) onTestFinished(() => server.close());
  const input_schema = { type: 'object', properties: { days: { type: 'integer' } } };
  await approve({ service_id: 'weather', url: `${shop.url}/weather?key=k`, method: 'GET', input_schema });
  await approve({ service_id: 'summary', url: `${shop.url}/summary` });

  async function program(fetchWithPayment: typeof fetch) {
    const weather = `${shop.url}/weather?city=S%C3%A3o+Paulo&key=k&days=3&tag=a&tag=b`;
    const post = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: '{"text":"Hi."}' };
    const seen = [];
    for (const request of [weather, new URL(weather), new Request(`${shop.url}/summary`, post)]) {
      const response = await fetchWithPayment(request);
      const { success, network, transaction } = official.decodePaymentResponseHeader(
        response.headers.get('payment-response')!,
      );
      const { value } = await chain.connection.getSignatureStatus(transaction, {
        searchTransactionHistory: true,
      });
      seen.push([response.status, response.url, await response.json(), success, network, value?.err]);
    }
    return [...seen, (await fetchWithPayment(`${shop.url}/free`)).status];
  }

  const signer = await createKeyPairSignerFromBytes(fundedWallet(chain, { usdc: 100_000n }).secretKey);
  const wallet = new official.x402Client().register(
    DEVNET,
    new ExactSvmScheme(signer, { rpcUrl: chain.url }),
  );
  const expected = await program(official.wrapFetchWithPayment(fetch, wallet));
  expect(await earned()).toBe(6000n);
  expect(await program(paying)).toEqual(expected);
  expect(await earned()).toBe(12_000n);
});

test('binary goods come byte for byte', async () => {
  const { seller, post } = await start();
  const body = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  seller.onPayment = async (sale) => sale.deliver(await sale.settle(), { type: 'image/png', body });
  const response = await post();
  expect(response.headers.get('content-type')).toBe('image/png');
  expect(Buffer.from(await response.arrayBuffer())).toEqual(body);
});

test('a request is a retry until its goods are handed over: after a lost reply, at once, or after a restart', async () => {
  const { post, front, open, seller, earned } = await start();
  front.losing = ['purchase_service'];
  await expect(post()).rejects.toMatchObject({ code: 'APP_UNREACHABLE' });
  expect(await (await post({ body: '{"b":2, "a":1}' })).json()).toEqual({ sold: true });
  expect(await earned()).toBe(2000n);

  const restarted = wrapFetchWithPayment(fetch, await open());
  await restarted(seller.url, { method: 'POST', body: '{"a":1,"b":2}' });
  expect(await earned()).toBe(2000n);

  const named = { headers: { 'Idempotency-Key': 'order-7' } };
  await Promise.all([post(named), post(named)]);
  await post(named);
  expect(await earned()).toBe(4000n);
});

test.for([
  ['neverBroadcasts500', 'AUTHORIZING'],
  ['settlesThen500', 'SETTLED'],
] as const)('a seller that %s is signed for once, however often the program asks', async ([how, status]) => {
  const { post, seller } = await start();
  seller.onPayment = conduct[how];
  for (let tries = 0; tries < 3; tries++)
    await expect(post()).rejects.toMatchObject({ reply: { data: { status, delivered: false } } });
  expect(new Set(seller.sales.map(({ payment }) => payment.payload.transaction)).size).toBe(1);
});

test('it waits for approval, stops waiting on a signal, and takes a denial as final', async () => {
  const { governor, asOperator, post, earned } = await start({ waitMs: 30_000 });
  await governor.must('set_policy', { network: 'devnet', approval_above: '1' }, asOperator);
  async function waiting() {
    const newest = async () => (await governor.must('list_purchases')).attempts[0];
    await expect.poll(newest, { timeout: 30_000 }).toMatchObject({ status: 'RESERVED' });
    return (await newest()).attempt_id;
  }

  const leaving = new AbortController();
  const abandoned = post({ signal: leaving.signal });
  const attempt_id = await waiting();
  leaving.abort(new Error('Too slow'));
  await expect(abandoned).rejects.toThrow('Too slow');
  const retried = post();
  await governor.must('decide_approval', { attempt_id, decision: 'approve' }, asOperator);
  expect((await retried).ok).toBe(true);

  const denied = post().catch((error) => error);
  await governor.must('decide_approval', { attempt_id: await waiting(), decision: 'deny' });
  expect((await denied).code).toBe('APPROVAL_DENIED');
  await expect(post()).rejects.toMatchObject({ code: 'APPROVAL_DENIED' });
  expect(await earned()).toBe(2000n);
});

test('what Governor may not or cannot pay throws with the cause, and nothing is signed', async () => {
  const { paying, post, seller, approve } = await start({ dropHeaders: ['Traceparent'] });
  await approve({ service_id: 'paris', url: `${seller.url}?city=Paris`, method: 'GET' });
  const refusals = [
    [() => paying(`${seller.url}/other`, { method: 'POST' }), 'UNKNOWN_SERVICE'],
    [() => paying(`${seller.url}?plan=gold`, { method: 'POST' }), 'UNKNOWN_SERVICE'],
    [() => paying(`${seller.url}?city=Rome`), 'UNKNOWN_SERVICE'],
    [() => paying(seller.url), 'UNKNOWN_SERVICE'],
    [() => post({ method: 'PUT' }), 'not PUT'],
    [() => post({ body: 'a=1' }), 'JSON object'],
    [() => post({ headers: { authorization: 'Bearer x', traceparent: '1' } }), 'header authorization.'],
  ] as const;
  for (const [request, cause] of refusals) await expect(request()).rejects.toThrow(cause);

  seller.offers = [seller.offer({ amount: '3001' })];
  await expect(post()).rejects.toMatchObject({ name: 'Refusal', code: 'PER_CALL_CAP_EXCEEDED' });
  expect(seller.sales).toEqual([]);
});

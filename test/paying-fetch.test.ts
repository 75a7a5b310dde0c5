import { gzipSync } from 'node:zlib';
import { createKeyPairSignerFromBytes } from '@solana/kit';
import * as official from '@x402/fetch';
import { ExactSvmScheme } from '@x402/svm/exact/client';
import { expect, onTestFinished, test } from 'vitest';
import { createClient, wrapFetchWithPayment } from '../src/client/index.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { startDevnet } from './support/devnet.ts';
import { fundedWallet, SOL } from './support/local-chain.ts';
import { DEVNET, serveOnLoopback, startOfficialFacilitator } from './support/official-facilitator.ts';
import { startOfficialSeller } from './support/official-seller.ts';
import { conduct } from './support/scripted-seller.ts';

async function start(options = {}) {
  const devnet = await startDevnet();
  const { governor, seller, asOperator, agent, service, balanceOf } = devnet;
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const client = createClient({ url: server.url, token: agent.token, retries: 0 });
  const open = () => client.startSession({ task: 'Fetch', network: 'devnet', session_id: 'fetching' });
  const paying = wrapFetchWithPayment(fetch, await open(), { waitMs: 0, ...options });
  return {
    ...devnet,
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

test("the seller's own status, headers and bytes come back, and its redirects are followed without credentials", async () => {
  const { seller, post } = await start();
  const body = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const answering = (status: number, headers: object, bytes?: Buffer) => {
    seller.onPayment = (sale) =>
      sale.settle().then(() => sale.response.writeHead(status, { ...headers }).end(bytes));
    return post({ headers: { 'x-api-key': 'secret' } });
  };
  const created = await answering(201, { 'content-encoding': 'gzip', 'x-left': '9' }, gzipSync(body));
  expect([created.status, created.headers.get('x-left')]).toEqual([201, '9']);
  expect(Buffer.from(await created.arrayBuffer())).toEqual(body);
  expect(seller.sales[0]!.request.headers).toMatchObject({ 'x-api-key': 'secret' });
  expect((await answering(204, {})).status).toBe(204);

  const files = await serveOnLoopback(({ method, headers }, response) =>
    response.end(`${method} ${Object.keys(headers).join()}`),
  );
  onTestFinished(files.close);
  const file = await (await answering(303, { location: files.url })).text();
  expect(file).toMatch(/^GET /);
  expect(file).not.toMatch(/x-api-key|governor/);
});

test('each request is a new purchase, from any worker of a session, unless a key names it', async () => {
  const { post, open, seller, earned } = await start();
  const worker = wrapFetchWithPayment(fetch, await open());
  const responses = await Promise.all([
    post(),
    post(),
    worker(seller.url, { method: 'POST', body: '{"a":1,"b":2}' }),
  ]);
  expect(responses.map(({ headers }) => headers.get('governor-replayed'))).toEqual([null, null, null]);
  expect(await earned()).toBe(6000n);

  const named = { headers: { 'Idempotency-Key': 'order-7' } };
  await Promise.all([post(named), post(named)]);
  expect((await post(named)).headers.get('governor-replayed')).toBe('true');
  expect(await earned()).toBe(8000n);
});

test.for(['neverBroadcasts500', 'settlesThen500'] as const)(
  'a seller that %s is signed for once, however often the program asks',
  async (how) => {
    const { post, seller } = await start({ waitMs: 60_000 });
    seller.onPayment = conduct[how];
    for (let tries = 0; tries < 3; tries++) expect((await post()).status).toBe(500);
    expect(new Set(seller.sales.map(({ payment }) => payment.payload.transaction)).size).toBe(1);
  },
);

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
  const { paying, post, seller, approve } = await start();
  await approve({ service_id: 'paris', url: `${seller.url}?city=Paris`, method: 'GET' });
  const input_schema = { properties: { a: { type: 'string' } } };
  await approve({ service_id: 'typed', url: `${seller.url}/typed`, input_schema });
  const refusals = [
    [() => paying(`${seller.url}/other`, { method: 'POST' }), 'UNKNOWN_SERVICE'],
    [() => paying(`${seller.url}?plan=gold`, { method: 'POST' }), 'UNKNOWN_SERVICE'],
    [() => paying(`${seller.url}?city=Rome`), 'UNKNOWN_SERVICE'],
    [() => paying(seller.url), 'UNKNOWN_SERVICE'],
    [() => post({ method: 'PUT' }), 'UNKNOWN_SERVICE'],
    [() => paying(`${seller.url}/typed`, { method: 'POST', body: 'a=1' }), 'JSON object'],
    [() => paying(`${seller.url}/typed`, { method: 'POST', body: '{"a":1}' }), 'INVALID_ARGUMENTS'],
  ] as const;
  for (const [request, cause] of refusals) await expect(request()).rejects.toThrow(cause);

  seller.offers = [seller.offer({ amount: '3001' })];
  await expect(post()).rejects.toMatchObject({ name: 'Refusal', code: 'PER_CALL_CAP_EXCEEDED' });
  expect(seller.sales).toEqual([]);
});

// /pay and paid_fetch, against a seller that misbehaves. test/seller-shapes.test.ts has the sellers that behave.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { createConnections, exchange } from '../src/main/platform/http/client.ts';
import { eventually, openAfterPowerCut } from './support/faults.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { serveOnLoopback } from './support/official-facilitator.ts';
import { startPayScene } from './support/pay.ts';
import { CHAIN_NAMES } from './support/public-chain.ts';
import { scratchDirectory } from './support/scratch.ts';
import { conduct } from './support/scripted-seller.ts';
import { fileOf, watching } from './support/workflows.ts';

const marksOf = ({ status, headers }: Response) => [
  status,
  headers.get('governor-code') ?? headers.get('governor-replayed'),
];
const byText = (one, other) => String(one).localeCompare(String(other));
const text = (body: string) => ({ type: 'text/plain', body });

/** Numbers its answers, each of which waits for `gate`. */
function counting(seller, gate: () => unknown = () => {}) {
  let sold = 0;
  seller.onPayment = async (sale) => {
    const id = await sale.settle();
    await gate();
    sale.deliver(id, text(`answer ${++sold}`));
  };
}

test('identical requests are new purchases, one after another and together, unless a key names them', async () => {
  const { pay, seller, session, expectPaid } = await startPayScene();
  const read = async (init?) => {
    const response = await pay(undefined, init);
    return [await response.text(), ...marksOf(response)];
  };
  counting(seller);
  expect([await read(), await read()]).toEqual([1, 2].map((n) => [`answer ${n}`, 200, null]));
  expect((await session.ask('paid_fetch', { url: seller.url })).data.output).toBe('answer 3');

  // No answer comes until all three are paid for.
  counting(seller, () => eventually(async () => expect(seller.sales).toHaveLength(6)));
  expect((await Promise.all([read(), read(), read()])).sort(byText)).toEqual(
    [1, 2, 3].map((n) => [`answer ${n}`, 200, null]),
  );

  counting(seller);
  const keyed = { headers: { 'idempotency-key': 'order-7' } };
  expect((await Promise.all([read(keyed), read(keyed)])).sort(byText)).toEqual([
    ['answer 1', 200, null],
    ['answer 1', 200, 'true'],
  ]);
  expect(marksOf(await pay(`${seller.url}?other`, keyed))).toEqual([402, 'IDEMPOTENCY_KEY_REUSED']);
  await expectPaid(14_000);
});

test('goods whose caller has gone go to the next identical request, once, and are marked', async () => {
  const { pay, seller, purchases, expectPaid } = await startPayScene();
  const answer = Promise.withResolvers();
  counting(seller, () => answer.promise);
  const upload = (attempt: number, more = {}) => {
    const body = new FormData();
    body.set('file', new Blob(['sound']), 'a.wav');
    return pay(undefined, { method: 'POST', body, headers: { 'x-stainless-retry-count': attempt }, ...more });
  };

  const leaving = new AbortController();
  const lost = upload(0, { signal: leaving.signal }).catch(() => {});
  await eventually(async () => expect(seller.sales).toHaveLength(1));
  leaving.abort();
  await lost;
  await eventually(async () => expect(await purchases()).toMatchObject([{ code: 'PAYMENT_UNCERTAIN' }]));
  const retried = upload(1);
  answer.resolve(null);
  expect([await (await retried).text(), ...marksOf(await retried)]).toEqual(['answer 1', 200, 'true']);
  expect(await (await upload(0)).text()).toBe('answer 2');
  await eventually(() => expectPaid(4000));
});

test('a paid_fetch whose caller leaves before its reply is not paid for again', async () => {
  const { url, agent, seller, node, session, expectPaid } = await startPayScene();
  const leaving = new AbortController();
  const input = { session_id: session.id, url: seller.url };
  const init = {
    method: 'POST',
    headers: { authorization: `Bearer ${agent.token}` },
    signal: leaving.signal,
  };
  const lost = fetch(`${url}/v1/paid_fetch`, { ...init, body: JSON.stringify(input) }).catch(() => {});
  // It leaves after the seller has delivered, while the payment is being looked for.
  node.fault = async ({ method }, forward) => {
    if (method === 'getSignatureStatuses' && !leaving.signal.aborted) {
      leaving.abort();
      await eventually(async () =>
        expect((await session.ask('get_session')).data.attempts).toMatchObject([
          { code: 'PAYMENT_UNCERTAIN' },
        ]),
      );
    }
    return forward();
  };
  await lost;
  await eventually(() => expectPaid(2000));
  expect(await session.ask('paid_fetch', input)).toMatchObject({ ok: true, code: 'ALREADY_SETTLED' });
  expect(await session.ask('paid_fetch', input)).toMatchObject({ ok: true, code: 'SETTLED' });
});

test("a seller's error comes at once with its reason, and a retry sends the same payment", async () => {
  const { pay, seller, session, signatures, governor, payThrough, expectPaid } = await startPayScene();
  seller.onPayment = ({ response }) => response.writeHead(502).end('{"error":"The source is down."}');
  const failed = await pay();
  expect([failed.status, await failed.json()]).toEqual([502, { error: 'The source is down.' }]);
  expect(
    await session.ask('paid_fetch', {
      url: seller.url,
      headers: { 'accept-language': '*', 'user-agent': 'node' },
    }),
  ).toMatchObject({
    ok: false,
    message: expect.stringContaining('"The source is down."'),
    data: { attempt_id: failed.headers.get('governor-attempt'), http_status: 502, delivered: false },
    budget: { held: '2000' },
  });

  // Another process does not have the payment, and signs no other.
  if (governor.database === null) {
    const restarted = await payThrough(await openAfterPowerCut(governor));
    expect(marksOf(await restarted.pay())).toEqual([402, 'PAYMENT_PENDING']);
  }

  seller.onPayment = conduct.neverBroadcasts402;
  expect(marksOf(await pay())).toEqual([402, 'PAYMENT_PENDING']);
  seller.onPayment = conduct.honest;
  expect(await (await pay()).json()).toEqual({ sold: true });
  expect([seller.sales.length, signatures()]).toEqual([4, 1]);
  await eventually(() => expectPaid(2000));
});

test('a reply that breaks off is cut off, and a retry asks for the goods that were paid for', async () => {
  const { pay, seller, signatures, expectPaid } = await startPayScene();
  seller.onPayment = async (sale) => {
    await sale.settle();
    sale.response.writeHead(200).write('The begi', () => sale.response.destroy());
  };
  await expect(pay().then((response) => response.text())).rejects.toThrow();

  seller.onPayment = conduct.neverBroadcasts402;
  const refused = await pay();
  expect(marksOf(refused)).toEqual([402, 'ALREADY_SETTLED']);
  expect(await refused.json()).toMatchObject({ error: { message: expect.stringMatching(/^Paid, but not/) } });
  seller.onPayment = (sale) => sale.deliver(undefined, text('The whole'));
  expect([await (await pay()).text(), signatures()]).toEqual(['The whole', 1]);

  seller.onPayment = conduct.honest;
  expect(marksOf(await pay())).toEqual([200, null]);
  await eventually(() => expectPaid(4000));
});

test('a job with no receipt, and a free answer, reach the agent once by every route', async () => {
  const { pay, seller, session, approve, expectPaid } = await startPayScene();
  await approve({});
  const json = { 'content-type': 'application/json', location: '/jobs/7' };
  const byOperation = (said: string) => [
    () => session.ask('paid_fetch', { url: seller.url, body: { said } }),
    () => session.buy('seller', said),
  ];

  seller.onPayment = (sale) => sale.settle().then(() => sale.response.writeHead(202, json).end('{"job":7}'));
  const job = await pay();
  expect([job.status, job.headers.get('location'), await job.json()]).toEqual([202, '/jobs/7', { job: 7 }]);
  for (const ask of byOperation('job')) {
    const data = { output: { job: 7 }, http_status: 202, http_headers: json };
    expect(await ask()).toMatchObject({ ok: true, code: 'SETTLED', data });
  }
  expect(seller.sales).toHaveLength(3);

  let mails = 0;
  seller.onUnpaid = (response) => response.writeHead(200, json).end(`{"mail":${++mails}}`);
  expect(await (await pay()).json()).toEqual({ mail: 1 });
  const [fetching, buying] = byOperation('mail');
  expect(await fetching!()).toMatchObject({
    ok: true,
    code: 'FREE',
    data: { output: { mail: 2 }, amount: '0' },
  });
  for (const code of ['FREE', 'ALREADY_ANSWERED'])
    expect(await buying!()).toMatchObject({ ok: true, code, data: { output: { mail: 3 } } });
  for (const replayed of [null, 'true']) {
    const keyed = await pay(undefined, { headers: { 'idempotency-key': 'mail' } });
    expect([await keyed.json(), ...marksOf(keyed)]).toEqual([{ mail: 4 }, 200, replayed]);
  }
  const head = await pay(encodeURIComponent(`${seller.url}?q=a%20b`), { method: 'HEAD' });
  expect([head.status, seller.requests.at(-1)]).toMatchObject([
    200,
    { method: 'HEAD', url: '/goods?q=a%20b' },
  ]);
  await expectPaid(6000);
});

test('Governor refuses with 402 and a code, and contacts nothing that is not permitted', async () => {
  const { pay, url, seller, governor, asOperator, agent, expectPaid } = await startPayScene();
  let contacts = 0;
  const stranger = await serveOnLoopback((_request, response) => response.end(`${++contacts}`));
  onTestFinished(stranger.close);

  const refusals = [
    [pay(stranger.url, { method: 'POST', body: 'x' }), 402, 'UNKNOWN_SERVICE'],
    [pay(undefined, { headers: { 'governor-max-amount': '1999' } }), 402, 'MAX_AMOUNT_EXCEEDED'],
    [pay(undefined, { headers: { 'governor-max-amount': 'lots' } }), 402, 'INVALID_ARGUMENTS'],
    [pay(undefined, { headers: { 'governor-session': 'nobodys' } }), 402, 'UNKNOWN_SESSION'],
    [pay('example.com/no-scheme'), 402, 'INVALID_ARGUMENTS'],
    [pay(`${seller.url}?key=${agent.token}`), 402, 'INVALID_ARGUMENTS'],
    [fetch(`${url}/pay/${seller.url}`), 401, 'UNAUTHENTICATED'],
  ] as const;
  for (const [response, status, code] of refusals) {
    expect(marksOf(await response)).toEqual([status, code]);
    expect(await (await response).json()).toMatchObject({ error: { message: expect.any(String) }, code });
  }
  const headers = { 'governor-token': agent.token, 'content-length': 512 * 1024 * 1024 + 1 };
  const huge = httpRequest(`${url}/pay/${seller.url}`, { method: 'POST', headers });
  huge.flushHeaders();
  expect((await once(huge, 'response'))[0].headers['governor-code']).toBe('BODY_TOO_LARGE');
  huge.destroy();
  for (const foreign of [{ origin: 'https://page.example' }, { host: 'rebound.example' }]) {
    const asked = httpRequest(`${url}/pay/${seller.url}`, {
      headers: { 'governor-token': agent.token, ...foreign },
    });
    expect((await once(asked.end(), 'response'))[0].resume().statusCode).toBe(403);
  }
  expect([contacts, seller.sales]).toEqual([0, []]);

  await governor.must('set_policy', { network: 'devnet', approval_above: '1' }, asOperator);
  async function decide(decision: string) {
    const waiting = await pay();
    expect([marksOf(waiting), marksOf(await pay())]).toEqual(Array(2).fill([402, 'APPROVAL_PENDING']));
    const attempt_id = waiting.headers.get('governor-attempt');
    await governor.must('decide_approval', { attempt_id, decision }, asOperator);
    return marksOf(await pay());
  }
  expect(await decide('approve')).toEqual([200, null]);
  expect(await decide('deny')).toEqual([402, 'APPROVAL_DENIED']);
  await expectPaid(2000);
});

test('a workflow makes its request again once the operator has approved it', async () => {
  const { governor, asOperator, agent, seller, purchases } = await startPayScene({ isDaemon: true });
  await governor.must('set_policy', { network: 'devnet', approval_above: '1' }, asOperator);
  const content = fileOf([{ id: 'fetch', tool: 'paid_fetch', args: { url: seller.url } }]);
  const started = await agent.ask('workflow_run', { content, network: 'devnet', wait_seconds: 0 });
  const { reaches } = watching(governor);
  await reaches(started.data.run_id, { status: 'waiting', code: 'APPROVAL_PENDING' });
  const [{ attempt_id }] = await purchases();
  await governor.must('decide_approval', { attempt_id, decision: 'approve' }, asOperator);
  await reaches(started.data.run_id, { status: 'completed', budget: { settled: '2000' } });
});

test("no token reaches a seller, no credential is stored or redirected, and a seller's page is inert", async () => {
  const { pay, url, seller, governor, agent, permit } = await startPayScene();
  const heard: object[] = [];
  const other = await serveOnLoopback(
    ({ headers }, response) => (heard.push(headers), response.end('moved')),
  );
  onTestFinished(other.close);
  await permit(other.url);
  const credentials = { authorization: 'Bearer seller-secret-1', 'x-api-key': 'seller-secret-2' };
  const send = (path: string) =>
    pay(`${seller.url}/${path}?api_key=seller-secret-3`, {
      method: 'PUT',
      headers: { ...credentials, 'x-copy': agent.token },
      body: '{"password":"seller-secret-4"}',
    });

  seller.onPayment = ({ request, response }) =>
    response.writeHead(403).end(
      `Bad: ${Object.keys(credentials)
        .map((name) => request.headers[name])
        .join()} seller-secret-3 seller-secret-4`,
    );
  expect(await (await send('refused')).text()).toContain('seller-secret-1');
  expect(seller.sales[0]!.request.headers).toMatchObject(credentials);

  seller.onPayment = async (sale) =>
    sale.settle().then(() => sale.response.writeHead(307, { location: `${other.url}/file` }).end());
  expect(await (await send('moved')).text()).toBe('moved');
  expect(JSON.stringify(heard)).not.toMatch(/seller-secret|gov_/);

  seller.onPayment = async (sale) => {
    const headers = {
      'content-type': 'text/html',
      'content-security-policy': 'default-src *',
      'access-control-allow-origin': '*',
      'governor-code': 'FROZEN',
      'set-cookie': 'id=seller-secret-5; Path=/; Domain=127.0.0.1; HttpOnly',
    };
    await sale.settle();
    sale.response.writeHead(200, headers).end('<script>fetch("/v1/list_services")</script>');
  };
  const page = await send('page');
  await page.text();
  expect(Object.fromEntries(page.headers)).toMatchObject({
    'content-security-policy': "sandbox; default-src 'none'",
    'x-content-type-options': 'nosniff',
    'set-cookie': `id=seller-secret-5; Path=/pay/${new URL(seller.url).origin}; HttpOnly`,
  });
  expect([page.headers.get('access-control-allow-origin'), ...marksOf(page)]).toEqual([null, 200, null]);

  await fetch(`${url}/pay/${seller.url}`, { headers: { authorization: `Bearer ${agent.token}` } });
  expect(JSON.stringify(seller.sales.map(({ request }) => request.headers))).not.toMatch(/gov_|governor-/);

  await governor.drain();
  const journal = await governor.journal.entries({ after: 0, limit: 1000 });
  const files = readdirSync(governor.dataDir, { recursive: true }).map((name) =>
    join(governor.dataDir, String(name)),
  );
  const stored = files.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, 'latin1'));
  expect(JSON.stringify(journal)).toContain('Bad: [hidden]');
  expect([JSON.stringify(journal), ...stored, ...governor.logged].join().includes('seller-secret')).toBe(
    false,
  );
});

test('large bodies and goods pass through files, and the goods are kept outside the ledger', async () => {
  const { pay, url, seller, session, governor, agent, asOperator } = await startPayScene();
  const line = Buffer.from('0123456789abcde\n'.repeat(65_536));
  const digestOf = (bytes) => createHash('sha256').update(Buffer.from(bytes)).digest('hex');
  const [body, goods] = [Buffer.concat([line, line]), Buffer.concat(Array(17).fill(line))];
  const started = Promise.withResolvers();
  seller.onPayment = async (sale) => {
    await sale.settle();
    sale.response.writeHead(200, { 'content-type': 'text/plain' }).write(line);
    await started.promise;
    sale.response.end(goods.subarray(line.length));
  };
  const request = { method: 'POST', body, headers: { 'idempotency-key': 'large' } };
  const response = await pay(undefined, request);
  started.resolve(null);
  expect(digestOf(await response.arrayBuffer())).toBe(digestOf(goods));
  expect(seller.requests.map((one) => digestOf(one.body))).toEqual(Array(2).fill(digestOf(body)));
  expect(digestOf(await (await pay(undefined, request)).arrayBuffer())).toBe(digestOf(goods));

  const { data } = await session.ask('get_purchase', {
    attempt_id: response.headers.get('governor-attempt'),
  });
  expect(data).toMatchObject({ output: null, output_bytes: goods.length, delivered: true });
  expect(data.output_preview).toBe(line.toString('utf8', 0, 4096));
  const download = (token = agent.token) =>
    fetch(url + data.output_url, { headers: { authorization: `Bearer ${token}` } });
  expect(digestOf(await (await download()).arrayBuffer())).toBe(digestOf(goods));
  expect((await download((await governor.addAgent('other', {}, asOperator)).token)).status).toBe(404);

  const path = join(scratchDirectory(), 'goods.txt');
  await governor.must('save_goods', { attempt_id: data.attempt_id, path });
  expect(digestOf(readFileSync(path))).toBe(digestOf(goods));

  // A team's other instance has them, and so has a backup.
  const copy = scratchDirectory();
  if (!inject('isOnPostgres')) {
    const backup = join(scratchDirectory(), 'backup');
    await governor.must('backup', { path: backup }, asOperator);
    await restoreBackup(copy, backup, { passphrases: [PASSPHRASE] });
  } else rmSync(join(governor.dataDir, 'goods'), { recursive: true });
  const other = inject('isOnPostgres') ? governor : await openTestGovernor({ dataDir: copy });
  await other.must('save_goods', { attempt_id: data.attempt_id, path });
  expect(digestOf(readFileSync(path))).toBe(digestOf(goods));
  if (inject('isOnPostgres')) return;

  const folder = join(governor.dataDir, 'goods');
  await eventually(async () => expect(readdirSync(folder)).toHaveLength(1));
  const file = join(folder, readdirSync(folder)[0]!);
  writeFileSync(file, Buffer.alloc(goods.length));
  await expect((await download()).arrayBuffer()).rejects.toThrow();

  writeFileSync(join(folder, 'saved.txt'), 'Not ours.');
  for (const [days, left] of [
    [29, 2],
    [31, 1],
  ] as const) {
    const storedAt = new Date(Date.now() - days * 86_400_000);
    for (const name of readdirSync(folder)) utimesSync(join(folder, name), storedAt, storedAt);
    await governor.must('set_storage', { retention_days: 30 }, asOperator);
    expect(readdirSync(folder)).toHaveLength(left);
  }
  expect(marksOf(await pay(undefined, request))).toEqual([402, 'GOODS_UNAVAILABLE']);
  await governor.must('verify_audit');
});

test('a caller that reads nothing is cut off, and its retry gets the goods', async () => {
  const { url, agent, seller, purchases, expectPaid } = await startPayScene();
  const goods = Buffer.alloc(16 * 1024 * 1024);
  seller.onPayment = async (sale) => {
    await sale.settle();
    const real = setTimeout;
    const hurried = vi
      .spyOn(globalThis, 'setTimeout')
      .mockImplementation((run, ms, ...rest) => real(run, ms === 60_000 ? 10 : ms, ...rest));
    onTestFinished(() => hurried.mockRestore());
    sale.response.writeHead(200).end(goods);
  };
  const ask = () => fetch(`${url}/pay/${seller.url}`, { headers: { 'governor-token': agent.token } });
  const stalled = await ask();
  await eventually(async () => expect(await purchases()).toMatchObject([{ delivered: true }]));
  vi.mocked(setTimeout).mockRestore();
  await expect(stalled.arrayBuffer()).rejects.toThrow();
  const again = await ask();
  expect([(await again.arrayBuffer()).byteLength, ...marksOf(again)]).toEqual([goods.length, 200, 'true']);
  await expectPaid(2000);
});

test("the time that a slow caller takes does not count against the seller's", async () => {
  let end = () => {};
  const seller = await serveOnLoopback((_request, response) => {
    response.write('Slow');
    end = () => void response.end();
  });
  onTestFinished(seller.close);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const write = () =>
    sleep(0)
      .then(() => vi.advanceTimersByTime(30_000))
      .then(() => end());
  const request = { url: new URL(seller.url), method: 'GET', headers: {}, body: null, maxBodyBytes: 9 };
  const slowly = { ...request, timeoutMs: 20_000, divert: () => ({ maxBodyBytes: 9, write }) };
  expect((await exchange(createConnections(), slowly)).status).toBe(200);
});

test.for(CHAIN_NAMES)(
  'a request that another process is still making is not taken for a retry, until its caller goes (%s)',
  async (on) => {
    const { pay, seller, governor, asOperator, payThrough, purchases, expectPaid, signatures } =
      await startPayScene({ on });
    const second = await openTestGovernor({ dataDir: governor.dataDir });
    await second.must('unlock', asOperator);
    const elsewhere = await payThrough(second);
    const answer = Promise.withResolvers();
    counting(seller, () => answer.promise);

    const leaving = new AbortController();
    const lost = pay(undefined, { signal: leaving.signal }).catch(() => {});
    await eventually(async () => expect(seller.sales).toHaveLength(1));
    const another = elsewhere.pay();
    await eventually(async () => expect(seller.sales).toHaveLength(2));
    leaving.abort();
    await lost;
    await eventually(async () => expect((await purchases())[1].code).toBe('PAYMENT_UNCERTAIN'));
    // On Base the retry signs the same nonce again, which the seller has already used.
    seller.onPayment = conduct.neverBroadcasts402;
    const refusal = on === 'base' ? 'ALREADY_SETTLED' : 'PAYMENT_PENDING';
    expect([marksOf(await elsewhere.pay()), signatures()]).toEqual([[402, refusal], 2]);

    answer.resolve(null);
    expect(marksOf(await another)).toEqual([200, null]);
    await eventually(() => expectPaid(4000));
    expect(marksOf(await elsewhere.pay())).toEqual([200, 'true']);
  },
);

// A model call as a purchase. The stand-in's own bill is the measure of the ledger.
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { openTestGovernor, PASSPHRASE, ROOMY, skippingClock } from './support/governor.ts';
import { PROVIDER_KEY, startModelProvider } from './support/model-provider.ts';
import { CHAT, hello, MESSAGES, soon, startModelScene, TURN } from './support/models.ts';
import { backUp, filesHolding, restoreAndOpen } from './support/restore.ts';
import { scratchDirectory } from './support/scratch.ts';

const GEMINI = '/models/gemini/v1beta/models/gemini-2.5-pro';
const RESPONSES = '/models/openai/v1/responses';
const CLAUDE = { model: 'claude-opus-5', messages: hello, max_tokens: 1000 };
const contents = [{ role: 'user', parts: [{ text: 'Say hello.' }] }];
const LONG = [{ role: 'user', content: 'A long prompt. '.repeat(3300) }];

const titlesIn = async (scene) => (await scene.attention()).notices.map(({ title }) => title);

/** Reads the first chunk of a stream, and hangs up. */
async function hangUp({ url, agent }, body: object) {
  const headers = { authorization: `Bearer ${agent.token}` };
  const response = await fetch(url + CHAT, {
    method: 'POST',
    headers,
    body: JSON.stringify({ ...body, stream: true }),
  });
  const reader = response.body!.getReader();
  const { value } = await reader.read();
  await reader.cancel();
  return Buffer.from(value!).toString();
}

describe('the faults of other gateways', () => {
  test('30: of 50 calls at once only those that fit reach the provider, and the rest wait their turn', async () => {
    const scene = await startModelScene({ grant: { budget: '170000' } });
    const { provider, call, spent } = scene;
    const pause = Promise.withResolvers<void>();
    provider.plan = () => ({ output: 1000, pause: pause.promise });
    const replies = Promise.all(Array.from({ length: 50 }, () => call(CHAT, TURN)));
    await soon(() => provider.underWay).toBe(4);
    pause.resolve();

    const byCode = Object.groupBy(await replies, ({ status, code }) => `${status} ${code}`);
    expect(Object.keys(byCode).toSorted()).toEqual(['200 null', '402 BUDGET_EXCEEDED']);
    // The fifth fits in what the first four did not use of their holds.
    expect([byCode['200 null']!.length, provider.requests.length, provider.mostAtOnce]).toEqual([5, 5, 4]);
    expect(await spent()).toEqual({ settled: provider.bill, held: 0 });
    expect(provider.bill).toBeLessThanOrEqual(170_000);
    expect((await scene.purchases()).filter(({ status }) => status === 'DENIED')).toHaveLength(1);
    expect((await scene.attention()).stoppages).toMatchObject([
      { code: 'BUDGET_EXCEEDED', agents: ['night'] },
    ]);
  });

  test('31: a client that hangs up is charged by the usage, and a reply with none is charged at its hold', async () => {
    const scene = await startModelScene();
    const { provider, call, spent, purchases } = scene;
    const pause = Promise.withResolvers<void>();
    provider.plan = () => ({ pause: pause.promise });
    // The first chunk arrives while the provider still holds back the rest.
    expect(await hangUp(scene, TURN)).toContain('Hello');
    expect((await scene.attention()).holds).toEqual([]);
    pause.resolve();
    await soon(spent).toEqual({ settled: provider.bill, held: 0 });

    provider.plan = () => ({ isCut: true });
    await expect(call(CHAT, { ...TURN, stream: true })).rejects.toThrow('terminated');
    await expect(call(MESSAGES, { ...CLAUDE, stream: true })).rejects.toThrow('terminated');
    await expect(call(`${GEMINI}:streamGenerateContent?alt=sse`, { contents })).rejects.toThrow('terminated');
    expect(await call(CHAT, TURN)).toMatchObject({ status: 502, code: 'PROVIDER_UNAVAILABLE' });
    const [reported, ...cut] = await purchases();
    expect(reported).toMatchObject({
      code: 'MODEL_SETTLED',
      service_id: 'model:openai/gpt-5.5',
      pay_to: null,
      receipt: null,
    });
    expect(cut.map(({ status, code }) => `${status} ${code}`)).toEqual(
      Array(4).fill('SETTLED MODEL_UNCONFIRMED'),
    );
    expect(cut[3].amount).toBe(String((JSON.stringify(TURN).length + 2000) * 5 + 1000 * 30));
    expect((await spent()).settled).toBeGreaterThan(provider.bill);
    expect(await scene.attention()).toMatchObject({ count: 0 });
  });

  test('32: of a thousand streams that are cancelled, each hold ends once', async () => {
    const scene = await startModelScene({ grant: { budget: '100000000' } });
    for (let round = 0; round < 10; round++) {
      const pause = Promise.withResolvers<void>();
      scene.provider.plan = () => ({ pause: pause.promise });
      await Promise.all(Array.from({ length: 100 }, () => hangUp(scene, TURN)));
      pause.resolve();
    }
    await soon(scene.spent).toEqual({ settled: scene.provider.bill, held: 0 });
    expect((await scene.must('list_providers')).spending).toMatchObject([{ calls: 1000, held: '0' }]);
    await scene.must('verify_audit');
  });

  test('33: nothing is forwarded without a stored hold, and a cost that could not be stored is stored later', async () => {
    const { provider, call, spent, must, governor } = await startModelScene();
    await call(CHAT, TURN);
    const ledger = new Sqlite(`${governor.dataDir}/ledger.sqlite3`);
    const failOn = (kind: string) =>
      ledger.exec(
        `DROP TRIGGER IF EXISTS fault; CREATE TRIGGER fault BEFORE INSERT ON journal WHEN new.kind = '${kind}' BEGIN SELECT RAISE(FAIL, 'disk full'); END`,
      );
    failOn('AUTHORIZING');
    expect((await call(CHAT, TURN)).status).toBeGreaterThanOrEqual(500);
    expect(provider.requests).toHaveLength(1);

    failOn('SETTLED');
    expect((await call(CHAT, TURN)).text).toContain('Hello there.');
    ledger.exec('DROP TRIGGER fault').close();
    await must('reconcile');
    expect(await spent()).toEqual({ settled: provider.bill, held: 0 });
  });

  test('34: a route or an option whose cost has no bound is refused by name, and the provider never sees it', async () => {
    const { provider, call, spent } = await startModelScene();
    const routes = [
      'batches',
      'files',
      'images/generations',
      'fine_tuning/jobs',
      'responses/compact',
      'chat/completions/',
    ];
    for (const path of [
      ...routes.map((one) => `/models/openai/v1/${one}`),
      `${MESSAGES}/batches`,
      `${GEMINI}:batchGenerateContent`,
    ]) {
      const { status, code, text } = await call(path, TURN);
      expect([status, code, text.includes(path.replace(/^\/models\/\w+/, ''))], path).toEqual([
        402,
        'MODEL_ROUTE_UNMETERED',
        true,
      ]);
    }
    const input = { model: 'gpt-5.5', input: 'Hi' };
    const options: [string, object, string][] = [
      [CHAT, { ...TURN, web_search_options: {} }, 'web_search_options'],
      [CHAT, { ...TURN, modalities: ['text', 'audio'] }, 'modalities'],
      [CHAT, { ...TURN, modalities: 'audio' }, 'modalities'],
      [CHAT, { ...TURN, N: 100 }, 'field'],
      [CHAT, { ...TURN, MAX_COMPLETION_TOKENS: null }, 'MAX_COMPLETION_TOKENS'],
      [CHAT, { ...TURN, extra_body: { google: { cached_content: 'c' } } }, 'extra_body'],
      [RESPONSES, { ...input, n: 5 }, 'field'],
      ['/models/openai/v1/embeddings', { ...input, Model: 'dearer' }, 'Model'],
      [MESSAGES, { ...CLAUDE, resumption: { token: 't' } }, 'resumption'],
      [
        `${GEMINI}:generateContent`,
        { contents, generation_config: { response_format: [{ audio: {} }] } },
        'responseFormat',
      ],
      [RESPONSES, { ...input, background: true }, 'background'],
      [RESPONSES, { ...input, reasoning: { mode: 'pro' } }, 'reasoning.mode'],
      [
        RESPONSES,
        { ...input, tools: [{ type: 'namespace', tools: [{ type: 'web_search' }] }] },
        'web_search',
      ],
      [
        RESPONSES,
        { ...input, input: [{ type: 'additional_tools', tools: [{ type: 'code_interpreter' }] }] },
        'code_interpreter',
      ],
      [
        MESSAGES,
        { ...CLAUDE, tools: [{ type: 'web_search_20250305', name: 'web_search' }] },
        'web_search_20250305',
      ],
      [MESSAGES, { ...CLAUDE, context_management: { edits: [{ type: 'compact_20260112' }] } }, 'compaction'],
      [`${GEMINI}:generateContent`, { contents, tools: { google_search: {} } }, 'googleSearch'],
      [`${GEMINI}:generateContent`, { contents, cached_content: 'cachedContents/1' }, 'cachedContent'],
    ];
    for (const [path, body, name] of options)
      expect(await call(path, body), name).toMatchObject({
        status: 402,
        code: 'MODEL_OPTION_UNMETERED',
        text: expect.stringContaining(name),
      });
    const deep = `{"model":"gpt-5.5","metadata":${'['.repeat(100_000)}${']'.repeat(100_000)}}`;
    for (const body of ['[]', '{"model":', deep, { ...TURN, n: -1 }, { ...TURN, model: '../x' }])
      expect(await call(CHAT, body)).toMatchObject({ status: 400, code: 'INVALID_ARGUMENTS' });
    const hidden = { contents, tools: [{ googleSearch: {}, google_search: null }] };
    const nested = { contents: [[{ parts: [{ fileData: { fileUri: 'files/film' } }] }]] };
    for (const body of [hidden, nested])
      expect((await call(`${GEMINI}:generateContent`, body)).status).toBe(400);
    expect(provider.requests).toEqual([]);

    expect(await call(`${MESSAGES}/count_tokens`, CLAUDE)).toMatchObject({ status: 200 });
    expect(await spent()).toEqual({ settled: 0, held: 0 });

    const contentsTwice = `{"tools":[{"googleSearch":{}}],"tools":[],"contents":${JSON.stringify(contents)}}`;
    await call(`${GEMINI}:generateContent?generationConfig.candidateCount=8`, contentsTwice);
    expect(provider.requests.at(-1)).toMatchObject({
      url: expect.stringMatching(/Content$/),
      body: { tools: [] },
    });
  });

  test('35 and 36: later counts replace earlier ones, and a call is charged as it was served', async () => {
    const scene = await startModelScene();
    const { provider, call, spent } = scene;
    provider.plan = () => ({ cached: 4000, written: 3000, output: 333 });
    await call(MESSAGES, { ...CLAUDE, messages: LONG, cache_control: { type: 'ephemeral' }, stream: true });
    provider.plan = () => ({ servedModel: 'gpt-5.5-2026-04-23', servedTier: 'priority' });
    const reply = await call(CHAT, TURN);
    expect(provider.requests[1].body.service_tier).toBe('default');
    expect(reply.headers.get('governor-cost')).toBe((await scene.purchases())[1].amount);
    expect(await spent()).toEqual({ settled: provider.bill, held: 0 });

    for (const [path, body] of [
      [CHAT, { ...TURN, service_tier: 'ultrafast' }],
      [MESSAGES, { ...CLAUDE, speed: 'fast' }],
      [`${GEMINI}:generateContent`, { contents, service_tier: 'priority' }],
    ] as const)
      expect(await call(path, body)).toMatchObject({ status: 402, code: 'MODEL_TIER_NOT_PRICED' });
    expect(provider.requests).toHaveLength(2);

    provider.plan = () => ({ output: 1000, excess: 5000 });
    await call(CHAT, TURN);
    expect(await spent()).toEqual({ settled: provider.bill, held: 0 });
    expect((await scene.purchases()).at(-1).code).toBe('MODEL_OVER_HOLD');
    expect(await titlesIn(scene)).toEqual(['A call to openai cost more than its hold']);
    const statement = await scene.must('get_statement', { network: 'local' });
    expect(statement.totals.model).toHaveLength(2);
    expect(statement.total).toMatchObject({ models: String(provider.bill), paid: '0' });
  });
});

describe('holds', () => {
  test('an ordinary turn passes the per-call and minute caps, with its limit lowered to what the budget affords', async () => {
    const clock = skippingClock();
    const policy = { ...ROOMY, minute_cap: '100000' };
    const { provider, call, spent, must } = await startModelScene({
      policy,
      grant: { per_call_cap: '100000' },
      now: clock.now,
    });
    const turn = {
      ...CLAUDE,
      messages: LONG,
      max_tokens: 128_000,
      thinking: { type: 'enabled', budget_tokens: 127_999 },
    };
    const { headers } = await call(MESSAGES, turn);
    const { max_tokens, thinking } = provider.requests[0].body;
    expect(headers.get('governor-output-limit')).toBe(String(max_tokens));
    expect([max_tokens > 40_000, max_tokens * 25 < 2_000_000, thinking.budget_tokens < max_tokens]).toEqual([
      true,
      true,
      true,
    ]);
    expect((await call(MESSAGES, { ...CLAUDE, messages: LONG })).headers.has('governor-output-limit')).toBe(
      false,
    );

    // The minute has now counted more than its cap.
    const third = call(MESSAGES, CLAUDE);
    await call(`${MESSAGES}/count_tokens`, CLAUDE);
    expect((await spent()).held).toBe(0);
    expect(provider.requests.filter(({ url }) => url === '/v1/messages')).toHaveLength(2);
    clock.skip(65_000);
    expect(await third).toMatchObject({ status: 200 });

    await must('set_agent', { name: 'night', per_call_cap: '1000' });
    expect(await call(MESSAGES, turn)).toMatchObject({ status: 402, code: 'PER_CALL_CAP_EXCEEDED' });
  });

  test('a hold sets off no alert and no warning from Runway, and what the call cost counts in both', async () => {
    const { provider, call, must, agent } = await startModelScene();
    const session = await agent.session({ network: 'local' });
    const seen = async () => ({
      used: (await must('get_gauges')).gauges.find(({ scope }) => scope === 'agent')?.used ?? '0',
      remaining: (await session.ask('get_budget')).runway.remaining,
    });
    const pause = Promise.withResolvers<void>();
    provider.plan = () => ({ pause: pause.promise });
    const reply = call(MESSAGES, { ...CLAUDE, max_tokens: 128_000 });
    await soon(() => provider.underWay).toBe(1);
    expect(Number((await session.budget()).held)).toBeGreaterThan(1_400_000);
    expect(await seen()).toEqual({ used: '0', remaining: '2000000' });
    pause.resolve();
    await reply;
    expect(await seen()).toEqual({
      used: String(provider.bill),
      remaining: String(2_000_000 - provider.bill),
    });
  });

  test('what a request can multiply, repeat or bring in is held for', async () => {
    const scene = await startModelScene();
    const { provider, call } = scene;
    const limitOf = async (path: string, body: unknown) =>
      Number((await call(path, body)).headers.get('governor-output-limit'));
    expect(await limitOf(CHAT, { model: 'gpt-5.5', messages: hello, n: 20 })).toBeLessThan(3400);
    const generation_config = { max_output_tokens: 60_000, candidate_count: 8 };
    expect(
      await limitOf(`${GEMINI}:generateContent?key=x&generationConfig.candidateCount=99`, {
        contents,
        generation_config,
      }),
    ).toBeLessThan(25_000);
    provider.plan = () => ({ output: 100_000 });
    await call(CHAT, { ...TURN, max_completion_tokens: 100_000, n: 20 });
    provider.plan = () => ({});
    expect(await titlesIn(scene)).toEqual(['A reply to night was cut short']);
    expect(provider.requests[1].url).toBe('/v1beta/models/gemini-2.5-pro:generateContent');

    const stored = { model: 'gpt-5.5', input: 'Go on.', previous_response_id: 'resp_1' };
    expect(await call(RESPONSES, stored)).toMatchObject({ code: 'BUDGET_EXCEEDED' });
    const withBlock = (block: object) => ({ ...CLAUDE, messages: [{ role: 'user', content: [block] }] });
    expect(
      await call(
        MESSAGES,
        withBlock({ type: 'document', source: { type: 'url', url: 'https://example.test/a.pdf' } }),
      ),
    ).toMatchObject({ code: 'BUDGET_EXCEEDED' });
    // An image is held at its most tokens, and not at its bytes.
    expect(
      await call(
        MESSAGES,
        withBlock({ type: 'image', source: { type: 'base64', data: 'A'.repeat(500_000) } }),
      ),
    ).toMatchObject({ status: 200 });
  });

  test("a provider's refusal costs nothing and reaches the client whole, but a gateway's time-out proves nothing", async () => {
    const { provider, call, spent, must, purchases } = await startModelScene();
    provider.plan = () => ({
      failure: { status: 429, message: 'Slow down.', headers: { 'retry-after': '7' } },
    });
    const { status, headers, text, code } = await call(CHAT, { ...TURN, stream: true });
    expect([status, code, headers.get('retry-after'), headers.get('set-cookie')]).toEqual([
      429,
      null,
      '7',
      null,
    ]);
    expect(text).toContain('Slow down.');
    const closed = await startModelProvider();
    closed.close();
    await must('add_provider', { provider_id: 'anthropic', network: 'local', base_url: closed.url });
    expect(await call(MESSAGES, CLAUDE)).toMatchObject({ status: 502, code: 'PROVIDER_UNAVAILABLE' });
    expect(await spent()).toEqual({ settled: 0, held: 0 });

    provider.plan = () => ({ failure: { status: 504, message: 'Timed out.' } });
    await call(CHAT, TURN);
    expect((await purchases()).map((one) => one.code)).toEqual([
      'PROVIDER_REFUSED',
      'PROVIDER_UNAVAILABLE',
      'MODEL_UNCONFIRMED',
    ]);
  });
});

describe('the controls on any purchase', () => {
  test('children, grants, guards, a freeze and a stop bind a model call', async () => {
    const scene = await startModelScene();
    const { provider, call, spent, must, agent } = scene;
    const { token } = (await agent.ask('delegate_budget', { name: 'child', amount: '45000' })).data;
    provider.plan = () => ({ output: 1000 });
    expect((await call(CHAT, TURN, { token })).status).toBe(200);
    expect(await call(CHAT, TURN, { token })).toMatchObject({ status: 402, code: 'BUDGET_EXCEEDED' });
    expect(await spent('night')).toEqual({ settled: provider.bill, held: 0 });

    await must('set_agent', { name: 'night', providers: ['openai'] });
    expect(await call(MESSAGES, CLAUDE, { token })).toMatchObject({
      status: 402,
      code: 'PROVIDER_NOT_GRANTED',
    });
    expect(await call(CHAT, TURN, { token: 'gov_wrong' })).toMatchObject({ status: 401 });
    const sandbox = await scene.addAgent('player', { networks: ['sandbox'] });
    expect(await call(CHAT, TURN, { token: sandbox.token })).toMatchObject({ code: 'NETWORK_NOT_GRANTED' });

    await must('set_guard', {
      name: 'small',
      rule: "deny('Too dear') :- proposed(_, _, _, _, _, Amount, _), Amount > 30000.",
    });
    expect(await call(CHAT, TURN)).toMatchObject({ status: 402, code: 'RULE_DENIED' });
    expect((await call(CHAT, { ...TURN, max_completion_tokens: 100 })).status).toBe(200);

    const failures = await agent.ask('logic_query', { query: 'failure(_, _, _, _, _, Kind, _)' });
    expect(failures.data.results).toEqual([]);

    await must('freeze', { reason: 'A test' });
    for (const path of [CHAT, '/models/openai/v1/responses/input_tokens'])
      expect((await call(path, TURN)).code).toBe('FROZEN');
    await must('unfreeze');
    const [{ session_id }] = (await must('list_sessions', { agent_id: 'night' })).sessions;
    await must('stop_session', { session_id });
    expect((await call(CHAT, TURN)).code).toBe('SESSION_FINISHED');
    expect(provider.requests).toHaveLength(2);
  });

  test('a dear call waits for approval, which is for that one call and outlives its caller', async () => {
    const clock = skippingClock();
    const scene = await startModelScene({ policy: { ...ROOMY, approval_above: '20000' }, now: clock.now });
    const { provider, call, must, spent } = scene;
    const waiting = async () => {
      await soon(async () => (await scene.attention()).approvals).toHaveLength(1);
      return (await scene.attention()).approvals[0].attempt_id;
    };
    const first = call(CHAT, TURN);
    const attempt_id = await waiting();
    expect(await must('get_purchase_input', { attempt_id })).toEqual({ input: null });
    clock.skip(5 * 60_000);
    expect(await first).toMatchObject({ status: 402, code: 'APPROVAL_PENDING' });
    await must('decide_approval', { attempt_id, decision: 'approve' });
    expect((await call(CHAT, TURN)).headers.get('governor-attempt')).toBe(attempt_id);

    const second = call(CHAT, TURN);
    await must('decide_approval', { attempt_id: await waiting(), decision: 'approve' });
    expect((await second).status).toBe(200);
    const third = call(CHAT, TURN);
    await must('decide_approval', { attempt_id: await waiting(), decision: 'deny' });
    expect([(await third).code, (await call(CHAT, TURN)).code]).toEqual([
      'APPROVAL_DENIED',
      'APPROVAL_DENIED',
    ]);
    expect(provider.requests).toHaveLength(2);
    expect(await spent()).toEqual({ settled: provider.bill, held: 0 });
  });
});

describe('providers', () => {
  test('a model with no price is refused and put to the operator, whose price then covers its dated names', async () => {
    const scene = await startModelScene();
    const { provider, call, must, spent } = scene;
    const turn = { ...CLAUDE, model: 'claude-opus-5-6' };
    const refused = await call(MESSAGES, turn);
    expect(refused).toMatchObject({ status: 402, code: 'MODEL_NOT_PRICED' });
    expect(JSON.parse(refused.text)).toMatchObject({ type: 'error', error: { type: 'billing_error' } });
    expect(await titlesIn(scene)).toEqual(['A model at anthropic has no known price']);

    await must('set_model_price', {
      provider_id: 'anthropic',
      model: turn.model,
      input: '4000000',
      output: '20000000',
    });
    provider.plan = () => ({ servedModel: 'claude-opus-5-6-20261201', written: 9 });
    await call(MESSAGES, turn);
    expect(await spent()).toEqual({ settled: provider.bill, held: 0 });
    expect(await titlesIn(scene)).toEqual([]);
  });

  test('real money needs the passphrase and no wallet, and neither a key nor a prompt is ever shown or stored', async () => {
    const bare = await openTestGovernor();
    const adding = { provider_id: 'openai', api_key: PROVIDER_KEY };
    expect(await bare.ask('add_provider', adding)).toMatchObject({ code: 'PASSPHRASE_NOT_SET' });
    expect(await bare.ask('add_provider', { ...adding, network: 'local' })).toMatchObject({
      code: 'INVALID_ARGUMENTS',
    });

    const scene = await startModelScene({ network: 'mainnet', isDaemon: true });
    const { provider, governor, call, must, spent } = scene;
    for (const [name, input] of [
      ['add_provider', adding],
      ['set_model_price', { provider_id: 'openai', model: 'gpt-5.5', input: '1', output: '1' }],
    ] as const)
      expect(await governor.ask(name, input)).toMatchObject({ code: 'PASSPHRASE_REQUIRED' });

    provider.plan = () => ({ text: `The key is ${PROVIDER_KEY}.`, chunks: 1 });
    const secret = { ...TURN, messages: [{ role: 'user', content: 'My own secret words.' }] };
    for (const stream of [false, true])
      expect((await call(CHAT, { ...secret, stream })).text).toContain('The key is [hidden].');
    expect(await spent()).toEqual({ settled: provider.bill, held: 0 });
    provider.plan = () => ({ failure: { status: 401, message: 'Incorrect API key: sk-stand****ghij.' } });
    expect((await call(CHAT, TURN)).text).not.toContain('ghij');
    for (const text of [PROVIDER_KEY, 'secret words', 'The key is'])
      expect(filesHolding(governor.dataDir, text)).toEqual([]);
    expect(JSON.stringify([await must('list_providers'), governor.logged])).not.toContain(PROVIDER_KEY);

    await governor.must('lock');
    expect(await call(CHAT, TURN)).toMatchObject({ status: 402, code: 'VAULT_LOCKED' });
    expect(await titlesIn(scene)).toEqual(['The key of openai does not work', 'The key of openai is locked']);
    await governor.must('unlock', { passphrase: PASSPHRASE });
    await must('add_provider', { ...adding, base_url: `${provider.url}/v1/` });
    provider.plan = () => ({});
    expect((await call(CHAT, TURN)).status).toBe(200);
    expect(await scene.attention()).toMatchObject({ count: 0, freeze: null });
    await must('verify_audit');
  });

  test('a restore keeps what was spent since, and brings back neither a provider nor a lower price', async () => {
    const { provider, governor, call, must } = await startModelScene({ network: 'mainnet' });
    await governor.must('unlock', { passphrase: PASSPHRASE });
    const price = { provider_id: 'openai', model: 'small', input: '1000', output: '1000' };
    await must('set_model_price', price);
    const openai = { provider_id: 'openai', base_url: provider.url, api_key: PROVIDER_KEY };
    const notices = async () => (await governor.must('get_attention')).notices.map(({ body }) => body);
    await call(CHAT, { ...TURN, guided_json: {} });
    expect(await notices()).toEqual([expect.stringContaining('"guided_json" are refused')]);
    await must('add_provider', { ...openai, extra_fields: ['guided_json'] });
    expect(await notices()).toEqual([]);
    const backup = await backUp(governor);
    await must('add_provider', { ...openai, extra_fields: ['guided_json', 'provider', 'plugins'] });
    expect((await call(CHAT, { ...TURN, provider: {}, guided_json: {} })).status).toBe(200);
    expect((await call(CHAT, { ...TURN, plugins: [{ id: 'web' }] })).code).toBe('MODEL_OPTION_UNMETERED');
    await must('remove_provider', { provider_id: 'gemini' });
    await must('set_model_price', { ...price, input: '1', output: '5000' });

    await governor.close();
    const restored = await restoreAndOpen(governor.dataDir, backup, [PASSPHRASE]);
    expect(await restored.must('list_providers')).toMatchObject({
      providers: [
        { provider_id: 'openai', extra_fields: ['guided_json'], prices: [{ input: '1000', output: '5000' }] },
        { provider_id: 'anthropic' },
      ],
      spending: [{ settled: String(provider.bill) }],
    });
    const left = async (one) => (await one.must('get_agent', { name: 'night' })).spending[0].spendable;
    expect(await left(restored)).toBe(String(2_000_000 - provider.bill));

    // Without the ledger, the call since the backup is unknown.
    const elsewhere = scratchDirectory();
    const { held } = await restoreBackup(elsewhere, backup, { passphrases: [PASSPHRASE] });
    expect(held).toContainEqual(expect.stringMatching(/^Agent night had up to 2\S* USDC .* top it up/));
    const bare = await openTestGovernor({ dataDir: elsewhere });
    await bare.must('confirm_agent', { name: 'night' }, { passphrase: PASSPHRASE });
    expect(await left(bare)).toBe('0');
  });

  test("a backup with a provider's key needs a passphrase to encrypt it", async () => {
    await expect(backUp((await startModelScene()).governor)).rejects.toThrow(/provider's key/);
  });
});

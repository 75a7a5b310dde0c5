import Sqlite from 'better-sqlite3';
import { parse } from 'csv-parse/sync';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { operations } from '../src/main/api.ts';
import { startDevnet } from './support/devnet.ts';
import { EVERYTHING } from './support/gateway.ts';
import { openTestGovernor, PASSPHRASE, ROOMY } from './support/governor.ts';
import { startPaidMcpServer } from './support/paid-mcp-server.ts';
import { eventually, HOUR_MS, openScheduling } from './support/scheduler.ts';
import { scratchDirectory } from './support/scratch.ts';
import { buyEach, fileOf, LOCAL, ref, texts, watching } from './support/workflows.ts';

const example = (name: string) => readFileSync(`examples/workflows/${name}`, 'utf8');

async function open(policy = {}) {
  const scene = await openScheduling();
  await scene.governor.must('set_policy', { network: 'sandbox', ...policy });
  const run = (content: string, more = {}) =>
    scene.agent.ask('workflow_run', { content, wait_seconds: 50, ...more });
  const start = async (content: string, more = {}) =>
    (await run(content, { wait_seconds: 0, ...more })).data.run_id;
  return { ...scene, ...watching(scene.governor), run, start };
}

test('the three examples run with no set-up, as the capped agent "workflow"', async () => {
  const governor = await openTestGovernor();
  const run = (name: string, inputs = {}) =>
    governor.must('workflow_run', { content: example(name), inputs, wait_seconds: 50 });

  expect(await run('document-review.json')).toMatchObject({
    status: 'completed',
    agent_id: 'workflow',
    steps: [{ done: 3, fallback: 1, skipped: 1 }, { done: 1, skipped: 4 }, { done: 1 }],
    outputs: { spent: '6000', confidential: expect.stringMatching(/^Talks resume.*the board\.$/) },
  });
  const triage = await run('support-triage.yaml', { tickets: example('tickets.csv') });
  expect(triage.outputs.digest.match(/^T-\d+/gm)).toEqual(['T-101', 'T-103', 'T-104']);
  expect(await run('invoice-check.yaml', { invoices: example('invoices.csv') })).toMatchObject({
    network: 'local',
    budget: { settled: '4000' },
    outputs: { possible_duplicates: [{ First: 'INV-2041', Second: 'INV-2044' }] },
  });
  await governor.must('verify_audit');
});

test('a dry run gives what the run then costs, and opens and pays nothing', async () => {
  const { governor, agent, run, results } = await open();
  const content = fileOf([buyEach('summary', { concurrency: 4, if: { value: ref('index'), at_most: 4 } })]);
  const inputs = { texts: ['A.', 'B.', 'A.', 'C.', 'D.'] };
  const before = await governor.must('list_events');
  expect((await agent.ask('workflow_price', { content, inputs })).data).toMatchObject({
    steps: [{ calls: 4, unit_amount: '2000', amount: '6000' }],
    total: '6000',
    fits: true,
    warnings: [],
  });
  const risky = fileOf([
    buyEach('overpriced'),
    buyEach('summary', { id: 'again', for_each: ref('steps.buy') }),
  ]);
  expect(
    (await agent.ask('workflow_price', { content: risky, inputs: { texts: ['A.', 5] } })).data,
  ).toMatchObject({
    steps: [{ amount: '300000' }, { calls: null, unit_amount: '2000', amount: null }],
    is_complete: false,
    fits: false,
    warnings: [/budget is 0.010/, /per-call cap/, /item 2 would fail: args: text/].map((one) =>
      expect.stringMatching(one),
    ),
  });
  expect(await governor.must('list_events')).toEqual(before);

  const { data } = await run(content, { inputs });
  expect(data.budget.settled).toBe('6000');
  expect((await results(data.run_id)).reduce((sum, { amount }) => sum + Number(amount), 0)).toBe(6000);
});

test('steps pass data on across pages of items, and what is in the data is never followed', async () => {
  const { run, results } = await open(ROOMY);
  const bait = { $ref: 'inputs.texts' };
  const { data } = await run(
    fileOf(
      [
        buyEach('summary', { concurrency: 16 }),
        {
          id: 'again',
          for_each: ref('steps.buy'),
          concurrency: 8,
          ...LOCAL,
          args: { text: { $join: [ref('index'), ref('item')], with: ': ' } },
        },
      ],
      {
        inputs: { texts: { type: 'list' }, bait: { type: 'object' } },
        outputs: {
          last: ref('steps.again.299'),
          bait: ref('inputs.bait'),
          code: ref('outcomes.buy.0.code'),
          none: ref('steps.buy.0.x', { default: 0 }),
        },
      },
    ),
    { inputs: { texts: texts(300), bait } },
  );
  expect(data.outputs).toEqual({ last: '300: Text 300.', bait, code: 'SETTLED', none: 0 });
  expect((await results(data.run_id)).slice(0, 300).map(({ value }) => value)).toEqual(texts(300));
});

test('no more purchases are under way at once than the concurrency', async () => {
  const { governor, run } = await open(ROOMY);
  await run(fileOf([buyEach('summary', { concurrency: 3 })]), { inputs: { texts: texts(20) } });
  const { events } = await governor.must('list_events', { limit: 1000 });
  let held = 0;
  const levels = events.toReversed().map(({ kind }) => (held += { AUTHORIZING: 1, SETTLED: -1 }[kind] ?? 0));
  expect(Math.max(...levels)).toBe(3);
});

test('a failure names its step and item, and a resumed run tries only that again', async () => {
  const { governor, agent, run, attempts } = await open();
  const content = fileOf([buyEach()], { budget: '0.004 USDC' });
  const failed = await run(content);
  expect(failed).toMatchObject({ code: 'WORKFLOW_FAILED', data: { code: 'SESSION_CAP_EXCEEDED' } });
  expect(failed.message).toMatch(/^Step "buy", item 3 \("Text 3."\): It costs 0.002/);

  const { run_id } = failed.data;
  await governor.must('set_session_cap', { session_id: run_id, session_cap: '6000' });
  expect((await agent.ask('workflow_resume', { run_id })).data).toMatchObject({
    status: 'completed',
    steps: [{ done: 3, failed: 0 }],
  });
  expect(await attempts('SETTLED')).toHaveLength(3);
});

test('a corrected file can keep what the failed run bought', async () => {
  const { run, attempts, results } = await open();
  const withLast = (text: string) => fileOf([buyEach(), { id: 'last', ...LOCAL, args: { text: ref(text) } }]);
  expect((await run(withLast('steps.buy.9'))).message).toMatch(
    /^Step "last": args.text: there is no value at "steps.buy.9"/,
  );
  expect((await run(withLast('steps.buy.2'))).code).toBe('WORKFLOW_CHANGED');
  const { data } = await run(withLast('steps.buy.2'), { reuse: true, inputs: { texts: texts(4) } });
  expect((await results(data.run_id)).map(({ amount }) => amount)).toEqual(['0', '0', '0', '2000', '0']);
  expect(await attempts('SETTLED')).toHaveLength(4);
});

test('a run that would buy something again says what that costs, and can reuse it', async () => {
  const { governor, agent, run, attempts } = await open();
  const content = fileOf([buyEach()]);
  const { run_id } = (await run(content)).data;
  expect((await run(content, { inputs: { texts: ['Another.'] } })).code).toBe('COMPLETED');

  const longer = { inputs: { texts: texts(4) } };
  const repeats = { run_id, agent_id: 'buyer', purchases: 3, amount: '6000', is_exact: true };
  const refusal = {
    code: 'WORKFLOW_REPEATS',
    message: expect.stringContaining(`repeat 3 purchases for 0.006 USDC, which run "${run_id}" made`),
  };
  expect((await agent.ask('workflow_price', { content, ...longer })).data).toMatchObject({
    total: '8000',
    repeats,
  });
  expect(await run(content, longer)).toMatchObject(refusal);
  expect(await run(fileOf([buyEach()], { name: 'Renamed' }))).toMatchObject(refusal);
  // The operator would run it as "workflow", which cannot reuse another agent's purchases.
  for (const reuse of [false, true])
    expect(await governor.ask('workflow_run', { content, reuse })).toMatchObject(refusal);
  expect(await attempts('SETTLED')).toHaveLength(4);

  expect((await run(content, { ...longer, reuse: true })).budget.settled).toBe('2000');
  expect((await run(content, longer)).message).toMatch(/repeat 4 purchases for 0.008 USDC/);
  expect((await run(content, { fresh: true })).budget.settled).toBe('6000');
  const other = await governor.addAgent('other');
  expect((await other.ask('workflow_run', { content })).code).toBe('COMPLETED');
});

test('purchases whose arguments come from a step are taken to repeat when the input does', async () => {
  const { run } = await open();
  const buy = {
    id: 'buy',
    tool: 'purchase_service',
    args: { service_id: 'summary', text: ref('steps.short') },
  };
  const content = fileOf([
    { id: 'each', for_each: ref('inputs.texts'), steps: [{ id: 'short', ...LOCAL }, buy] },
  ]);
  expect((await run(content, { inputs: { texts: ['Another.'] } })).code).toBe('COMPLETED');
  expect((await run(content)).code).toBe('COMPLETED');
  const longer = { inputs: { texts: texts(4) } };
  expect((await run(content, longer)).message).toMatch(/may repeat up to 3 purchases for 0.006 USDC/);
  expect((await run(content, { ...longer, reuse: true })).budget.settled).toBe('2000');
});

test('a fallback answers a refusal, and never a mistake or a freeze', async () => {
  const { governor, agent, run, results } = await open();
  const refused = await run(fileOf([buyEach('price-change', { fallback: LOCAL })]));
  expect((await results(refused.data.run_id))[0]).toMatchObject({
    status: 'fallback',
    code: 'PRICE_CHANGED',
    value: 'Text 1.',
  });

  const lenient = fileOf([buyEach('summary', { fallback: LOCAL, on_failure: 'continue' })]);
  expect(await run(lenient, { inputs: { texts: ['A.', 5, 'B.'] } })).toMatchObject({
    message: expect.stringMatching(/passed over: 1/),
    data: { steps: [{ done: 2, failed: 1, fallback: 0 }] },
  });
  expect((await run(fileOf([buyEach('sumary', { fallback: LOCAL })]))).data.code).toBe('UNKNOWN_SERVICE');

  await governor.must('freeze');
  const { data } = await run(lenient);
  expect(data).toMatchObject({ status: 'failed', code: 'FROZEN', steps: [{ failed: 0, fallback: 0 }] });
  await governor.must('unfreeze');
  expect((await agent.ask('workflow_resume', { run_id: data.run_id })).data.steps).toMatchObject([
    { done: 3 },
  ]);
});

test('a payment that awaits approval is no refusal: the run waits, and then goes by the answer', async () => {
  const { governor, agent, clock, start, reaches, results, attempts } = await open({
    approval_above: '1000',
  });
  const run_id = await start(
    fileOf([buyEach('summary', { fallback: LOCAL })], {
      inputs: { texts: { type: 'list', default: texts(4) } },
    }),
  );
  await reaches(run_id, {
    status: 'waiting',
    code: 'APPROVAL_PENDING',
    steps: [{ pending: 4, fallback: 0 }],
  });
  const decide = ({ attempt_id }, decision: string) =>
    governor.must('decide_approval', { attempt_id, decision });
  const [first, second] = await attempts('RESERVED');
  await Promise.all([decide(first, 'approve'), decide(second, 'deny')]);
  await reaches(run_id, { status: 'waiting', steps: [{ done: 1, fallback: 1, pending: 2 }] });

  clock.skip(HOUR_MS);
  await governor.must('reconcile');
  await reaches(run_id, { status: 'failed', code: 'APPROVAL_EXPIRED', steps: [{ fallback: 1 }] });
  await agent.ask('workflow_resume', { run_id, wait_seconds: 0 });
  await reaches(run_id, { status: 'waiting', budget: { held: '4000' } });
  for (const attempt of await attempts('RESERVED')) await decide(attempt, 'approve');
  await reaches(run_id, { status: 'completed', budget: { settled: '6000' } });
  expect((await results(run_id)).map(({ status }) => status)).toEqual(['done', 'fallback', 'done', 'done']);
});

test('a seller that never answers gets no fallback, no second payment, and only a few first ones', async () => {
  const { governor, agent, start, reaches, attempts } = await open(ROOMY);
  const run_id = await start(fileOf([buyEach('timeout', { fallback: LOCAL })]), {
    inputs: { texts: texts(50) },
  });
  const waiting = { status: 'waiting', steps: [{ pending: 8, fallback: 0 }] };
  await reaches(run_id, waiting);
  await agent.ask('workflow_stop', { run_id });
  await agent.ask('workflow_resume', { run_id, wait_seconds: 0 });
  await reaches(run_id, waiting);
  const holds = await attempts('AUTHORIZING');
  expect(holds).toHaveLength(8);

  await governor.must('book_hold_as_spent', { attempt_id: holds[0].attempt_id });
  await reaches(run_id, { status: 'failed', code: 'NOT_DELIVERED', steps: [{ fallback: 0 }] });
});

test('the per-minute cap sets the pace, and refuses nothing', async () => {
  const { clock, start, reaches } = await open({ minute_cap: '4000' });
  const run_id = await start(fileOf([buyEach('summary', { fallback: LOCAL })]));
  await reaches(run_id, { status: 'waiting', code: 'RATE_CAP_EXCEEDED', steps: [{ done: 2 }] });
  clock.skip(120_000);
  await reaches(run_id, { status: 'completed', steps: [{ done: 3, fallback: 0 }] });
});

test("Stop leaves nothing held, the operator's stands, and a changed file resumes nothing", async () => {
  const { governor, run, start, attempts } = await open(ROOMY);
  const [content, inputs] = [fileOf([buyEach('summary', { concurrency: 4 })]), { texts: texts(400) }];
  const [run_id, twin] = await Promise.all([start(content, { inputs }), start(content, { inputs })]);
  expect(twin).toBe(run_id);
  await governor.must('get_session', { session_id: run_id });
  while ((await attempts('SETTLED')).length === 0) await new Promise(setImmediate);
  expect(await governor.must('workflow_stop', { run_id })).toMatchObject({
    status: 'stopped',
    budget: { held: '0' },
  });
  expect((await run(content, { inputs })).code).toBe('STOPPED_BY_OPERATOR');

  const edited = content.replace('"summary"', '"price-change"');
  for (const [text, more] of [
    [edited, { inputs }],
    [edited, { inputs, run_id }],
    [content, {}],
  ] as const)
    expect((await run(text, more)).code).toBe('WORKFLOW_CHANGED');
  const laidOutAnew = JSON.stringify(JSON.parse(content));
  expect(
    await governor.must('workflow_run', { content: laidOutAnew, inputs, agent_id: 'buyer' }),
  ).toMatchObject({ run_id, status: 'completed' });
  expect((await run(content, { inputs, run_id })).data.status).toBe('completed');
  expect(await attempts('SETTLED')).toHaveLength(400);
});

test("an agent reaches no other's run, no higher budget and no path", async () => {
  const { governor, agent, run } = await open();
  const { run_id } = (await run(fileOf([buyEach()]))).data;
  const other = await governor.addAgent('other');
  for (const name of ['workflow_status', 'workflow_results', 'workflow_stop', 'workflow_resume'])
    expect((await other.ask(name, { run_id })).code).toBe('UNKNOWN_RUN');
  expect((await other.ask('workflow_list')).data.runs).toEqual([]);
  expect((await other.ask('workflow_run', { content: fileOf([buyEach()]), run_id })).code).toBe(
    'SESSION_EXISTS',
  );
  expect((await run(fileOf([buyEach()]), { agent_id: 'other' })).code).toBe('FORBIDDEN');
  expect((await run(fileOf([buyEach()], { budget: '1 USDC' }), { fresh: true })).code).toBe(
    'LIMIT_ABOVE_POLICY',
  );

  const withPath = operations.filter(({ name, input }) => name.includes('workflow') && 'path' in input.shape);
  expect(withPath).toHaveLength(4);
  for (const { name } of withPath)
    expect((await agent.ask(name, { path: join(scratchDirectory(), 'a.json') })).code).toBe('FORBIDDEN');
});

test('each firing of a schedule is a run with a budget of its own', async () => {
  const { governor, jump, firings } = await open();
  const task = await governor.must('workflow_schedule', {
    content: example('document-review.json'),
    schedule: 'every hour',
  });
  for (const count of [1, 2]) {
    jump(HOUR_MS);
    expect((await firings(task.id, count)).at(-1)).toMatchObject({ status: 'succeeded', code: 'COMPLETED' });
  }
  const paid = { agent_id: 'workflow', budget: { settled: '6000' } };
  expect((await governor.must('workflow_list')).runs).toMatchObject([paid, paid]);
});

test('a scheduled run that a shutdown cuts off is the same run afterwards', async () => {
  const { governor, clock, jump, attempts } = await open({ approval_above: '1000' });
  const task = await governor.must('workflow_schedule', {
    content: fileOf([buyEach()]),
    schedule: 'in 1 hour',
  });
  jump(HOUR_MS);
  await eventually(async () => expect(await attempts('RESERVED')).toHaveLength(3));
  await governor.close();

  const after = await openScheduling({ dataDir: governor.dataDir, clock });
  for (const { attempt_id } of await watching(after.governor).attempts('RESERVED'))
    await after.governor.must('decide_approval', { attempt_id, decision: 'approve' });
  expect(await after.firings(task.id, 1)).toMatchObject([{ code: 'COMPLETED' }]);
  expect((await after.governor.must('workflow_list')).runs).toMatchObject([{ budget: { settled: '6000' } }]);
});

test('an export has every result, and no cell that a spreadsheet would run', async () => {
  const { governor, run } = await open();
  const items = ['=1+1', '@SUM(A1)', '-2;=3', ...texts(1100)];
  const skipMost = {
    id: 'a',
    for_each: ref('inputs.texts'),
    if: { value: ref('index'), below: 4 },
    ...LOCAL,
  };
  const { run_id } = (await run(fileOf([skipMost]), { inputs: { texts: items } })).data;
  const exported = async (name: string) =>
    readFileSync(
      (await governor.must('export_workflow_run', { run_id, path: join(scratchDirectory(), name) })).path,
      'utf8',
    );

  const rows: any[] = parse(await exported('out.csv'), { columns: true, bom: true });
  expect(rows).toHaveLength(items.length);
  expect(rows.slice(0, 3).flatMap(({ label, value }) => [label, value])).toEqual(
    items.slice(0, 3).flatMap((item) => [`'${item}`, `'${item}`]),
  );
  expect(JSON.parse(await exported('out.json')).results.map(({ label }) => label)).toEqual(items);
});

test("steps call other MCP servers' tools, free and paid, once they are granted", async () => {
  const governor = await openTestGovernor({ isDaemon: true });
  const { facilitatorUrl, vendorAddress } = await governor.startLocalNetwork();
  const paid = await startPaidMcpServer({ facilitatorUrl, payTo: vendorAddress });
  for (const server of [{ name: 'demo', ...EVERYTHING }, paid.registration])
    await governor.must('add_upstream', server);
  await governor.must('approve_tool', {
    network: 'local',
    tool: 'weather__forecast',
    pay_to: vendorAddress,
    max_amount: '2000',
  });
  const pick = 'output.content.0.text';
  const content = fileOf(
    [
      {
        id: 'forecast',
        for_each: ['Oslo', 'Lima'],
        tool: 'weather__forecast',
        args: { city: ref('item') },
        pick,
      },
      { id: 'echo', tool: 'demo__echo', args: { message: ref('steps.forecast.1') }, pick },
    ],
    { network: 'local', outputs: { echo: ref('steps.echo') } },
  );
  expect((await governor.ask('workflow_run', { content })).message).toMatch(/gateway grant weather workflow/);
  for (const name of ['demo', 'weather']) await governor.must('grant_tools', { name, agent: 'workflow' });
  expect(await governor.must('workflow_price', { content })).toMatchObject({
    total: '4000',
    is_complete: true,
  });
  expect((await governor.must('workflow_run', { content })).outputs.echo).toMatch(/Echo.*Lima/);
  expect(paid.payments).toHaveLength(2);
});

test('a public network must be named and takes the passphrase, and an edited run pays nothing', async () => {
  const { governor, asOperator, seller, balanceOf } = await startDevnet({ isDaemon: true });
  const { reaches } = watching(governor);
  const job = {
    content: fileOf([buyEach('seller')], { network: 'devnet', budget: '0.004 USDC' }),
    network: 'devnet',
  };
  expect((await governor.ask('workflow_run', { content: job.content }, asOperator)).message).toMatch(
    /--network devnet/,
  );
  for (const [name, input] of [
    ['workflow_run', job],
    ['workflow_schedule', { ...job, schedule: 'hourly' }],
    ['scheduler_create', { schedule: 'hourly', agent_id: 'buyer', tool: 'workflow_run', args: job }],
    [
      'scheduler_create',
      { schedule: 'hourly', agent_id: 'buyer', tool: 'workflow_run', args: { content: fileOf([buyEach()]) } },
    ],
  ] as const)
    expect((await governor.ask(name, input)).code, name).toBe('PASSPHRASE_REQUIRED');

  await governor.must('unlock', { passphrase: PASSPHRASE });
  const { run_id, budget } = (await governor.ask('workflow_run', job, asOperator)).data;
  expect(await balanceOf(seller.payTo)).toBe(4000n);
  await governor.must('set_session_cap', { session_id: run_id, session_cap: '6000' }, asOperator);
  expect((await governor.ask('workflow_resume', { run_id })).code).toBe('PASSPHRASE_REQUIRED');

  const file = new Sqlite(join(governor.dataDir, 'loop.sqlite3'));
  const edit = (from: string, to: string) =>
    file.prepare('UPDATE workflow_items SET value = replace(value, ?, ?)').run(from, to);
  edit('Text', 'Other');
  expect((await governor.ask('workflow_resume', { run_id }, asOperator)).data).toMatchObject({
    code: 'TASK_TAMPERED',
    budget: { settled: budget.settled },
  });
  edit('Other', 'Text');
  // The proof does not cover a row past the end of the list, so the run must not take it for an item.
  file.exec(
    `INSERT INTO workflow_items SELECT run, input, 3, '"Added."' FROM workflow_items WHERE position = 0`,
  );
  file.close();

  await governor.must('lock');
  await governor.as('workflow').ask('workflow_resume', { run_id, wait_seconds: 0 });
  await reaches(run_id, { status: 'waiting', code: 'WALLET_LOCKED' });
  await governor.must('unlock', { passphrase: PASSPHRASE });
  await reaches(run_id, { status: 'completed' });
  await eventually(async () => expect(await balanceOf(seller.payTo)).toBe(6000n));
});

test('a run is not resumed while its agent has 100 that are unfinished', async () => {
  const { agent, start } = await open({ ...ROOMY, approval_above: '1' });
  const startOne = (text: string) => start(fileOf([buyEach()]), { fresh: true, inputs: { texts: [text] } });
  const run_id = await startOne('Stopped.');
  await agent.ask('workflow_stop', { run_id });
  for (const text of texts(100)) await startOne(text);
  expect((await agent.ask('workflow_resume', { run_id, wait_seconds: 0 })).code).toBe('RATE_LIMITED');
});

test('an agent has one job in memory at a time, whether it prices, runs or schedules it', async () => {
  const { governor } = await open();
  const content = fileOf([buyEach()]);
  for (const [name, input] of [
    ['workflow_price', { content }],
    ['workflow_run', { content }],
    ['workflow_schedule', { content, schedule: 'hourly' }],
  ] as const) {
    const oneAtATime = vi.fn((_kind: string, work: () => unknown) => work());
    await governor.must(name, input, { caller: { role: 'agent', agentId: 'buyer' }, slot: { oneAtATime } });
    expect(oneAtATime, name).toHaveBeenCalledExactlyOnceWith('workflow', expect.anything());
  }
});

test('a run that completed unseen answers the same request once, whatever else has run since', async () => {
  const { governor, run, start, attempts } = await open();
  const content = fileOf([buyEach()]);
  const run_id = await start(content);
  await governor.must('workflow_status', { run_id, wait_seconds: 50, peek: true });
  await run(content, { inputs: { texts: ['Another.'] } });

  expect(await run(content)).toMatchObject({
    data: { run_id },
    message: expect.stringMatching(/completed earlier/),
  });
  expect(await attempts('SETTLED')).toHaveLength(4);
  expect((await run(content)).code).toBe('WORKFLOW_REPEATS');
});

test('large results come in shorter pages, and none is lost', async () => {
  const { governor, run } = await open();
  const step = buyEach('price-change', { fallback: { value: ref('inputs.large') } });
  const inputs = { texts: { type: 'list', default: texts(7) }, large: { type: 'text' } };
  const { run_id } = (await run(fileOf([step], { inputs }), { inputs: { large: 'x'.repeat(900_000) } })).data;
  const first = await governor.must('workflow_results', { run_id });
  const second = await governor.must('workflow_results', { run_id, from: first.next });
  expect([first, second].map(({ results }) => results.map(({ item }) => item))).toEqual([
    [1, 2, 3, 4, 5],
    [6, 7],
  ]);
  expect(second.next).toBeNull();
});

test('asking again for a fresh run goes on with it', async () => {
  const { agent, start } = await open({ approval_above: '1000' });
  const content = fileOf([buyEach()]);
  const [first, run_id] = [await start(content), await start(content, { fresh: true })];
  await agent.ask('workflow_stop', { run_id });
  expect(run_id).not.toBe(first);
  expect([await start(content, { fresh: true }), await start(content)]).toEqual([run_id, run_id]);
});

test.runIf(process.env.SLOW_LIMITS)(
  'failed runs past the last 1,000 are forgotten, and a completed one is not',
  { timeout: 300_000 },
  async () => {
    const { governor, run } = await open();
    const failing = fileOf([
      { id: 'buy', tool: 'purchase_service', args: { service_id: 'nobody', text: 'Hi.' } },
    ]);
    expect((await run(fileOf([buyEach()]), { run_id: 'good' })).code).toBe('COMPLETED');
    for (let number = 0; number < 1002; number++)
      expect((await run(failing, { run_id: `bad-${number}` })).code).toBe('WORKFLOW_FAILED');
    const isKept = async (run_id) => (await governor.ask('workflow_status', { run_id })).ok;
    expect(await Promise.all(['good', 'bad-0', 'bad-2'].map(isKept))).toEqual([true, false, true]);
  },
);

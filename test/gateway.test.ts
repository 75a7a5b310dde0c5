import Sqlite from 'better-sqlite3';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ledgerPath } from '../src/main/core/ledger/sqlite/sqlite-store.ts';
import { post, runCli } from './support/cli.ts';
import { API_KEY, EVERYTHING, isRunning, offer, unruly } from './support/gateway.ts';
import { eventually, openWithGemini } from './support/gemini-governor.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { openLoop } from './support/loop.ts';
import { serveMcp } from './support/mcp.ts';
import { openScheduling } from './support/scheduler.ts';
import { scratchDirectory } from './support/scratch.ts';
import { startSessionfulServer } from './support/sessionful-server.ts';

const SEALED = { passphrase: PASSPHRASE };
const structured = (reply) => reply.data.output.structuredContent;

async function openWith(server = unruly() as object, options = {}) {
  const governor = await openTestGovernor(options);
  const agent = await governor.addAgent();
  return { governor, agent, added: await offer(governor, server) };
}

function edit(path: string, statement: string) {
  const database = new Sqlite(path);
  database.exec(statement);
  database.close();
}

test("a child has its root's tools, and can be granted no others", async () => {
  const { governor, agent, added } = await openWith();
  await agent.ask('delegate_budget', { name: 'child', amount: '1' });
  const [tool] = await governor.upstreamToolsFor('child');
  expect((await governor.as('child').ask(tool.name)).code).not.toBe('FORBIDDEN');
  expect((await governor.ask('grant_tools', { name: added.name, agent: 'child' })).message).toContain(
    'is a child',
  );

  await governor.must('revoke_tools', { name: added.name, agent: 'buyer' });
  expect((await governor.as('child').ask(tool.name)).code).toBe('FORBIDDEN');
});

describe("npm's server-everything", () => {
  test('answers a granted agent over MCP and HTTP, and each call is journalled', async () => {
    vi.stubEnv('GEMINI_API_KEY', 'not-for-upstreams');
    onTestFinished(() => void vi.unstubAllEnvs());
    const { governor, server, agent, connect } = await serveMcp();
    const other = await governor.addAgent('other');
    const added = await offer(governor, { name: 'demo', ...EVERYTHING, env: { API_KEY } });
    expect(added).toMatchObject({ state: 'connected', secret_names: ['API_KEY'] });

    const { client, tools, call } = await connect();
    expect(tools.find(({ name }) => name === 'demo__get_sum')).toMatchObject({
      inputSchema: { required: ['a', 'b'] },
      annotations: { readOnlyHint: true },
    });
    expect(tools.map(({ name }) => name)).not.toContain('demo__simulate_research_query');
    expect((await governor.must('list_upstreams')).servers[0].grants).toEqual([
      { agent: 'buyer', tools: 'all' },
    ]);
    const sum = await call('demo__get_sum', { a: 2, b: 3 });
    expect(sum).toMatchObject({
      data: { output: { content: [{ text: 'The sum of 2 and 3 is 5.' }] } },
      budget: {},
    });
    expect((await call('demo__get_sum', { a: 'two' })).code).toBe('INVALID_ARGUMENTS');
    const picture = await client.callTool({ name: 'demo__get_tiny_image' });
    expect(picture.content[1]).toMatchObject({ type: 'image', data: expect.stringMatching(/^iVBOR/) });
    expect(JSON.stringify(picture.structuredContent)).not.toContain('iVBOR');

    const environment = await post(server.url, agent.token, 'demo__get_env');
    const seen = JSON.parse(environment.data.output.content[0].text);
    expect(seen.API_KEY).toBe('[hidden]');
    expect(Object.keys(seen).filter((name) => !/^(HOME|LOGNAME|PATH|SHELL|TERM|USER)$/.test(name))).toEqual([
      'API_KEY',
    ]);

    const described = async (token) =>
      (await fetch(`${server.url}/openapi.json`, { headers: { authorization: `Bearer ${token}` } })).text();
    expect(await described(agent.token)).toContain('/v1/demo__get_sum');
    expect(await described(other.token)).not.toContain('demo__');
    expect((await connect(other.token)).tools.filter(({ name }) => name.includes('__'))).toEqual([]);
    expect(await post(server.url, other.token, 'demo__get_sum')).toMatchObject({ status: 403 });

    const journalled = async () =>
      (await governor.journal.entries({ after: 0, limit: 100 }))
        .filter(({ kind, data }) => kind === 'TOOL_RESULT' && data.includes('demo__'))
        .map(({ agent_id, data }) => `${agent_id} ${JSON.parse(data).tool}`);
    await eventually(journalled).toEqual(
      ['get_sum', 'get_tiny_image', 'get_env'].map((tool) => `buyer demo__${tool}`),
    );
  });

  test("is called by the built-in agent, beside tools whose schemas and results Gemini's API would refuse", async () => {
    const { gemini, governor, run } = await openWithGemini();
    await offer(governor, { name: 'demo', ...EVERYTHING }, 'gemini');
    await offer(governor, unruly(), 'gemini');
    gemini.script(
      {
        calls: [
          ['demo__get_sum', { a: 1, b: 2 }],
          ['odd__fields', { size: 1, filter: '{"tag":"x","$ref":"#/a"}' }],
        ],
      },
      ({ results }) => ({
        text: `${results[0].data.output.content[0].text} ${structured(results[1]).filter.tag}`,
      }),
    );
    expect((await run()).data).toMatchObject({ status: 'COMPLETED', answer: 'The sum of 1 and 2 is 3. x' });
  });
});

test("an HTTP server's forgotten session is opened again, and ended when the server is removed", async () => {
  const { url, sessions } = await startSessionfulServer();
  const { governor, agent } = await openWith({ name: 'far', url });
  const run = async () => (await agent.ask('far__run')).data.output.content[0].text;
  expect(await run()).toBe('Run 1');
  sessions.clear();
  expect(await run()).toBe('Run 2');
  expect(sessions.size).toBe(1);
  await governor.must('remove_upstream', { name: 'far' });
  await eventually(() => sessions.size).toBe(0);
});

test('any name becomes one that clients accept, and still reaches its own tool and field', async () => {
  const { agent, added } = await openWith({ ...unruly(), name: 'a_prefix_of_twenty_c' });
  const names = added.tools.map(({ name }) => name);
  for (const name of names) expect(`mcp__governor__${name}`).toMatch(/^[a-z0-9_]{1,64}$/);
  expect(new Set(names).size).toBe(19);
  const named = (original) => added.tools.find(({ original_name }) => original_name === original);
  expect(named('files/read.v2@x').description).toBe('Reads.');

  const odd = {
    'files/read.v2@x': 'slashes',
    'get-item': 'dash',
    getItem: 'camel',
    日本語: 'kanji',
    ['long'.repeat(30)]: 'long',
  };
  for (const [original, from] of Object.entries(odd))
    expect(structured(await agent.ask(named(original).name))).toEqual({ from });

  const session = await agent.session();
  const fields = await session.ask(named('fields').name, { tool_session_id: 7, dry_run: true, size: 1 });
  expect(structured(fields)).toEqual({ session_id: 7, 'dry-run': true, size: 1 });
  expect((await agent.ask(named('fields').name, { size: 0 })).message).toMatch(/"size" must be >= 1/);
  expect(structured(await agent.ask(named('bad_schema').name, { size: 1 }))).toEqual({ size: 1 });
});

test('a tool is scheduled, made a fact and polled as a percept, within its grant', async () => {
  const { governor, must, ask, query } = await openLoop();
  await governor.must('add_upstream', unruly());
  const task = { schedule: 'in 1 second', tool: 'odd__bump' };
  const percept = {
    name: 'total',
    tool: 'odd__count',
    path: 'data.output.structuredContent.count',
    every_seconds: 1,
  };
  expect((await ask('scheduler_create', task)).code).toBe('FORBIDDEN');
  expect((await ask('governor_add_percept', percept)).message).toMatch(
    /gateway grant odd buyer --add --tools odd__count$/,
  );

  await governor.must('grant_tools', { name: 'odd', agent: 'buyer', tools: ['bump'] });
  await governor.must('grant_tools', { name: 'odd', agent: 'buyer', add: true, tools: ['odd__count'] });
  expect(await ask('odd__echo')).toMatchObject({
    code: 'FORBIDDEN',
    message: expect.stringMatching(/ --add --tools odd__echo$/),
  });
  expect((await ask('governor_add_percept', { ...percept, tool: 'odd__bump' })).code).toBe(
    'INVALID_ARGUMENTS',
  );
  expect(await must('governor_add_percept', percept)).toMatchObject({ value: 0 });
  await must('scheduler_create', task);
  await eventually(() => query('percept(total, Count)')).toEqual([{ Count: 1 }]);
  expect(await query('tool_executed(_, odd__bump, _, Status)')).toEqual([{ Status: 'ok' }]);
});

test('a schedule outlives a restart, and fails once its grant is gone', async () => {
  const first = await openScheduling();
  await offer(first.governor, unruly());
  const { id } = await first.create({ tool: 'odd__bump', args: {} });
  await first.governor.close();

  const { governor, jump, firings } = await openScheduling({ dataDir: first.governor.dataDir });
  jump(3_600_000);
  await firings(id, 1);
  await governor.must('revoke_tools', { name: 'odd', agent: 'buyer' });
  jump(3_600_000);
  expect((await firings(id, 2)).map(({ code }) => code)).toEqual(['OK', 'FORBIDDEN']);
});

describe('a server that misbehaves', () => {
  test('by hanging, crashing or replying hugely fails that call, and answers the next', async () => {
    const { governor, agent } = await openWith();
    const session = await agent.session();
    const hanging = new AbortController();
    const hung = governor.ask('odd__hang', {}, { signal: hanging.signal });
    expect((await session.buy('summary')).code).toBe('SETTLED');
    expect((await agent.ask('odd__deep')).message).toMatch(/nested more than/);
    hanging.abort();
    expect((await hung).code).toBe('CANCELLED');
    expect(structured(await agent.ask('odd__self')).cancelled).toBe(1);

    expect(await agent.ask('odd__fail')).toMatchObject({
      code: 'TOOL_FAILED',
      message: expect.stringMatching(/Bad key \[hidden\]/),
    });
    expect(await agent.ask('odd__crash')).toMatchObject({
      code: 'UPSTREAM_UNAVAILABLE',
      message: 'The MCP server "odd" exited with code 3.',
    });
    expect(await governor.must('get_upstream', { name: 'odd' })).toMatchObject({
      state: 'down',
      stderr: 'Dying with [hidden]',
    });
    expect((await agent.ask('odd__huge')).message).toMatch(/more than 8388608 bytes/);
    expect((await agent.ask('odd__echo')).code).toBe('OK');
  });

  test('by being slow times out, and cannot be sent calls without end', async () => {
    const { agent } = await openWith({ ...unruly(), timeout_seconds: 2 });
    const replies = await Promise.all(Array.from({ length: 70 }, () => agent.ask('odd__hang')));
    expect(new Set(replies.map(({ code }) => code))).toEqual(new Set(['UPSTREAM_TIMEOUT', 'RATE_LIMITED']));
  });

  test('by flooding its output leaves the process free', async () => {
    const { governor, agent } = await openWith();
    const session = await agent.session();
    const flood = agent.ask('odd__chatter');
    // In CPU time, which a busy machine can only lower.
    const [before, startMs] = [process.threadCpuUsage(), performance.now()];
    await new Promise((resume) => setTimeout(resume, 1_000));
    const { user, system } = process.threadCpuUsage(before);
    expect((user + system) / 1000 / (performance.now() - startMs)).toBeLessThan(0.8);
    expect((await session.buy('summary')).code).toBe('SETTLED');
    await governor.must('remove_upstream', { name: 'odd' });
    expect((await flood).code).toBe('UPSTREAM_UNAVAILABLE');
  });

  test.each([
    [{ ...unruly('exit') }, /exited with code 1/, 'No database at [hidden]'],
    [{ ...unruly('endless') }, /more than 500 tools/, ''],
    [{ name: 'odd', command: 'no-such-program-here' }, /could not be started \(ENOENT\)/, ''],
  ])('from the start is kept, with the cause: %#', async (server, problem, stderr) => {
    const { governor, agent, added } = await openWith(server);
    expect(added).toMatchObject({
      state: 'down',
      problem: expect.stringMatching(problem),
      stderr,
      tools: [],
    });
    expect(await agent.ask('odd__echo')).toMatchObject({
      code: 'UPSTREAM_UNAVAILABLE',
      message: added.problem,
    });
    expect(await governor.upstreamToolsFor('buyer')).toEqual([]);
  });

  test('by never answering holds up neither a list nor the end', async () => {
    const { governor } = await openWith(unruly(), { isDaemon: true });
    const adding = governor.ask('add_upstream', { ...unruly('mute'), name: 'mute' });
    const states = async () => (await governor.must('list_upstreams')).servers.map(({ state }) => state);
    await eventually(states).toEqual(['starting', 'connected']);
    expect(await governor.upstreamToolsFor('buyer')).toHaveLength(19);
    await governor.close();
    await adding;
  });

  test('is started again unasked, and ends with its children when Governor does', async () => {
    const { governor, agent } = await openWith(unruly(), { isDaemon: true });
    await agent.ask('odd__crash');
    await eventually(async () => (await governor.must('get_upstream', { name: 'odd' })).state).toBe(
      'connected',
    );
    const pids = [
      structured(await agent.ask('odd__self')).pid,
      structured(await agent.ask('odd__breed')).pid,
    ];
    await governor.close();
    await eventually(() => pids.filter(isRunning)).toEqual([]);
    expect(governor.logged).toEqual(['The MCP server "odd" exited with code 3.']);
  });
});

describe('authority', () => {
  test('registering, granting and calling as the operator need the passphrase; taking away does not', async () => {
    const governor = await openTestGovernor();
    const agent = await governor.addAgent();
    await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
    const grant = { name: 'odd', agent: 'buyer' };
    for (const [name, input] of [
      ['add_upstream', unruly()],
      ['grant_tools', grant],
      ['odd__echo', {}],
    ] as const) {
      expect((await governor.ask(name, input)).code, name).toBe('PASSPHRASE_REQUIRED');
      expect((await agent.ask(name, input)).code).toBe(name === 'odd__echo' ? 'OK' : 'FORBIDDEN');
      await governor.must(name, input, SEALED);
    }
    await governor.must('grant_tools', { ...grant, tools: ['echo'] });
    expect((await governor.ask('grant_tools', { ...grant, tools: ['count'] })).code).toBe(
      'PASSPHRASE_REQUIRED',
    );
    await governor.must('revoke_tools', grant);
    await governor.must('remove_upstream', { name: 'odd' });
    expect((await agent.ask('odd__echo')).code).toBe('UNKNOWN_OPERATION');
    await governor.must('verify_audit');
  });

  test('secrets are in no file, move into the vault, and wait for it to be unlocked', async () => {
    const { governor } = await openWith({ ...unruly(), args: [...unruly().args, '--key=in-an-argument'] });
    await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
    const shown = [await governor.must('list_upstreams', {}, SEALED), await governor.must('list_events')];
    expect(JSON.stringify(shown)).toContain('UPSTREAM_SET');
    expect(JSON.stringify(shown)).not.toMatch(/0123456789|in-an-argument/);
    await governor.close();
    for (const file of readdirSync(governor.dataDir, { recursive: true, withFileTypes: true }))
      if (file.isFile())
        expect(readFileSync(join(file.parentPath, file.name), 'latin1')).not.toContain('/0123456789');

    const again = await openTestGovernor({ dataDir: governor.dataDir, isDaemon: true });
    expect((await again.as('buyer').ask('odd__echo')).code).toBe('VAULT_LOCKED');
    await again.must('unlock', SEALED);
    expect((await again.as('buyer').ask('odd__echo')).code).toBe('OK');
  });

  test.each([
    [
      ledgerPath,
      `UPDATE projections SET state = replace(state, 'unruly', 'other') WHERE key = 'upstreams'`,
      'LEDGER_TAMPERED',
    ],
    [
      (dataDir) => join(dataDir, 'loop.sqlite3'),
      `UPDATE upstream_secrets SET box = 'AAAA'`,
      'INVALID_SETTINGS',
    ],
  ])('an edited row starts nothing: %#', async (pathIn, statement, code) => {
    const { governor } = await openWith();
    await governor.close();
    edit(pathIn(governor.dataDir), statement);
    const again = await openTestGovernor({ dataDir: governor.dataDir });
    expect((await again.as('buyer').ask('odd__echo')).code).toBe(code);
  });
});

describe('registering', () => {
  const missing = { command: 'no-such-program-here' };

  test.each([
    [JSON.stringify({ mcpServers: { 'My Files': missing, off: { ...missing, disabled: true } } })],
    [
      `\uFEFF${JSON.stringify({ inputs: [], servers: { myFiles: { type: 'stdio', ...missing } } }, null, 2).replaceAll('\n', '\r\n')}`,
    ],
    [`\`\`\`json\n${JSON.stringify({ 'my-files': { ...missing, env: { PORT: 80 } } })}\n\`\`\`\n`],
  ])("reads another client's configuration: %#", async (content) => {
    const { servers } = await (await openTestGovernor()).must('import_upstreams', { content });
    expect(servers).toMatchObject([{ name: 'my_files', target: missing.command }]);
  });

  test.each([
    ['{"mcpServers": {}}', /names no server/],
    ['{"a": {"command": "x",}}', /Line 1: JSON allows no comment or trailing comma/],
    ['{"a": {"command": "x", "env": {"KEY": sk-secret}}}', /not valid JSON/],
    ['{"a": {"command": "x", "env": {"KEY=sk-secret": ""}}}', /env must have names/],
    ['{"a": {"command": "x"}, "b": {}}', /b: give exactly one/],
    ['{"a-b": {"command": "x"}, "a b": {"command": "x"}}', /both be called a_b/],
    ['{"governor": {"command": "x"}}', /must not start with governor/],
    ['{"a": {"command": "x", "env": {"KEY": "${input:key}"}}}', /placeholder/],
    ['{"a": {"type": "sse", "url": "http://127.0.0.1:1/sse"}}', /SSE transport/],
    ['{"a": {"url": "ftp://127.0.0.1/"}}', /its URL must be a whole URL/],
    ['{"a": {"url": "http://127.0.0.1:1", "headers": {"A": "sk-secret\\nB: c"}}}', /one line of ASCII/],
  ])('refuses all of %s', async (content, cause) => {
    const governor = await openTestGovernor();
    const { code, message } = await governor.ask('import_upstreams', { content });
    expect({ code, message }).toEqual({ code: 'INVALID_ARGUMENTS', message: expect.stringMatching(cause) });
    expect(message).not.toContain('sk-secret');
    expect((await governor.must('list_upstreams')).servers).toEqual([]);
  });

  test('works from the command line, with no app running', async () => {
    const dataDir = scratchDirectory();
    const file = join(dataDir, 'mcp.json');
    const { command, args } = unruly();
    writeFileSync(file, JSON.stringify({ mcpServers: { gone: missing } }));
    const add = ['--json', 'gateway', 'add', 'odd', '--env', 'API_KEY', '--', command, ...args];
    expect((await runCli(dataDir, add, { env: { API_KEY } })).json).toMatchObject({ state: 'connected' });
    expect((await runCli(dataDir, ['gateway', 'import', file])).stdout).toMatch(/ENOENT/);
    expect((await runCli(dataDir, ['op', 'odd__fail'])).stderr).toMatch(/Bad key \[hidden\]/);
  });
});

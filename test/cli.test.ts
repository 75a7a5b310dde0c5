import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { post, runCli, startServe } from './support/cli.ts';
import { PASSPHRASE } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';

function start() {
  const cwd = scratchDirectory();
  const dataDir = join(cwd, 'data');
  const cli = (words, options = {}) =>
    runCli(dataDir, Array.isArray(words) ? words : words.split(' '), options);
  return { cwd, dataDir, cli };
}

const DEMO_BUDGET = {
  spendable: '0',
  limited_by: 'session_cap',
  session_cap: '10000',
  per_call_cap: '3000',
  settled: '8000',
  held: '2000',
  available: '0',
};
const REFUSALS = ['PER_CALL_CAP_EXCEEDED', 'PRICE_CHANGED', 'SESSION_CAP_EXCEEDED'];
const refusalsIn = (rows) => rows.map(({ code }) => code).filter((code) => REFUSALS.includes(code));

test('the demo, its resumption, its report, and a second demo', async () => {
  const { cli } = start();
  const first = await cli('demo --session demo-1 --json');
  expect(first).toMatchObject({ code: 0, stderr: '' });
  expect(first.json).toMatchObject({
    status: 'COMPLETED',
    budget: DEMO_BUDGET,
    simulated_authorizations_this_run: 5,
    model_turns: 8,
    tool_calls: 11,
  });
  expect(refusalsIn(first.json.steps)).toEqual(REFUSALS);

  const resumed = (await cli('demo --session demo-1 --resume --json')).json;
  expect(resumed).toMatchObject({
    status: 'COMPLETED',
    budget: DEMO_BUDGET,
    simulated_authorizations_this_run: 0,
  });
  expect(refusalsIn(resumed.steps)).toEqual(REFUSALS);
  expect(await cli('demo --session demo-1')).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('already exists'),
  });

  const report = JSON.parse((await cli('report demo-1')).stdout);
  expect([report.budget, report.attempts.length, refusalsIn(report.attempts)]).toEqual([
    DEMO_BUDGET,
    8,
    REFUSALS,
  ]);
  expect(report.events.filter(({ kind }) => kind === 'AUTHORIZING')).toHaveLength(5);
  expect((await cli('report demo-1 --format csv')).stdout.trim().split('\n')).toHaveLength(5);

  expect((await cli('demo --session demo-2 --json')).json).toMatchObject({
    budget: DEMO_BUDGET,
    simulated_authorizations_this_run: 5,
  });
  expect((await cli('inbox --json')).json.count).toBe(0);
  expect((await cli('audit verify')).code).toBe(0);
});

test('other caps change the outcome, from .env or the shell, and the shell wins', async () => {
  const { cli, cwd } = start();
  writeFileSync(
    join(cwd, '.env'),
    '\ufeffGOVERNOR_SESSION_CAP=12000\r\nGOVERNOR_PER_CALL_CAP = "3000" # a comment\r\n',
  );
  expect((await cli('demo --json')).json.budget).toMatchObject({
    session_cap: '12000',
    settled: '10000',
    held: '2000',
  });

  const lower = await cli('demo --session low --json', { env: { GOVERNOR_SESSION_CAP: '4000' } });
  expect(lower.json).toMatchObject({
    simulated_authorizations_this_run: 2,
    budget: { settled: '2000', held: '2000' },
  });

  const higher = await cli('demo', { env: { GOVERNOR_SESSION_CAP: '20000' } });
  expect(higher).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('governor policy set sandbox --session-cap 20000'),
  });
  expect(
    (await cli(['policy', 'set', 'sandbox', '--session-cap', '0.02 USDC', '--json'])).json.session_cap,
  ).toBe('20000');
  await cli('policy set sandbox --minute-cap 400000');
  expect(await cli('resume low --json')).toMatchObject({ code: 2, json: { code: 'POLICY_CHANGED' } });
  expect((await cli('report low')).code).toBe(0);
  await cli('session accept-policy low');
  expect((await cli('resume low --json')).json.simulated_authorizations_this_run).toBe(0);

  expect(await cli('demo --json', { env: { GOVERNOR_MAX_TURNS: '3' } })).toMatchObject({
    code: 1,
    json: { status: 'TURN_LIMIT' },
  });
});

test.each(['report x', 'resume x', 'demo --session x --resume', 'audit verify'])(
  '`%s` never creates a missing ledger',
  async (words) => {
    const { cli, dataDir } = start();
    expect(await cli(words)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(join(dataDir, 'ledger.sqlite3')),
    });
    expect(existsSync(dataDir)).toBe(false);
  },
);

test('a corrupt ledger is refused by name, and left as it is', async () => {
  const { cli, dataDir } = start();
  await cli('status');
  const path = join(dataDir, 'ledger.sqlite3');
  writeFileSync(path, 'not a ledger');
  expect(await cli('demo --json')).toMatchObject({
    code: 2,
    json: { code: 'STORAGE_CORRUPT', message: expect.stringContaining(path) },
  });
  expect(readFileSync(path, 'utf8')).toBe('not a ledger');
});

test.each([
  ['nonsense --json', {}, /unknown command/],
  ['op get_policy {network} --json', {}, /JSON object/],
  ['policy set --session-cap 0.5 --json', {}, /atomic USDC/],
  ['serve --port 70000 --json', {}, /0 to 65535/],
  ['demo --json', { GOVERNOR_SESSION_CAP: '1e3' }, /GOVERNOR_SESSION_CAP must be/],
])('`%s` with %j is bad usage, told in one JSON value', async (words, env, cause) => {
  expect(await start().cli(words, { env })).toMatchObject({
    code: 2,
    json: { ok: false, message: expect.stringMatching(cause) },
  });
});

test('commands go through the running app, and work by themselves once it has crashed', async () => {
  const { cli, dataDir } = start();
  const app = await startServe(dataDir, ['--local-chain']);
  expect(Object.keys(app)).toEqual(
    expect.arrayContaining([
      'url',
      'chain_url',
      'facilitator_url',
      'vendor_url',
      'vendor_address',
      'fee_payer',
    ]),
  );

  const { token } = (await cli('agent add scout --json')).json;
  const { session_id } = (
    await post(app.url, token, 'start_session', { task: 'Red \u001b[31m\u009b alert', network: 'local' })
  ).data;
  expect(
    (
      await post(app.url, token, 'purchase_service', {
        session_id,
        service_id: 'vendor-summary',
        text: 'Hi.',
      })
    ).code,
  ).toBe('SETTLED');
  expect((await cli('vendor orders --json')).json.orders).toHaveLength(1);
  expect(
    await cli(['op', 'purchase_service', JSON.stringify({ session_id, service_id: 'none', text: 'Hi.' })]),
  ).toMatchObject({ code: 1 });
  for (const words of [`session show ${session_id}`, `report ${session_id}`]) {
    expect((await cli(words)).stdout).toContain('Red \\u001b[31m\\u009b alert');
  }

  app.child.kill('SIGKILL');
  await app.exited;
  expect((await cli('wallet show --json')).json.balances.usdc).toBe('99998000');
});

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 0],
])('serve ends cleanly on %s', async (signal, code) => {
  const { dataDir } = start();
  const app = await startServe(dataDir);
  app.child.kill(signal);
  expect(await app.exited).toBe(code);
  expect(existsSync(join(dataDir, 'owner.json'))).toBe(false);
});

test('the passphrase comes from stdin, and no file of a running app stands in for it', async () => {
  const { cli, dataDir } = start();
  const stdin = `${PASSPHRASE}\r\n`;
  expect((await cli('passphrase set --passphrase-stdin', { stdin })).code).toBe(0);
  await startServe(dataDir);
  expect((await cli('wallet unlock --passphrase-stdin --json', { stdin })).json.signing_unlocked).toBe(true);

  expect(await cli('policy set --session-cap 20000 --json')).toMatchObject({
    code: 1,
    json: { code: 'PASSPHRASE_REQUIRED' },
  });
  expect((await cli('policy set --session-cap 20000 --passphrase-stdin', { stdin })).code).toBe(0);
});

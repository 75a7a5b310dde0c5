import { existsSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { toolboxFor } from '../src/main/features/agents/agent/tools.ts';
import { operations } from '../src/main/api.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { runCli } from './support/cli.ts';
import { CONTEXT, openGoverned } from './support/governance.ts';
import { openTestGovernor, PASSPHRASE, skippingClock } from './support/governor.ts';

const TOOLS = [
  'declared_schema_version',
  'latest_drift_reports',
  'drift_reports_in_context',
  'run_drift_check',
  'release_quarantined_proposition',
];
const PATIENT = { timeout: 20_000 };

test('with no schema, governance is off and makes no file', async () => {
  const { ask, must, dataDir } = await openTestGovernor();
  expect((await ask('run_drift_check')).code).toBe('SCHEMA_NOT_DECLARED');
  expect((await must('get_governance')).content_hash).toBeNull();
  expect(existsSync(join(dataDir, 'facts.sqlite3'))).toBe(false);
});

test('a check reports what is undeclared in its scope, and moves no fact', async () => {
  const { buyer, state, must } = await openGoverned();
  await state('vendor(a). attribute(b, type, gadget). relation(a, sells, b).');
  await state('relation(c, is_a, widget). owes(a, c, 5).', { namespace: 'other' });
  const before = (await buyer.ask('logic_export')).data;
  expect(await must('run_drift_check', CONTEXT)).toMatchObject({
    ...CONTEXT,
    drifted_entity_types: ['gadget'],
    drifted_relationship_types: ['sells'],
    has_drift: true,
    declared_diff: null,
    sweep_impact: { empty: false, removed_entity_types: ['gadget'] },
  });
  const whole = {
    context_id: null,
    drifted_entity_types: ['gadget', 'widget'],
    drifted_relationship_types: ['owes', 'sells'],
  };
  expect(await must('run_drift_check')).toMatchObject(whole);
  expect((await must('latest_drift_reports')).reports).toMatchObject([whole]);
  expect((await must('drift_reports_in_context', CONTEXT)).reports).toMatchObject([CONTEXT]);
  expect((await buyer.ask('logic_export')).data).toEqual(before);

  await must('declare_schema', await must('draft_schema'));
  expect(await must('run_drift_check')).toMatchObject({ has_drift: false, has_any_change: false });
  expect((await must('list_schema_versions')).versions).toHaveLength(2);
});

test('the log has a default limit, an inclusive since and a cursor', async () => {
  let time = Date.now();
  const { must } = await openGoverned({ now: () => time });
  for (let index = 0; index < 23; index++, time++) await must('run_drift_check');
  const first = await must('latest_drift_reports', { since: ' ' });
  const second = await must('latest_drift_reports', { before: first.next });
  expect([first.reports.length, second.reports.length, second.next]).toEqual([20, 3, null]);
  const since = ` ${first.reports[1].captured_at} `;
  expect((await must('latest_drift_reports', { since })).reports).toEqual(first.reports.slice(0, 2));
});

test.each([
  ['latest_drift_reports', { limit: 0 }, /limit .* 1 to 200/],
  ['drift_reports_in_context', { ...CONTEXT, limit: 201 }, /limit .* 1 to 200/],
  ['latest_drift_reports', { since: 'yesterday' }, /since must be a time with its zone/],
  ['drift_reports_in_context', {}, /context_id must not be blank/],
  ['run_drift_check', { context_id: '' }, /context_id must not be blank/],
  ['release_quarantined_proposition', { ...CONTEXT, proposition_id: ' ' }, /proposition_id .* not blank/],
])('%s refuses %j with the bound', async (name, input, message) => {
  const reply = await (await openTestGovernor()).ask(name, input);
  expect([reply.code, reply.message]).toEqual(['INVALID_ARGUMENTS', expect.stringMatching(message)]);
});

test('a release changes one fact, and unknown, foreign and unheld ids look alike', async () => {
  const { state, sweep, held, addAgent } = await openGoverned();
  const steward = await addAgent('steward', { governance: true });
  const [one, other, unheld] = (await state('gadget(a). gadget(b). vendor(c).')).handles;
  const [guarded] = (await state('gadget(a).', { namespace: 'guards' })).handles;
  await sweep();
  await sweep({ context_id: 'buyer/guards' });
  const release = (proposition_id, context_id = 'buyer/default') =>
    steward.ask('release_quarantined_proposition', { context_id, proposition_id });

  expect((await release(one)).data).toMatchObject({
    proposition_id: one,
    status: 'active',
    quarantined: false,
  });
  const unknown = await release('f_0');
  expect(unknown.code).toBe('UNKNOWN_PROPOSITION');
  for (const reply of [release(one), release(unheld), release(guarded), release(other, 'nobody/default')])
    expect(await reply).toEqual(unknown);
  expect((await release(guarded, 'buyer/guards')).code).toBe('FORBIDDEN');
  expect((await held()).map(({ proposition_id }) => proposition_id)).toEqual([guarded, other]);
});

test('an agent sees and calls the tools only by a grant, which takes the passphrase', async () => {
  const governor = await openGoverned();
  const { buyer, must, ask } = governor;
  const server = await serve(governor, { port: 0, orAnyFree: false });
  onTestFinished(() => server.close());
  async function offered() {
    const headers = { authorization: `Bearer ${buyer.token}` };
    const { paths }: any = await (await fetch(`${server.url}/openapi.json`, { headers })).json();
    const mayGovern = await governor.hasGovernanceTools('buyer');
    const { declarations } = toolboxFor(
      operations,
      governor.dispatch,
      { id: null, agent_id: 'buyer' },
      { mayGovern },
    );
    return [TOOLS.filter((name) => paths[`/v1/${name}`]), declarations.map(({ name }) => name)];
  }
  const task = { name: 'check', schedule: 'every hour', tool: 'run_drift_check' };
  await must('set_passphrase', { new_passphrase: PASSPHRASE });

  expect(await offered()).toEqual([[], []]);
  for (const name of TOOLS) expect((await buyer.ask(name)).code).toBe('FORBIDDEN');
  expect((await buyer.ask('scheduler_create', task)).code).toBe('FORBIDDEN');
  expect((await ask('set_agent', { name: 'buyer', governance: true })).code).toBe('PASSPHRASE_REQUIRED');
  await must('set_agent', { name: 'buyer', governance: true }, { passphrase: PASSPHRASE });
  expect(await offered()).toEqual([TOOLS, TOOLS]);
  expect((await buyer.ask('run_drift_check', { context_id: 'default' })).data).toMatchObject(CONTEXT);
  expect((await buyer.ask('scheduler_create', task)).ok).toBe(true);
  expect((await buyer.ask('sweep_context', CONTEXT)).code).toBe('FORBIDDEN');

  const cli = await runCli(governor.dataDir, ['agent', 'set', 'buyer', '--no-governance', '--json']);
  expect(cli.code, cli.stderr).toBe(0);
  expect((await buyer.ask('run_drift_check')).code).toBe('FORBIDDEN');
});

test('an edited row grants nothing', async () => {
  const { dataDir, close } = await openGoverned();
  await close();
  new Sqlite(join(dataDir, 'ledger.sqlite3')).exec('UPDATE agents SET governance = 1').close();
  expect((await (await openTestGovernor({ dataDir })).as('buyer').ask('run_drift_check')).ok).toBe(false);
});

test('a check shows its progress while other calls are answered', async () => {
  const governor = await openGoverned();
  const { buyer, must } = governor;
  await buyer.ask('logic_assert', {
    facts: Array.from({ length: 2500 }, (_, name) => ({ type: 'entity', name })),
  });
  const seen = new Set();
  const look = async () => {
    for (const { done, total } of (await must('get_governance')).running) seen.add(`${done}/${total}`);
  };
  const looks: Promise<void>[] = [];
  const stop = governor.onChange(() => looks.push(look()));
  await must('run_drift_check');
  stop();
  await Promise.all(looks);
  expect([...seen]).toEqual(expect.arrayContaining(['1000/2500', '2000/2500', '2500/2500']));
});

test('a scheduled check states drift as a fact, which fires a trigger', async () => {
  const clock = skippingClock();
  const { buyer, state, must, sweep } = await openGoverned({ isDaemon: true, now: clock.now });
  const stated = async (namespace) => JSON.stringify((await buyer.ask('logic_reflect', { namespace })).data);
  await buyer.ask('governor_enable');
  const added = await buyer.ask('logic_constrain', {
    namespace: 'governance',
    rule: 'drifted(Name) :- schema_drift(_, entity_type, Name).',
    trigger: {
      tool: 'logic_assert',
      args: { namespace: 'alerts', facts: [{ key: 'drifted', value: { $ref: 'match.Name' } }] },
    },
  });
  expect(added.ok, added.message).toBe(true);
  expect((await buyer.ask('logic_assert', { facts: ['schema_drift(a, b, c).'] })).ok).toBe(false);
  await state('gadget(g).');
  await must('run_drift_check', { context_id: 'buyer/empty' });
  await must('schedule_drift_checks', { every_minutes: 60 });
  await expect.poll(() => stated('alerts'), PATIENT).toContain('context(drifted, gadget)');

  await expect.poll(async () => (await must('latest_drift_reports')).reports.length, PATIENT).toBe(1);
  await sweep();
  expect(await stated('governance')).not.toContain('gadget');
  clock.skip(3_600_000);
  await must('schedule_drift_checks', { every_minutes: 60 });
  await expect.poll(async () => (await must('latest_drift_reports')).reports.length, PATIENT).toBe(2);
});

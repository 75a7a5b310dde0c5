import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startServe } from '../support/cli.ts';
import { ROOMY } from '../support/governor.ts';
import { psql, startPostgres } from '../support/postgres.ts';
import { BUY } from '../support/scheduler.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { openInstance, PATIENTLY } from '../support/team.ts';

test('two instances fire each due time once, through a kill of either and a restart of the database', async () => {
  const server = await startPostgres();
  onTestFinished(() => server.close());
  const serve = () =>
    startServe(join(scratchDirectory(), 'data'), [], { env: { GOVERNOR_DATABASE_URL: server.url } });
  const kill = ({ child, exited }) => child.kill('SIGKILL') && exited;
  const operator = await openInstance(server.url);
  await operator.must('set_policy', { ...ROOMY, approval_above: '2000' });
  const agent = await operator.addAgent();
  const [first, second] = [await serve(), await serve()];

  // One task fires throughout. The other is half way through a firing at each fault, because it awaits an approval.
  const create = async (action: object) =>
    (await agent.ask('scheduler_create', { schedule: 'every 1 second', ...action })).data.id;
  const step = (service_id: string) => ({ tool: 'purchase_service', args: { service_id, text: 'A plan.' } });
  const [ticking, planned] = [
    await create(BUY),
    await create({ plan: [step('summary'), step('overpriced')], max_fires: 3 }),
  ];
  const firingsOf = async (id: string) =>
    (await operator.must('scheduler_history', { id, limit: 100 })).firings.filter(
      ({ status }) => status !== 'skipped',
    );
  const awaited = () => psql(server.url, "SELECT id FROM purchases WHERE code = 'APPROVAL_PENDING'");

  const faults = [
    () => kill(first).then(serve),
    () => kill(second).then(serve),
    () => server.crash().then(server.start),
  ];
  for (const fault of faults) {
    await expect.poll(awaited, PATIENTLY).not.toBe('');
    const before = (await firingsOf(ticking)).length;
    await fault();
    await expect.poll(async () => (await firingsOf(ticking)).length, PATIENTLY).toBeGreaterThan(before + 1);
    await operator.must('decide_approval', { attempt_id: awaited(), decision: 'approve' });
  }
  const statuses = async (id: string) => new Set((await firingsOf(id)).map(({ status }) => status));
  await expect.poll(() => statuses(planned), PATIENTLY).toEqual(new Set(['succeeded']));
  psql(server.url, 'UPDATE tasks SET max_fires = fire_count');
  await expect.poll(() => statuses(ticking), PATIENTLY).toEqual(new Set(['succeeded']));

  expect(await firingsOf(planned)).toHaveLength(3);
  for (const id of [ticking, planned]) {
    const firings = await firingsOf(id);
    expect(new Set(firings.map(({ due_at }) => due_at)).size).toBe(firings.length);
    expect((await operator.must('scheduler_history', { id })).task.fire_count).toBe(firings.length);
    const paid = psql(
      server.url,
      `SELECT id FROM purchases WHERE session_id = '${id}' AND status = 'SETTLED'`,
    );
    expect(paid.split('\n').toSorted()).toEqual(
      firings.flatMap(({ steps }) => steps.map(({ attempt_id }) => attempt_id)).toSorted(),
    );
  }
  await operator.must('verify_audit');
}, 180_000);

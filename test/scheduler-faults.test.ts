import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOMY } from './support/governor.ts';
import { BUY, eventually, HOUR_MS, openScheduling } from './support/scheduler.ts';

test('after a jump of 12 hours, 40 schedules catch up once each, a few at a time, under the caps', async () => {
  const { governor, create, jump, firings, attempts } = await openScheduling();
  await governor.must('set_policy', { network: 'sandbox', agent_daily_cap: '60000' });
  const tasks = [];
  for (let count = 0; count < 40; count++) tasks.push(await create());

  let mostRunning = 0;
  async function countRunning() {
    const { data } = await governor.ask('scheduler_list');
    const running = data?.tasks.filter(({ last_firing }) => last_firing?.status === 'running') ?? [];
    mostRunning = Math.max(mostRunning, running.length);
  }
  const stop = governor.onChange(() => void countRunning());
  jump(12 * HOUR_MS);
  await firings(tasks[5].id, 1);
  stop();
  for (const { id } of tasks) expect(await firings(id, 1)).toMatchObject([{ cause: 'catch-up' }]);

  const codes = (await attempts()).map(({ code }) => code);
  expect(codes).toEqual([...Array(30).fill('SETTLED'), ...Array(10).fill('AGENT_CAP_EXCEEDED')]);
  expect([1, 2]).toContain(mostRunning);
});

test('times that pass while Governor is not running fire once at its start', async () => {
  const { governor, clock, create } = await openScheduling();
  const tasks = [await create({ schedule: 'in 10 minutes' }), await create({ schedule: '*/30 * * * *' })];
  await governor.close();
  clock.skip(3 * HOUR_MS);

  const { firings, taskOf } = await openScheduling({ dataDir: governor.dataDir, clock });
  for (const { id } of tasks)
    expect((await firings(id, 1))[0]).toMatchObject({ cause: 'catch-up', code: 'SETTLED' });
  expect(await taskOf(tasks[0].id)).toMatchObject({ status: 'completed', next_times: [] });
});

test('a clock that is set back fires nothing twice, even when the task is timed afresh', async () => {
  const { agent, create, jump, firings, taskOf, attempts } = await openScheduling();
  const { id, next_times } = await create();
  jump(HOUR_MS);
  await firings(id, 1);
  jump(-HOUR_MS);
  expect((await taskOf(id)).next_fire_at).toBe(next_times[1]);

  await agent.ask('scheduler_pause', { id });
  expect((await agent.ask('scheduler_resume', { id })).data.next_fire_at).toBe(next_times[0]);
  jump(HOUR_MS);
  await eventually(async () =>
    expect(await taskOf(id)).toMatchObject({ next_fire_at: next_times[1], fire_count: 1 }),
  );
  expect(await attempts()).toHaveLength(1);
});

test('of two daemons on one directory, only one fires', async () => {
  const first = await openScheduling();
  const second = await openScheduling({ dataDir: first.governor.dataDir, clock: first.clock });
  const { id } = await second.create({ schedule: 'now' });
  await second.firings(id, 1);
  expect(await first.attempts()).toMatchObject([{ code: 'SETTLED' }]);
});

test('a firing killed after any of its commits is resumed, and pays for each step once', async () => {
  const setUp = await openScheduling({ isDaemon: false });
  const { dataDir } = setUp.governor;
  await setUp.governor.must('set_policy', { network: 'sandbox', ...ROOMY });
  const buy = (text) => ({ ...BUY, args: { service_id: 'summary', text } });

  const tasks = [];
  for (let commit = 1, survived = false; !survived; commit++) {
    const task = await setUp.create({
      schedule: 'in 2 days',
      plan: [buy(`Text ${commit}.`), buy({ $ref: 'steps.step1.output' })],
    });
    const script = join(import.meta.dirname, 'support/dying-firing.ts');
    const { signal, stdout, stderr } = spawnSync(process.execPath, [
      script,
      JSON.stringify({ dataDir, commit, id: task.id }),
    ]);
    expect(signal, String(stderr)).toBe('SIGKILL');
    survived = stdout.length > 0;
    tasks.push(task);
  }
  // Queued, then for each step: begun, held, settled.
  expect(tasks.length).toBeGreaterThan(7);
  await setUp.governor.close();

  const { jump, firings, attempts, taskOf } = await openScheduling({ dataDir });
  await eventually(async () => {
    for (const { id } of tasks) expect((await taskOf(id)).last_firing.status).toMatch(/waiting|succeeded/);
  });
  // A payment that was held and never sent is freed when its transaction expires, and then made.
  jump(120_000);
  for (const { id, session_id } of tasks) {
    expect(await firings(id, 1)).toMatchObject([{ status: 'succeeded' }]);
    const paid = (await attempts()).filter(
      (one) => one.session_id === session_id && one.status !== 'RELEASED',
    );
    expect(paid).toMatchObject([{ status: 'SETTLED' }, { status: 'SETTLED' }]);
  }
});

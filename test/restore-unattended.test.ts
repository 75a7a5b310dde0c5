import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { operations } from '../src/main/api.ts';
import { PAYING_TOOLS } from '../src/main/features/backup/restore/unattended.ts';
import { unattendedOperation } from '../src/main/features/automation/steps/prepare.ts';
import { fromMatch, loopOf, openLoop } from './support/loop.ts';
import { backUp, restoreAndOpen } from './support/restore.ts';
import { HOUR_MS, openScheduling } from './support/scheduler.ts';

const settledIn = async (governor) => (await governor.must('get_overview')).settled;

async function restoreAndRun({ dataDir, close }, backup: string, now: () => number) {
  await close();
  const restored = await restoreAndOpen(dataDir, backup);
  await restored.must('unfreeze');
  await restored.close();
  return { ...(await openScheduling({ dataDir, now })), result: restored.result };
}

test('every tool with which a task can pay is known to a restore', () => {
  const paying = operations.filter(({ name, effect }) => {
    try {
      return effect === 'spend' && unattendedOperation(operations, name);
    } catch {
      return false;
    }
  });
  expect(new Set(paying.map(({ name }) => name))).toEqual(new Set(PAYING_TOOLS));
});

test('a schedule goes on from where it was, one that was cancelled stays so, and a new one is named as lost', async () => {
  const { governor, agent, clock, create, jump, firings } = await openScheduling();
  const { id } = await create({ max_fires: 3 });
  const cancelled = await create();
  const backup = await backUp(governor);
  await agent.ask('scheduler_cancel', { id: cancelled.id });
  await create({ name: 'nightly', schedule: 'every 3 days' });
  for (const count of [1, 2]) {
    jump(HOUR_MS);
    await firings(id, count);
  }

  const after = await restoreAndRun(governor, backup, clock.now);
  expect(after.result.lost).toContain('1 schedule: buyer/nightly.');
  expect((await after.taskOf(cancelled.id)).status).toBe('cancelled');
  expect(await after.taskOf(id)).toMatchObject({ status: 'active', fire_count: 2 });
  clock.skip(HOUR_MS);
  await after.governor.wake();
  await after.firings(id, 1);
  expect([(await after.taskOf(id)).status, await settledIn(after.governor)]).toEqual(['completed', '6000']);
});

test('a trigger that has paid since the backup is paused, and once resumed pays only for a new match', async () => {
  const { governor, clock, state, watch, outcomes } = await openLoop();
  const buying = { tool: 'purchase_service', args: { service_id: 'summary', text: fromMatch('X') } };
  await watch('buy(X) :- lead(X).', buying);
  await watch('idle(X) :- other(X).', buying);
  const backup = await backUp(governor);
  for (const lead of ['first', 'second']) await state(`lead(${lead}).`);
  await outcomes('buy', 2);

  const after = await restoreAndRun(governor, backup, clock.now);
  const loop = loopOf(after.governor);
  expect(after.result.held.join()).toMatch(/paused.*: buyer\/buy\./);
  expect([(await loop.trigger('buy')).status, (await loop.trigger('idle')).status]).toEqual([
    'paused',
    'active',
  ]);

  await after.governor.must('governor_resume_trigger', { agent_id: 'buyer', name: 'buy' });
  await loop.state('lead(third).');
  await loop.outcomes('buy', 1);
  expect([await loop.matches('buy'), await settledIn(after.governor)]).toEqual([[{ X: 'third' }], '6000']);
});

test('where the ledger is gone, whatever can pay is paused and the rest is not', async () => {
  const { governor, create } = await openScheduling();
  const [paying, free] = [await create(), await create({ tool: 'logic_worlds', args: {} })];
  const backup = await backUp(governor);
  await governor.close();
  writeFileSync(join(governor.dataDir, 'ledger.sqlite3'), 'What a failing disk left.');

  const restored = await restoreAndOpen(governor.dataDir, backup);
  const statusOf = async ({ id }) => (await restored.must('scheduler_history', { id })).task.status;
  expect([await statusOf(paying), await statusOf(free)]).toEqual(['paused', 'active']);
});

const content = JSON.stringify({
  name: 'digest',
  steps: [{ id: 'buy', tool: 'purchase_service', args: { service_id: 'summary', text: 'Some text.' } }],
});

test('a workflow run since the backup is kept, and pays nothing when it is asked for again', async () => {
  const { governor, agent, clock } = await openScheduling();
  const backup = await backUp(governor);
  await agent.ask('workflow_run', { content, run_id: 'monday' });

  const after = await restoreAndRun(governor, backup, clock.now);
  const again = await after.agent.ask('workflow_run', { content, run_id: 'monday' });
  expect(again, again.message).toMatchObject({ data: { status: 'completed' } });
  expect(await settledIn(after.governor)).toBe('2000');
});

test("the facts that the operator's guards read are shown as the ledger has them", async () => {
  const { governor, clock } = await openScheduling();
  const guards = { namespace: 'guards' };
  const { handles } = await governor.must('logic_assert', { ...guards, facts: ['trusted(bob)'] });
  await governor.must('logic_assert', { ...guards, facts: ['trusted(carol)'] });
  const backup = await backUp(governor);
  await governor.must('logic_forget', { ...guards, handles });
  await governor.must('logic_assert', { ...guards, facts: ['blocked(eve)'] });

  const after = await restoreAndRun(governor, backup, clock.now);
  const { results } = await after.governor.must('logic_query', {
    ...guards,
    query: 'trusted(X) ; blocked(X)',
  });
  expect([results, after.result.lost]).toEqual([[{ X: 'carol' }, { X: 'eve' }], []]);
});

test('a workflow whose run was lost with the loop database replays its purchases', async () => {
  const { governor, agent, clock } = await openScheduling();
  const backup = await backUp(governor);
  await agent.ask('workflow_run', { content });
  await governor.close();
  rmSync(join(governor.dataDir, 'loop.sqlite3'));

  const after = await restoreAndRun(governor, backup, clock.now);
  const again = await after.agent.ask('workflow_run', { content });
  expect(again, again.message).toMatchObject({ data: { status: 'completed' } });
  expect(await settledIn(after.governor)).toBe('2000');
});

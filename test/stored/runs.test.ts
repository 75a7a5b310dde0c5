import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { openTestGovernor } from '../support/governor.ts';
import { eventually } from '../support/scheduler.ts';
import { clockOf, copyOf, RELEASES } from '../support/stored.ts';
import { buyEach, fileOf, texts, watching } from '../support/workflows.ts';

const [release] = RELEASES;

/** Opens what format 1 stored, after `statements` have changed its loop database in that format. */
async function upgrade(statements = '') {
  const dataDir = copyOf(release.folder);
  new Sqlite(join(dataDir, 'loop.sqlite3')).exec(statements).close();
  const governor = await openTestGovernor({ dataDir, now: clockOf(release), isDaemon: true });
  const spent = async (session_id: string) =>
    (await governor.as('buyer').ask('get_budget', { session_id })).budget.settled;
  return { governor, spent, ...watching(governor) };
}

const SECOND_STEP = JSON.stringify({
  id: 'next',
  tool: 'purchase_service',
  args: { service_id: 'summary', text: { $ref: 'steps.step1.output' } },
});

test.each([
  ['before its purchase was recorded', "status = 'running', steps = '[]'"],
  ['between two steps', "status = 'running'"],
  [
    'while its payment was held',
    "status = 'waiting', code = 'PAYMENT_PENDING', steps = json_set(steps, '$[0].ok', json('false'), '$[0].code', 'PAYMENT_PENDING', '$[0].data.status', 'AUTHORIZING')",
  ],
])('a firing that the upgrade cut off %s goes on, and pays for each step once', async (_when, state) => {
  const { governor, spent } = await upgrade(
    `UPDATE firings SET ${state}, ended_at = NULL,
       action = (SELECT json_insert(action, '$.steps[#]', json('${SECOND_STEP}')) FROM triggers)`,
  );
  const firings = async () =>
    (await governor.as('buyer').ask('governor_trigger_history', { name: 'unread' })).data.firings;
  await eventually(async () => expect(await firings()).toMatchObject([{ status: 'succeeded' }]));
  const [{ steps }] = await firings();
  expect(steps).toMatchObject([
    { id: 'step1', ok: true },
    { id: 'next', data: { output: 'rates' } },
  ]);
  expect(await spent(steps[1].data.session_id)).toBe('4000');
});

test('a run that had not recorded its purchases at the upgrade gets them without paying', async () => {
  const { governor, spent, results } = await upgrade(
    `DELETE FROM workflow_results WHERE position > 0;
     UPDATE workflow_runs SET status = 'failed', step = 0, position = 1, tallies = json_set(tallies, '$[0].done', 1)`,
  );
  const { data } = await governor.as('buyer').ask('workflow_resume', { run_id: 'job' });
  expect(data).toMatchObject({ status: 'completed', steps: [{ done: 3 }] });
  expect((await results('job')).map(({ value }) => value)).toEqual(texts(3));
  expect(await spent('job')).toBe('6000');
});

test('a row that is added to a run of format 1 is all that is bought', async () => {
  const { governor } = await upgrade();
  const job = { content: fileOf([buyEach()]), inputs: { texts: texts(4) } };
  expect((await governor.as('buyer').ask('workflow_run', job)).message).toMatch(
    /may repeat up to 3 purchases for 0.006 USDC/,
  );
  expect((await governor.as('buyer').ask('workflow_run', { ...job, reuse: true })).budget.settled).toBe(
    '2000',
  );
});

import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, spawnCli, startServe } from './support/cli.ts';
import { openTestGovernor, ROOMY, skippingClock } from './support/governor.ts';
import { eventually } from './support/scheduler.ts';
import { scratchDirectory } from './support/scratch.ts';
import { buyEach, fileOf, LOCAL, texts, watching } from './support/workflows.ts';

function saved(name: string, content: string): string {
  const path = join(scratchDirectory(), name);
  writeFileSync(path, content);
  return path;
}

test.each([
  ['sandbox', 'summary', 900],
  ['local', 'vendor-summary', 40],
])(
  'a run on %s that is killed goes on at the next start, and pays for each item once',
  async (network, service, count) => {
    const before = await openTestGovernor();
    await before.must('set_policy', { network, ...ROOMY });
    const content = fileOf([buyEach(service, { concurrency: 4, fallback: LOCAL })], { network });
    const args = [
      'workflow',
      saved('w.json', content),
      '--file',
      `texts=${saved('texts.txt', texts(count).join('\n'))}`,
    ];
    const { child, exited } = spawnCli(before.dataDir, args);
    await eventually(async () =>
      expect((await watching(before).attempts('SETTLED')).length).toBeGreaterThan(4),
    );
    child.kill('SIGKILL');
    await exited;
    const [{ run_id, status, budget }] = (await before.must('workflow_list')).runs;
    expect(status).toBe('interrupted');
    expect(Number(budget.settled)).toBeLessThan(2000 * count);
    await before.close();

    const clock = skippingClock();
    const governor = await openTestGovernor({ dataDir: before.dataDir, isDaemon: true, now: clock.now });
    const { status: statusOf, attempts, results } = watching(governor);
    await eventually(async () => {
      const run = await statusOf(run_id);
      // A payment that the kill cut off is freed only once its transaction has expired.
      if (run.status === 'waiting') {
        clock.skip(40_000);
        await governor.must('reconcile');
      }
      expect(run, run.message).toMatchObject({ status: 'completed', steps: [{ done: count, fallback: 0 }] });
    });
    expect((await attempts('SETTLED')).map(({ input_preview }) => input_preview).toSorted()).toEqual(
      texts(count).toSorted(),
    );
    expect((await results(run_id)).map(({ amount }) => amount)).toEqual(Array(count).fill('2000'));
    if (network === 'local') {
      const vendor = await governor.must('vendor_status', {}, { caller: { role: 'vendor' } });
      expect(vendor.revenue).toBe(String(2000 * count));
    }
    await governor.must('verify_audit');
  },
);

/** A command whose run buys two items and then waits, until the third is approved. */
async function startWaitingCommand() {
  const governor = await openTestGovernor();
  await governor.must('set_policy', { ...ROOMY, approval_above: '2000' });
  const costly = { id: 'last', tool: 'purchase_service', args: { service_id: 'overpriced', text: 'A.' } };
  const file = saved('w.json', fileOf([buyEach(), costly]));
  const args = ['workflow', file, '--json', '--input', 'texts=["a","b"]'];
  const { attempts } = watching(governor);
  const held = async () => (await attempts('RESERVED')).filter(({ code }) => code === 'APPROVAL_PENDING');
  const untilHeld = () => eventually(async () => expect(await held()).toHaveLength(1));
  const approve = async () =>
    governor.must('decide_approval', { attempt_id: (await held())[0].attempt_id, decision: 'approve' });
  const command = spawnCli(governor.dataDir, args);
  await untilHeld();
  return { governor, args, command, held, untilHeld, approve, settled: () => attempts('SETTLED') };
}

test('Ctrl+C stops a run, and the same command finishes it', async () => {
  const { governor, args, command, held, untilHeld, approve, settled } = await startWaitingCommand();
  command.child.kill('SIGINT');
  expect([await command.exited, await held()]).toEqual([130, []]);

  const again = runCli(governor.dataDir, args);
  await untilHeld();
  await approve();
  expect(await again).toMatchObject({ code: 0, json: { status: 'completed' } });
  expect(await settled()).toHaveLength(3);
});

test('a run that completed after its command ended is shown by the same command, which then asks before it buys anew', async () => {
  const { governor, args, command, approve, settled } = await startWaitingCommand();
  command.child.kill('SIGKILL');
  await command.exited;
  await approve();
  await openTestGovernor({ dataDir: governor.dataDir, isDaemon: true });
  const runs = async () => (await governor.must('workflow_list')).runs;
  await eventually(async () => expect(await runs()).toMatchObject([{ status: 'completed' }]));
  const [{ run_id }] = await runs();

  expect(await runCli(governor.dataDir, args)).toMatchObject({ code: 0, json: { run_id } });
  expect(await settled()).toHaveLength(3);
  const again = await runCli(
    governor.dataDir,
    args.filter((arg) => arg !== '--json'),
  );
  expect(again.code).not.toBe(0);
  expect(again.stderr).toMatch(/would repeat 3 purchases for [\d.]+ USDC.*--reuse, --fresh/);
  expect((await runCli(governor.dataDir, [...args, '--reuse'])).json).toMatchObject({
    status: 'completed',
    budget: { settled: '0' },
  });
});

test('--url reaches a running Governor as its operator, or as the agent that has the token', async () => {
  const governor = await openTestGovernor();
  const { token } = await governor.addAgent();
  const { url } = await startServe(governor.dataDir);
  const out = join(scratchDirectory(), 'out.csv');
  const elsewhere = () => join(scratchDirectory(), 'data');
  const review = ['workflow', resolve('examples/workflows/document-review.json'), '--url', url, '--json'];
  const large = saved(
    'large.csv',
    `title,text,confidential\n${texts(150)
      .map((title) => `${title},${'word '.repeat(2000)},yes\n`)
      .join('')}`,
  );
  const env = { GOVERNOR_TOKEN: token };

  const [operator, agent, stranger, mistaken] = await Promise.all([
    runCli(governor.dataDir, review),
    runCli(elsewhere(), [...review, '--out', out, '--file', `documents=${large}`], { env }),
    runCli(elsewhere(), review),
    runCli(governor.dataDir, [
      'workflow',
      saved('bad.json', fileOf([buyEach('summary', { tool: 'buy' })])),
      '--check',
    ]),
  ]);
  expect(operator).toMatchObject({ code: 0, json: { agent_id: 'workflow', budget: { settled: '6000' } } });
  expect(agent).toMatchObject({ code: 0, json: { agent_id: 'buyer', code: 'OUTPUTS_TOO_LARGE' } });
  expect(readFileSync(out, 'utf8')).toContain('excerpt,150,Text 150.,done');
  expect(stranger).toMatchObject({ code: 2, json: { code: 'APP_UNREACHABLE' } });
  expect(mistaken).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/step "buy": tool: There is no tool/),
  });
});

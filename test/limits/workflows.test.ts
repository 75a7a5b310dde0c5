import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readInput } from '../../src/main/features/automation/workflows/file/inputs.ts';
import { openCore } from '../support/limits-core.ts';
import { list, nested, refuse, type Row, tryEach, x } from '../support/limits.ts';
import { eventually, HOUR_MS, openScheduling } from '../support/scheduler.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { buyEach, fileOf, ref } from '../support/workflows.ts';

async function openWorkflows() {
  const core = await openCore();
  const run = (content: string, more = {}) =>
    core.ask('workflow_run', { content, wait_seconds: 600, ...more });
  return {
    ...core,
    run,
    check: (content: string, inputs = {}) => core.ask('workflow_price', { content, inputs }),
    /** Outputs that are too large do not fail their run. */
    output: async (outputs: object, text: string) => {
      const content = fileOf([FREE], { inputs: { text: { type: 'text' } }, outputs });
      const ended = await run(content, { inputs: { text } });
      return ended.outputs ?? refuse(ended.message);
    },
  };
}

const FREE = { id: 'a', tool: 'get_budget' };
const freeSteps = (count: number) => list(count, (at) => ({ ...FREE, id: `s${at}` }));
const HEAD = 'name: A\nsteps: [{id: a, tool: get_budget}]\n';
const tableOf = (names: string[], type = 'text?') => ({
  type: 'table',
  columns: Object.fromEntries(names.map((name) => [name, type])),
});
const named = (count: number) => list(count, (at) => `c${at}`);
const rowsOf = (count: number) => `c0\n${'a\n'.repeat(count)}`;

function saved(name: string, text: string): string {
  const path = join(scratchDirectory(), name);
  writeFileSync(path, text);
  return path;
}

/** The oldest of so many runs is still there once another has begun. */
const endedRuns = (kind: string, step: object): Row<any> => [
  `runs that ${kind}`,
  1000,
  async (n, { agent, ask, upTo }) => {
    const start = (at: number) => agent.ask('workflow_run', { content: fileOf([step]), run_id: `r${at}` });
    await upTo(2, start);
    await upTo(n, (from, many) => Promise.all(list(many, (at) => start(from + at))), 20);
    await agent.ask('workflow_run', {
      content: fileOf([kind === 'completed' ? FAILING : FREE]),
      run_id: `other${n}`,
    });
    await ask('workflow_status', { run_id: 'r1' });
    await ask('workflow_status', { run_id: 'r0' });
  },
  /no run "r0"/,
];
const FAILING = { id: 'a', tool: 'purchase_service', args: { service_id: 'nothing', text: 'A.' } };

tryEach(
  'workflows',
  openWorkflows,
  [
    ["a workflow's characters", 1_000_000, (n, { check }) => check(`${HEAD}#`.padEnd(n, 'x'))],
    ["a workflow's steps", 100, (n, { run }) => run(fileOf(freeSteps(n)))],
    [
      'its steps within a loop',
      100,
      (n, { check }) => check(fileOf([FREE, { id: 'b', for_each: [1], steps: freeSteps(n - 1) }])),
    ],
    ["a workflow's nesting", 32, (n, { run }) => run(fileOf([FREE], { outputs: nested(n - 1) }))],
    [
      'its anchors and aliases',
      1000,
      (n, { check }) => check(`${HEAD}outputs: {a: [&a 1${', *a'.repeat(n - 1)}]}`),
    ],
    [
      'concurrency',
      64,
      (n, { run }) => run(fileOf([{ ...FREE, for_each: list(n, String), concurrency: n }])),
    ],
    ['outputs', 1_000_000, (n, { output }) => output({ a: ref('inputs.text') }, x(n - '{"a":""}'.length))],
    [
      'a $join',
      1_000_000,
      (n, { run }) => {
        const step = { ...FREE, if: { value: { $join: [ref('inputs.text'), 'x'], with: ' ' }, empty: true } };
        return run(fileOf([step], { inputs: { text: { type: 'text' } } }), { inputs: { text: x(n - 2) } });
      },
    ],
    [
      'a result',
      1_000_000,
      (n, { run }) => {
        const step = {
          id: 'a',
          tool: 'purchase_service',
          args: { service_id: 'price-change', text: 'A.' },
          fallback: { value: ref('inputs.text') },
        };
        return run(fileOf([step], { inputs: { text: { type: 'text' } } }), { inputs: { text: x(n - 2) } });
      },
    ],
    [
      "a file's bytes",
      1_000_000,
      (n, { operate }) => operate('open_workflow', { path: saved('a.yaml', `${HEAD}#`.padEnd(n, 'x')) }),
    ],
  ],
  [
    [
      "a workflow's values and marks",
      200_000,
      (n, { check }) => check(`${HEAD}outputs: {a: [${'1,'.repeat(99_988).concat(n % 2 ? '1' : '')}]}`),
    ],
    [
      "a run's items",
      100_000,
      (n, { run }) =>
        run(
          fileOf([
            {
              id: 'a',
              for_each: ref('inputs.texts'),
              concurrency: 64,
              tool: 'purchase_service',
              args: { service_id: 'summary', text: ref('item') },
              pick: 'output',
            },
          ]),
          { inputs: { texts: list(n, String) } },
        ),
    ],
    [
      'unfinished runs',
      100,
      async (n, { operate, run, upTo }) => {
        await operate('set_policy', { approval_above: '1' });
        const step = (text: string) => ({
          id: 'a',
          tool: 'purchase_service',
          args: { service_id: 'summary', text },
        });
        await upTo(n, (at) => run(fileOf([step(String(at))]), { fresh: true, wait_seconds: 0 }));
      },
    ],
    [
      "a table file's bytes",
      16_000_000,
      (n, { operate }) =>
        operate('open_workflow_table', {
          path: saved('a.csv', 'c0\n'.padEnd(n, 'x')),
          columns: { c0: 'text' },
        }),
    ],
    [
      'cells in defaults',
      100_000,
      (n, { check }) =>
        check(
          fileOf([FREE], {
            inputs: {
              a: { ...tableOf(named(100)), default: rowsOf(999) },
              b: { ...tableOf(named(1)), default: rowsOf(n - 99_900) },
            },
          }),
        ),
    ],
    [
      'cells in all inputs',
      2_000_000,
      (n, { check }) =>
        check(fileOf([FREE], { inputs: { a: tableOf(named(100)), b: tableOf(named(1)) } }), {
          a: rowsOf(19_999),
          b: rowsOf(n - 1_999_900),
        }),
    ],
    [
      'all inputs as JSON',
      64_000_000,
      (n, { run }) => {
        const table = tableOf(['c0', ...named(9).map((name) => name.padEnd(90, 'x'))]);
        const row = JSON.stringify(readInput(table as any, rowsOf(1))).length - '[]'.length;
        const content = fileOf([FREE], { inputs: { a: table, b: { type: 'text' } } });
        return run(content, { inputs: { a: rowsOf(70_000), b: x(n - 70_000 * row - '""'.length) } });
      },
    ],
    [
      'what is scheduled, in thousands of characters',
      99,
      (n, { ask }) =>
        ask('workflow_schedule', { content: `${HEAD}#`.padEnd(n * 1000, 'x'), schedule: 'every hour' }),
      /100000/,
    ],
    endedRuns('completed', FREE),
    endedRuns('failed', FAILING),
  ],
);

test('purchases go on while a large table is read, and its mistake is still placed', async () => {
  const { buy, check } = await openWorkflows();
  const content = fileOf([FREE], { inputs: { a: tableOf(named(20), 'number?') } });
  await check(content, { a: 'c0' });
  let isRead = false;
  const reading = check(content, { a: `c0\n${'1\n'.repeat(20_000)}one` }).finally(() => (isRead = true));
  for (let at = 0; at < 3; at++) await buy({ text: `Text ${at}.` });
  expect(isRead).toBe(false);
  await expect(reading).rejects.toThrow('Input "a": Line 20002, c0: "one" is not a plain number');
});

test('a firing waits for its run for a day, and no longer', async () => {
  const { governor, jump, attempts, firings, historyOf } = await openScheduling();
  await governor.must('set_policy', { approval_above: '1000' });
  const { id } = await governor.must('workflow_schedule', {
    content: fileOf([buyEach()]),
    schedule: 'hourly',
  });
  const [realNow, startMs] = [performance.now.bind(performance), performance.now()];
  jump(HOUR_MS);
  await eventually(async () => expect(await attempts()).toHaveLength(3));

  // Approvals go by the ledger's clock, so the run is still waiting when the firing's own clock has moved a day.
  const clock = vi.spyOn(performance, 'now').mockReturnValue(startMs + 24 * HOUR_MS);
  onTestFinished(() => clock.mockRestore());
  await sleep(600);
  expect((await historyOf(id)).firings).toMatchObject([{ status: 'running' }]);
  clock.mockImplementation(() => realNow() + 24 * HOUR_MS);
  expect(await firings(id, 1)).toMatchObject([{ code: 'WAITING' }]);
});

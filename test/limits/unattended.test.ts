import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually } from '../support/gemini-governor.ts';
import { openCore, openStillCore } from '../support/limits-core.ts';
import { kept, LEFT_OUT, list, refuse, type Row, sized, tryEach, x } from '../support/limits.ts';
import { fileOf } from '../support/workflows.ts';

const FREE = { id: 'a', tool: 'get_budget' };
const freeSteps = (count: number) => list(count, (at) => ({ ...FREE, id: `s${at}` }));
const hourly = (more: object) => ({ schedule: 'every hour', ...more });
const countOf = async (ask, goal: string) =>
  (await ask('logic_query', { query: `aggregate_all(count, ${goal}, N)` })).results[0].N;

async function runNow(ask, plan: object[]) {
  const { id } = await ask('scheduler_create', hourly({ plan }));
  return ask('scheduler_run_now', { id });
}

/** A step whose output is so long, as JSON. */
async function stepGiving(characters: number, ask) {
  const namespace = `n${characters}`;
  const args = { namespace, query: 'a(_, A)', limit: 1000 };
  const store = (at: number, length: number) =>
    ask('logic_assert', { namespace, facts: [{ predicate: 'a', args: [at, x(length)] }] });
  const size = async () => JSON.stringify(await ask('logic_query', args)).length;
  for (let at = 1; at < characters / 15_200; at++) await store(at, 15_150);
  const { handles } = await store(0, 1);
  const missing = characters - (await size());
  await ask('logic_forget', { namespace, handles });
  await store(0, 1 + missing);
  expect(await size()).toBe(characters);
  return { id: 'a', tool: 'logic_query', args };
}

tryEach(
  'tasks',
  openCore,
  [
    [
      'days of delay',
      3660,
      (n, { ask }) => ask('scheduler_preview', { schedule: `in ${n} days` }),
      /10 years/,
    ],
    [
      'an interval, in ms below 2 s',
      1000,
      (n, { ask }) => ask('scheduler_preview', { schedule: `every ${2000 - n} ms` }),
      /1 second/,
    ],
    ["an action's steps", 20, (n, { ask }) => ask('scheduler_create', hourly({ plan: freeSteps(n) }))],
    [
      "an action's characters",
      100_000,
      (n, { ask }) =>
        ask(
          'scheduler_create',
          hourly({ plan: sized(n, (text) => [{ tool: 'logic_assert', args: { facts: [text] } }]) }),
        ),
    ],
  ],
  [
    [
      "a step's output in the history",
      2000,
      async (n, { ask }) => {
        const [{ data }] = (await runNow(ask, [await stepGiving(n, ask)])).steps;
        expect(data.beginning?.length ?? 500).toBe(500);
        kept(data.results);
      },
      LEFT_OUT,
    ],
    [
      'what a step hands on',
      1_000_000,
      async (n, { ask }) => {
        const text = { $ref: 'steps.a.total', as: 'text', default: 'Nothing.' };
        const { steps } = await runNow(ask, [
          await stepGiving(n, ask),
          { tool: 'summarize_local', args: { text } },
        ]);
        expect(steps).toHaveLength(2);
      },
    ],
    [
      'ended tasks',
      200,
      async (n, { ask, upTo }) => {
        await upTo(n, async (at) => {
          const { id } = await ask('scheduler_create', hourly({ name: `t${at}`, tool: 'logic_worlds' }));
          await ask('scheduler_cancel', { id });
        });
        // They are cleared as a task is made.
        await ask('scheduler_create', hourly({ tool: 'logic_worlds' }));
        kept((await ask('scheduler_list', { limit: 1000 })).tasks.some(({ name }) => name === 't0'));
      },
      LEFT_OUT,
    ],
  ],
);

async function openLoop() {
  const core = await openStillCore({ isDaemon: true });
  await core.ask('governor_enable');
  return { ...core, refs: [] as string[] };
}

/** Makes so many calls, each in a millisecond of its own. */
const calling = (n: number, { upTo, clock, session, refs }) =>
  upTo(n, async () => {
    clock.skip(1);
    refs.push((await session.ask('get_budget')).cache_ref);
  });

tryEach(
  'the loop',
  openCore,
  [
    [
      'percepts',
      50,
      async (n, { ask, upTo }) => {
        await ask('governor_enable', {});
        await upTo(n, (at) =>
          ask('governor_add_percept', { name: `p${at}`, tool: 'list_guards', path: 'data.guards' }),
        );
      },
    ],
  ],
  [
    [
      'triggers',
      200,
      (n, { ask, upTo }) =>
        upTo(n, (at) =>
          ask('logic_constrain', { rule: `t${at}(X) :- tag(X, a).`, trigger: { tool: 'logic_worlds' } }),
        ),
    ],
    [
      "a trigger's matches",
      20_000,
      (n, { ask }) =>
        ask('logic_constrain', {
          rule: `t${n}(X) :- between(1, ${n}, X).`,
          trigger: { tool: 'logic_worlds' },
        }),
    ],
  ],
);

tryEach(
  'what the loop keeps',
  openLoop,
  [
    [
      'results',
      200,
      async (n, loop) => {
        await calling(n, loop);
        loop.clock.skip(60_000);
        await loop.ask('governor_result', { cache_ref: loop.refs[0] });
      },
    ],
  ],
  [
    [
      "a result's characters",
      100_000,
      async (n, { agent }) => {
        const outline = (length: number) => {
          const inputs = Object.fromEntries(
            list(50, (at) => [`a${at}`, { type: 'text', description: x(at === 0 ? length : 1930) }]),
          );
          return agent.ask('workflow_check', { content: fileOf([FREE], { inputs }) });
        };
        const reply = await outline(1 + n - JSON.stringify((await outline(1)).data).length);
        expect(JSON.stringify(reply.data)).toHaveLength(n);
        kept(reply.cache_ref);
      },
      LEFT_OUT,
    ],
    ...['tool_executed', 'tool_result_cached'].map((name): Row<any> => [
      `facts of ${name}`,
      10_000,
      async (n, loop) => {
        await calling(n, loop);
        const count = await countOf(loop.ask, `${name}(_, _, _, _)`);
        expect(count).toBe(10_000);
        kept(count === n);
      },
      LEFT_OUT,
    ]),
    [
      'changes of 50 percepts, for 1,000 in all',
      20,
      async (n, { ask, buy, governor, session, clock, upTo }) => {
        const percept = { tool: 'get_budget', args: { session_id: session.id }, path: 'budget.settled' };
        await upTo(n, async (at) => {
          if (at === 0)
            for (const name of list(50, (index) => `p${index}`))
              await ask('governor_add_percept', { name, ...percept });
          await buy({ text: `Text ${at}.` });
          clock.skip(30_000);
          await eventually(
            async () => (await governor.wake(), countOf(ask, `percept_changed(_, ${2000 * at}, _, _)`)),
          ).toBe(50);
        });
        expect(await countOf(ask, 'percept_changed(_, _, _, _)')).toBe(1000);
        kept(await countOf(ask, 'percept_changed(_, 0, _, _)'));
      },
      LEFT_OUT,
    ],
    [
      'tasks with sensors, which all keep their period',
      100,
      async (n, { ask, buy, session, clock, upTo }) => {
        const sensor = {
          tool: 'get_budget',
          args: { session_id: session.id },
          path: 'budget.settled',
          every_seconds: 5,
        };
        await upTo(n, () =>
          ask('scheduler_create', {
            schedule: 'when this amount grows by 9000',
            sensor,
            tool: 'logic_worlds',
          }),
        );
        await buy({ text: 'A.' });
        clock.skip(5000);
        const values = async () =>
          new Set((await ask('scheduler_list', { limit: 1000 })).tasks.map(({ value }) => value));
        await expect.poll(values, { timeout: 5000, interval: 500 }).toEqual(new Set([2000]));
      },
    ],
    [
      'failed readings that a task outlasts',
      2,
      async (n, { ask, clock, upTo }) => {
        const task = async () => (await ask('scheduler_list')).tasks.find(({ name }) => name === 'watching');
        await upTo(n, async (at) => {
          if (at === 0) {
            const { handles } = await ask('logic_assert', { facts: ['level(1).'] });
            const sensor = { tool: 'logic_query', args: { query: 'level(N)' }, path: 'data.results.0.N' };
            await ask('scheduler_create', {
              name: 'watching',
              schedule: 'when this amount grows by 5',
              sensor,
              tool: 'logic_worlds',
            });
            await sleep(1500);
            await ask('logic_forget', { handles });
          }
          clock.skip(30_000);
          await sleep(2500);
        });
        const { status, reason } = await task();
        if (status !== 'active') refuse(reason);
      },
      /failed 3 times in a row/,
    ],
    [
      "a trigger's firings",
      100,
      async (n, { ask, governor, clock, upTo }) => {
        const history = async () =>
          (await ask('governor_trigger_history', { name: 'seen', limit: 1000 })).firings;
        await upTo(n, async (at) => {
          if (at === 0)
            await ask('logic_constrain', { rule: 'seen(X) :- lead(X).', trigger: { tool: 'logic_worlds' } });
          clock.skip(2000);
          await ask('logic_assert', { facts: [`lead(${at}).`] });
          await governor.triggersChecked();
          await eventually(async () => (await history())[0]).toMatchObject({
            match: { X: at },
            status: 'succeeded',
          });
        });
        kept((await history()).length === n);
      },
      LEFT_OUT,
    ],
    [
      'seconds that a firing waits',
      20 * 60 - 1,
      async (n, { ask, agent, clock }) => {
        const { id } = await ask('scheduler_create', {
          schedule: 'every day',
          tool: 'purchase_service',
          args: { service_id: 'timeout', text: `Text ${n}.` },
        });
        await agent.ask('scheduler_run_now', { id });
        clock.skip(n * 1000);
        await sleep(2500);
        const [{ status, code }] = (await ask('scheduler_history', { id })).firings;
        if (status !== 'waiting') refuse(`It ${status} with ${code}`);
      },
      /failed with PAYMENT_UNCERTAIN/,
    ],
  ],
);

import { expect } from 'vitest';
import { toolboxFor } from '../../src/main/features/agents/agent/tools.ts';
import { operations } from '../../src/main/api.ts';
import { ok } from '../../src/shared/reply.ts';
import { startGemini } from '../support/gemini-governor.ts';
import { FOR_EVER, inJson } from '../support/gemini-stand-in.ts';
import { openCore } from '../support/limits-core.ts';
import { answeredIn, kept, LEFT_OUT, list, type Row, sized, tryEach, x } from '../support/limits.ts';

async function openModel() {
  const gemini = await startGemini();
  const core = await openCore({ env: gemini.env });
  const run = (input = {}) => core.operate('run_task', { task: 'A task.', ...input });
  return { ...core, gemini, run };
}

/** How many of the namespace's facts the model is shown. */
const shown = (name: string, most: number, input: object): Row<any> => [
  `facts shown for ${name}`,
  most,
  async (n, { agent, ask, gemini }) => {
    await ask('logic_assert', { facts: list(n, (at) => `lead(seen${at}).`) });
    await agent.ask(name, input);
    const seen = new Set(JSON.stringify(gemini.requests.at(-1).body).match(/seen\d+/g));
    expect(seen.size).toBe(most);
    kept(seen.size === n);
  },
  LEFT_OUT,
];

tryEach(
  'the agent',
  openModel,
  [
    [
      'a page of a transcript',
      200,
      (n, { operate, session }) => operate('get_transcript', { session_id: session.id, limit: n }),
    ],
    [
      'a text that a host reports, with the mark of a cut',
      20_001,
      (n, { ask, session }) =>
        ask('sync_transcript', { session_id: session.id, line: { kind: 'user', text: x(n) } }),
      /20000/,
    ],
    [
      'a text in a transcript',
      20_000,
      async (n, { gemini, operate, run }) => {
        gemini.script({ text: x(n) });
        const { session_id } = await run();
        const { entries } = await operate('get_transcript', { session_id });
        kept(entries.some(({ text }) => text === x(n)));
      },
      LEFT_OUT,
    ],
  ],
  [
    [
      'runs at once',
      32,
      (n, { gemini, operate, upTo }) => {
        gemini.script({ pause: FOR_EVER });
        return upTo(n, () => operate('start_run', { task: 'A task.' }));
      },
    ],
    ...(['turns', 'tool_calls'] as const).map((what): Row<any> => [
      `${what} by default`,
      what === 'turns' ? 8 : 16,
      (n, { gemini, run }) => {
        const calls = list(what === 'turns' ? 1 : n, () => ['get_budget']);
        gemini.script(...list(what === 'turns' ? n - 1 : 1, () => ({ calls })), { text: 'Done.' });
        return run();
      },
    ]),
    [
      'tokens by default',
      499_999,
      (n, { gemini, run }) => {
        gemini.script({ calls: [['get_budget']], inputTokens: n - 25 }, { text: 'Done.' });
        return run();
      },
      /500000/,
    ],
    [
      'seconds for a turn',
      30,
      (n, { gemini, run }) =>
        answeredIn(n, (delay) => {
          gemini.script(() => delay().then(() => ({ text: 'Done.' })));
          return run();
        }),
    ],
    [
      'seconds for a run',
      120,
      async (n, { gemini, operate, run }) => {
        await operate('set_gemini_settings', { model_timeout_seconds: 300 });
        await answeredIn(n, (delay) => {
          gemini.script(() => delay().then(() => ({ text: 'Done.' })));
          return run();
        });
      },
    ],
    [
      'seconds that a server may ask it to wait',
      10,
      (n, { gemini, run }) => {
        const faults = [{ error: { status: 503, retryDelay: `${n}s` } }];
        gemini.script(() => faults.pop() ?? { text: 'Done.' });
        return run();
      },
      /503/,
    ],
    [
      'attempts that a resumed run is told of',
      100,
      async (n, { gemini, operate, run, upTo }) => {
        let told: unknown[] = [];
        await upTo(
          n,
          async (from, many) => {
            await operate('set_gemini_settings', { max_tool_calls: 100 });
            const calls = list(many, (at) => [
              'purchase_service',
              { service_id: 'summary', text: `Text ${from + at}.` },
            ]);
            gemini.script({ calls }, { text: 'Done.' });
            await (from === 0 ? run({ session_id: 'run' }) : operate('resume_run', { session_id: 'run' }));
          },
          100,
        );
        gemini.script(({ briefing }) => ((told = briefing.earlier_attempts), { text: 'Done.' }));
        await operate('resume_run', { session_id: 'run' });
        expect(told).toHaveLength(100);
        kept(told.length === n);
      },
      LEFT_OUT,
    ],
  ],
);

tryEach('the model', () => null, [
  [
    "a result's characters",
    100_000,
    async (n) => {
      const reply = ok(sized(n, (text) => ({ text })));
      const tools = toolboxFor(operations, async () => reply, { id: 'a', agent_id: 'a' });
      kept((await tools.call({ name: 'get_budget', args: {} }, new AbortController().signal)) === reply);
    },
    LEFT_OUT,
  ],
]);

tryEach(
  'plain language',
  openModel,
  [],
  [
    shown('logic_statement', 40, { statement: 'A lead' }),
    shown('logic_forget', 100, { pattern: 'lead' }),
    [
      'requests in a day',
      500,
      (n, { ask, gemini, upTo }) => {
        gemini.translate = () => inJson({ understood: 'So.', items: ['entity(a)'] });
        return upTo(n, () => ask('logic_statement', { statement: 'There is A' }));
      },
    ],
  ],
);

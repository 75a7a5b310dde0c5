import { expect, test } from 'vitest';
import { openCore, openStillCore } from '../support/limits-core.ts';
import { kept, LEFT_OUT, list, type Row, tryEach, x } from '../support/limits.ts';

const guard = (at: number) => ({ name: `g${at}`, rule: `deny('No') :- ${at} < 0.` });
const keyed = (from: number, many: number, value: unknown = 1) =>
  list(many, (at) => ({ key: from + at, value }));
const countOf = async (ask, goal: string) =>
  (await ask('logic_query', { query: `aggregate_all(count, ${goal}, N)` })).results[0].N;
const SCHEMA = { content: 'name: a\ntypes: {b: {}}' };

/** A ledger predicate's bound, where `add` makes one more of its facts. */
const ledgerFacts = (name: string, most: number, add: (at: number, core) => unknown): Row<any> => [
  `facts of ${name}`,
  most,
  async (n, core) => {
    await core.upTo(n, (from, many) => Promise.all(list(many, (at) => add(from + at, core))), 500);
    const count = await countOf(core.ask, `${name}(_, _, _, _, _, _, _)`);
    expect(count).toBe(most);
    kept(count === n);
  },
  LEFT_OUT,
];
const buying =
  (service: string) =>
  (at: number, { session }) =>
    session.buy(service, `Text ${at}.`);

tryEach(
  'the store',
  openCore,
  [
    [
      "a clause's characters",
      16_384,
      (n, { ask }) => ask('logic_assert', { facts: [`a(X) :- X = ${x(n - 13)}.`] }),
    ],
    [
      'namespaces',
      100,
      (n, { ask, upTo }) => upTo(n, (at) => ask('logic_assert', { namespace: `n${at}`, facts: ['a.'] })),
    ],
    [
      'predicates',
      2000,
      (n, { ask }) => ask('logic_assert', { facts: [list(n, (at) => `p${at}(a).`).join(' ')] }),
    ],
    [
      'rules',
      2000,
      (n, { ask }) => ask('logic_assert', { facts: [list(n, (at) => `p(X) :- X = ${at}.`).join(' ')] }),
    ],
    ['imported Prolog', 100_000, (n, { ask }) => ask('logic_import', { content: 'a.'.padEnd(n) })],
  ],
  [
    [
      'one write',
      50_000,
      (n, { ask }) =>
        ask('logic_assert', {
          facts: list(n, (at) => `a(${at}).`).reduce(
            (texts, one, at) => texts.with(at % 10, texts[at % 10] + one + ' '),
            list(10, () => ''),
          ),
        }),
    ],
    [
      "an agent's export",
      100_000,
      async (n, { ask, upTo }) => {
        await upTo(n, (at, many) => ask('logic_import', { facts: keyed(at, many) }), 100_000);
        await ask('logic_export', {});
      },
    ],
    [
      "an agent's entries",
      1_000_000,
      (n, { ask, upTo }) => upTo(n, (at, many) => ask('logic_import', { facts: keyed(at, many) }), 100_000),
    ],
    [
      "an agent's characters",
      128_000_000,
      async (n, { ask, upTo }) => {
        // Each is stored as JSON, of which the padding is what the rest leaves.
        const fact = (at: number, length: number) => ({
          predicate: 'a',
          args: [String(at).padEnd(length - '[""]'.length, 'x')],
        });
        await upTo(
          8000,
          (from, many) => ask('logic_assert', { facts: list(many, (at) => fact(from + at, 16_000)) }),
          500,
        );
        expect(await countOf(ask, 'a(_)')).toBe(8000);
        if (n > 128_000_000) await ask('logic_assert', { facts: ['a(1).'] });
      },
    ],
  ],
);

tryEach(
  'queries',
  openCore,
  [
    [
      'supporting facts',
      50,
      async (n, { ask }) => {
        await ask('logic_assert', { facts: [`${list(n, (at) => `a(${at}).`).join(' ')}`] });
        const { support } = await ask('logic_query', { query: 'findall(X, a(X), _)', support: true });
        kept(support[0].length === n);
      },
      LEFT_OUT,
    ],
  ],
  [
    [
      'waiting queries',
      1000,
      (n, { ask }) => Promise.all(list(n + 1, () => ask('logic_query', { query: 'true' }))),
    ],
    [
      "millions of characters in a goal's answers",
      4,
      async (n, { ask }) => {
        await ask('logic_assert', { facts: [`a(${x(9900)}).`] });
        await ask('logic_query', { query: `between(1, ${n * 100}, _), a(A)`, limit: 1000 });
      },
      /PROLOG_LIMIT/,
    ],
    ledgerFacts('purchase', 50_000, buying('summary')),
    ledgerFacts('payment', 50_000, buying('summary')),
    ledgerFacts('failure', 50_000, buying('timeout')),
    ledgerFacts('refusal', 5000, buying('nothing')),
    ledgerFacts('budget', 5000, (at, { agent }) => at > 0 && agent.session()),
  ],
);

const DAY = 86_400;
const isDaemon = (name: string, seconds: number, service: string): Row<any> => [
  `seconds that ${name} is kept`,
  seconds - 1,
  async (n, { ask, session, clock, upTo }) => {
    if (n < seconds) await session.buy(service);
    await upTo(n, (_, more) => clock.skip(more * 1000), n);
    kept(await countOf(ask, `${name}(_, _, _, _, _, _, _)`));
  },
  LEFT_OUT,
];

tryEach(
  "the ledger's facts",
  openStillCore,
  [],
  [
    isDaemon('purchase', 31 * DAY, 'summary'),
    isDaemon('payment', 31 * DAY, 'summary'),
    isDaemon('failure', 31 * DAY, 'timeout'),
    isDaemon('refusal', DAY, 'nothing'),
  ],
);

tryEach(
  'guards',
  openCore,
  [["an agent's guards", 20, (n, { ask, upTo }) => upTo(n, (at) => ask('set_guard', guard(at)))]],
  [
    [
      "the operator's guards",
      100,
      (n, { operate, upTo }) => upTo(n, (at) => operate('set_guard', guard(at))),
    ],
    [
      'their facts',
      10_000,
      (n, { operate, upTo }) =>
        upTo(
          n,
          (at, many) => operate('logic_assert', { namespace: 'guards', facts: keyed(at, many) }),
          10_000,
        ),
    ],
    [
      'facts behind a denial',
      6,
      async (n, { ask, session }) => {
        await ask('logic_assert', { namespace: 'guards', facts: list(n, (at) => `a(${at}).`) });
        await ask('set_guard', { name: 'a', rule: "deny('No') :- findall(X, a(X), _)." });
        const { message } = await session.buy('summary', `Text ${n}.`);
        expect(message.match(/a\(\d\)/g)).toHaveLength(6);
        kept(!message.includes('not shown'));
      },
      LEFT_OUT,
    ],
    [
      'attempts in a backtest',
      100,
      async (n, { buy, operate, upTo }) => {
        await upTo(n, (at) => buy({ text: `Text ${at}.` }));
        kept((await operate('backtest_guard', { rule: "deny('No')." })).checked === n);
      },
      LEFT_OUT,
    ],
  ],
);

tryEach(
  'governance',
  openCore,
  [
    [
      'a page of drift reports',
      200,
      async (n, { operate }) => {
        await operate('declare_schema', SCHEMA);
        await operate('latest_drift_reports', { limit: n });
      },
    ],
    [
      'a declaration',
      200_000,
      (n, { operate }) => operate('declare_schema', { content: 'name: a\ntypes: {b: {}}\n#'.padEnd(n, 'x') }),
    ],
    ...(['types', 'relationships'] as const).map((kind): Row<any> => [
      `${kind} in a report`,
      100,
      async (n, { ask, operate }) => {
        await operate('declare_schema', SCHEMA);
        await ask('logic_assert', { facts: list(n, (at) => `p${at}(${kind === 'types' ? 'a' : 'a, b'}).`) });
        const report = await operate('run_drift_check');
        expect(report[kind === 'types' ? 'drifted_entity_types' : 'drifted_relationship_types']).toHaveLength(
          100,
        );
        kept(!report.truncated);
      },
      LEFT_OUT,
    ]),
  ],
  [
    [
      'reports',
      20_000,
      async (n, { operate, upTo }) => {
        await operate('declare_schema', SCHEMA);
        await upTo(n, () => operate('run_drift_check'));
        kept((await operate('latest_drift_reports', { before: 2 })).reports.length);
      },
      LEFT_OUT,
    ],
  ],
);

test.runIf(process.env.SLOW_LIMITS)(
  'a goal has all of its 800 ms, and then the next is answered',
  async () => {
    const { ask } = await openCore();
    await ask('logic_query', { query: 'true' });
    const start = performance.now();
    await expect(ask('logic_query', { query: 'between(1, inf, _), fail' })).rejects.toThrow(
      /PROLOG_TIMEOUT.*(800 ms|0\.8 s)/,
    );
    expect(performance.now() - start).toBeGreaterThan(800);
    expect(await ask('logic_query', { query: 'A = 1' })).toMatchObject({ results: [{ A: 1 }] });
  },
);

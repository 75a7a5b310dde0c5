import { expect, test } from 'vitest';
import { HOME, openLogic, SETTING } from '../../../../test/support/logic.ts';
import type { Watermark, Setting } from './types.ts';

const fact = (name: string, ...args: any[]) => ({ name, args });
const valuesOf = (answers: object[]) => answers.flatMap((bindings) => Object.values(bindings));

test("answers follow additions, removals and quarantine, another connection's too", async () => {
  const logic = openLogic();
  const writer = openLogic({ dataDir: logic.dataDir });
  const ask = async () => valuesOf(await logic.ask('q(X)'));
  expect(await ask()).toEqual([]);
  const [one, two, , rule] = (await writer.consult('p(1). p(2). p(3). q(X) :- p(X).')).entries.map(
    ({ handle }) => [handle],
  );
  expect(await ask()).toEqual([1, 2, 3]);
  await writer.write(HOME, { remove: { handles: two } });
  await writer.setStatus(HOME, one!, 'quarantined');
  await writer.consult('p(1).');
  expect(await ask()).toEqual([3]);
  await writer.setStatus(HOME, one!, 'active');
  expect(await ask()).toEqual([3, 1]);
  await writer.setStatus(HOME, rule!, 'quarantined');
  expect(await ask()).toEqual([]);
});

test('a query sees its sources alone, and nothing stored can speak for a fact feed', async () => {
  const logic = openLogic();
  const other = { ...HOME, namespace: 'other' };
  await logic.consult('p(home). paid(forged). paid(X) :- p(X).');
  await logic.consult('p(other).', other);
  const factFeed = logic.factFeed('paid/1');
  const ask = async (goal: string, ...sources: Setting['sources']) =>
    valuesOf(await logic.ask(goal, { sources }));

  expect(await ask('p(X)', { world: other })).toEqual(['other']);
  expect(await ask('p(X)', { world: HOME }, { world: other }, { rules: 'p(inline).' })).toEqual([
    'home',
    'other',
    'inline',
  ]);
  expect(await ask('p(X)', { world: HOME }, { facts: [fact('p', 'given')] })).toEqual(['given']);
  expect(await ask('paid(X)', { world: HOME }, { factFeed })).toEqual([]);
  expect(await ask('paid(X)', { world: other })).toEqual([]);

  for (const key of ['a', 'b', 'c']) factFeed.put(key, fact('paid', key));
  expect(await ask('paid(X)', { factFeed })).toEqual(['a', 'b', 'c']);
  factFeed.remove('b');
  factFeed.put('a', fact('paid', 'again'));
  expect(await ask('paid(X)', { factFeed })).toEqual(['c', 'again']);
  for (let key = 0; key < 2000; key++) {
    factFeed.put(String(key), fact('paid', key));
    factFeed.remove(String(key));
  }
  expect(await ask('paid(X)', { factFeed })).toEqual(['c', 'again']);
  expect(() => factFeed.put('x', fact('other', 1))).toThrow('not declared');
  factFeed.close();
  await expect(ask('paid(X)', { factFeed })).rejects.toThrow('closed');
});

test('data is never read as Prolog', async () => {
  const logic = openLogic();
  const values = [
    "x'). halt. p('",
    'X',
    '__proto__',
    '1',
    1,
    '',
    '\0\ud800',
    ['a', [1.5]],
    { functor: 'f', args: ['_'] },
  ];
  await logic.write(HOME, { facts: values.map((value, index) => fact('p', value, index)) });
  for (const [index, Value] of values.entries()) {
    expect(await logic.ask(`p(Value, N), N = ${index}`)).toEqual([{ Value, N: index }]);
    expect(await logic.ask({ functor: 'p', args: [Value, { variable: 'N' }] })).toEqual([{ N: index }]);
  }
  expect(await logic.ask('?- p("X", N), now(Now).', { now: 42 })).toEqual([{ N: 1, Now: 42 }]);
});

test('an answer names the facts behind it, and none from a branch that failed', async () => {
  const logic = openLogic();
  const { entries } = await logic.consult(`
    vendor(acme). vendor(bolt). excused(bolt, 0).
    risky(V) :- vendor(V), \\+ excused(V, _), aggregate_all(count, failed(V, _), N), N >= 2.`);
  const factFeed = logic.factFeed('failed/2');
  for (const [at, name] of ['acme', 'bolt', 'acme', 'bolt'].entries())
    factFeed.put(`k${at}`, fact('failed', name, at));
  const sources = [{ world: HOME }, { factFeed }];
  expect((await logic.query({ ...SETTING, sources, goal: 'risky(V)', support: true })).answers).toEqual([
    {
      bindings: { V: 'acme' },
      support: [
        { ...fact('vendor', 'acme'), handle: entries[0]!.handle },
        { ...fact('failed', 'acme', 0), handle: 'k0' },
        { ...fact('failed', 'acme', 2), handle: 'k2' },
      ],
    },
  ]);
  expect([...(await logic.dependencies('risky(V), now(T), reachable(V, _)', sources))].sort()).toEqual([
    'excused/2',
    'failed/2',
    'now/1',
    'relation/3',
    'risky/1',
    'vendor/1',
  ]);
});

test('the graph helpers end on cycles', async () => {
  const logic = openLogic();
  await logic.consult(
    'relation(a, owns, b). relation(b, owns, c). relation(c, pays, a). relation(a, pays, c).',
  );
  for (const [goal, found] of [
    ['neighbors(a, X)', [['b', 'c']]],
    ['neighbors(a, pays, X)', [['c']]],
    ['reachable(a, X)', ['b', 'c', 'a']],
    ['reachable(X, owns, c)', ['a', 'b']],
    ['path(b, a, X)', [['b', 'c', 'a']]],
    ['path(a, z, X)', []],
  ] as const) {
    expect(valuesOf(await logic.ask(goal)), goal).toEqual(found);
  }
});

test('aggregates are exact over many facts, and answers stop at the limit', async () => {
  const logic = openLogic();
  const factFeed = logic.factFeed('n/1');
  for (let value = 1; value <= 20_000; value++) factFeed.put(String(value), fact('n', value * 1_000_003));
  const sources = [{ factFeed }];
  const goal = `aggregate_all(count, n(_), Count), aggregate_all(sum(_X), n(_X), Sum), aggregate_all(max(_X), n(_X), Max),
    findall(_X, n(_X), _All), length(_All, Count), sum_list(_All, Sum), max_list(_All, Max)`;
  expect(await logic.ask(goal, { sources })).toEqual([
    { Count: 20_000, Sum: 200_010_600_030_000, Max: 20_000_060_000 },
  ]);
  expect(await logic.query({ ...SETTING, sources, goal: 'n(X)', limit: 1 })).toEqual({
    answers: [{ bindings: { X: 1_000_003 } }],
    truncated: true,
  });
  const { results } = await logic.check({
    ...SETTING,
    sources,
    goals: [{ goal: 'n(X)' }],
    since: { stored: 0, supplied: 0 },
    limit: 1,
  });
  expect(results).toMatchObject([{ answers: [{ bindings: { X: 1_000_003 } }] }]);
});

test('a check since a mark gives what is new, or says that it gave everything', async () => {
  const logic = openLogic();
  const factFeed = logic.factFeed('paid/1');
  await logic.consult(
    'vendor(a). vendor(b). barred(c). vendor(c). good(V) :- vendor(V), paid(V), \\+ barred(V).',
  );
  for (const name of ['a', 'c']) factFeed.put(name, fact('paid', name));
  let since: Watermark | undefined;
  async function check() {
    const { watermark, results } = await logic.check({
      ...SETTING,
      sources: [{ world: HOME }, { factFeed }],
      goals: [{ goal: 'good(V)' }],
      since,
    });
    since = watermark;
    const { answers, complete } = results[0] as any;
    return [complete ? 'all' : 'new', ...answers.map(({ bindings }: any) => bindings.V)].join(' ');
  }

  expect(await check()).toBe('all a');
  expect(await check()).toBe('new');
  for (const name of ['a', 'b', 'd']) factFeed.put(name, fact('paid', name));
  expect(await check()).toBe('new b');
  await logic.consult('vendor(d).');
  expect(await check()).toBe('new d');
  await logic.write(HOME, { remove: { predicate: 'barred/1' } });
  expect(await check()).toBe('all a b c d');
  await logic.consult('good(e) :- vendor(a).');
  expect(await check()).toBe('all a b c d e');
});

test('askers take turns, and a full queue refuses its owner alone', async () => {
  const logic = openLogic();
  const order: string[] = [];
  const ask = (asker: string) => logic.ask('true', { asker }).then(() => order.push(asker));
  const flood = Promise.allSettled(Array.from({ length: 1010 }, () => ask('ada')));
  await ask('bob');
  expect(order).toEqual(['ada', 'bob']);
  await logic.close();
  const codes = (await flood).map((one) => one.status === 'rejected' && one.reason.code);
  expect(new Set(codes)).toEqual(new Set([false, 'SHUTTING_DOWN', 'PROLOG_BUSY']));
});

// What stock Tau does wrong, or lets a query do to its host.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pl from 'tau-prolog';
import { expect, test, vi } from 'vitest';
import { BUILT_IN } from '../src/main/features/logic/language/built-ins.ts';
import { termText } from '../src/main/features/logic/language/write.ts';
import { HOME, openLogic, SETTING } from './support/logic.ts';
import { scratchDirectory } from './support/scratch.ts';
import { onTestFinished } from './support/teardown.ts';

const RUNAWAYS = `
  kept(yes).
  loop :- loop.
  left(X) :- left(X), kept(X).
  count(N) :- M is N + 1, count(M).
  double(0, _, X, X) :- !.
  double(N, How, X, Z) :- twice(How, X, Y), M is N - 1, double(M, How, Y, Z).
  twice(text, X, Y) :- atom_concat(X, X, Y).
  twice(term, X, f(X, X)).`;
/** One step that never ends, and needs no memory. */
const ENDLESS_STEP = 'double(60, term, a, _A), double(60, term, a, _B), _A == _B';

const codeOf = (asked: Promise<unknown>) =>
  asked.then(
    () => 'answered',
    (error) => error.code,
  );

test('no query reaches a file, a stream, a flag or the process', async () => {
  const logic = openLogic();
  const scratch = scratchDirectory();
  writeFileSync(join(scratch, 'program.pl'), 'leaked(yes).');
  const [program, output] = ['program.pl', 'output'].map((name) => termText(join(scratch, name)));

  for (const goal of [
    `open(${program}, read, S), read(S, X)`,
    `open(${output}, write, S)`,
    `consult(${program})`,
    `[${program}]`,
    `use_module(${program})`,
    'use_module(library(os))',
    'shell(true)',
    'halt(7)',
    'current_prolog_flag(argv, X)',
    'write(x), nl',
    'read(X)',
    'assertz(system:leaked(yes))',
    'catch(true, _, true)',
    'call_cleanup(true, true)',
    'replicate(a, 100000000, L)',
  ]) {
    expect(await codeOf(logic.ask(goal)), goal).toBe('INVALID_PROLOG');
    expect(await codeOf(logic.consult(`rule :- ${goal}.`)), goal).toBe('INVALID_PROLOG');
    // A batch is checked in the child alone.
    const { results } = await logic.check({ ...SETTING, goals: [{ goal }] });
    expect(results, goal).toMatchObject([{ error: { code: 'INVALID_PROLOG' } }]);
  }
  for (const text of [
    `:- initialization(open(${output}, write, _)).`,
    join(scratch, 'program.pl'),
    'lists:append(a, b, c).',
  ]) {
    expect(await codeOf(logic.consult(text)), text).toBe('INVALID_PROLOG');
    expect(await codeOf(logic.ask('true', { sources: [{ rules: text }] })), text).toBe('INVALID_PROLOG');
  }
  expect(await logic.ask('leaked(X)')).toEqual([]);
  expect(readdirSync(scratch)).toEqual(['program.pl']);
});

test("none of Tau's other predicates exists, and every one on the allowlist does", async () => {
  const logic = openLogic();
  const errorsOf = async (predicates: string[]) => {
    const goals = predicates.map((predicate) => {
      const [, functor, arity] = /^(.*)\/(\d+)$/.exec(predicate)!;
      return { goal: { functor: functor!, args: Array(Number(arity)).fill('nothing') } };
    });
    return (await logic.check({ ...SETTING, goals })).results.map((result) =>
      'error' in result ? result.error : { code: `${result.answers.length} answers`, message: '' },
    );
  };

  const others = [
    ...Object.keys(pl.modules.system.rules),
    'global/1',
    'prop/2',
    'apply/4',
    'ajax/3',
    'getenv/2',
  ];
  const refusals = await errorsOf(others.filter((predicate) => !BUILT_IN.has(predicate)));
  expect(new Set(refusals.map((error) => error.code))).toEqual(new Set(['INVALID_PROLOG', '0 answers']));
  for (const error of await errorsOf([...BUILT_IN])) expect(error.message).not.toMatch(/could not be run/);
});

test('worlds with the same names share nothing', async () => {
  const logic = openLogic();
  const worlds = ['ada', 'bob'].map((owner) => ({ ...HOME, owner }));
  for (const world of worlds) await logic.consult(`who(X) :- X = ${world.owner}.`, world);
  for (const world of [...worlds, ...worlds]) {
    expect(await logic.ask('who(X)', { sources: [{ world }] })).toEqual([{ X: world.owner }]);
  }
  expect(await logic.ask('who(X)', { sources: [] })).toEqual([]);
});

test('every runaway gets an error, and the next query its answer', async () => {
  const logic = openLogic({ heapMegabytes: 128 });
  await logic.consult(RUNAWAYS);
  for (const goal of [
    'loop',
    'left(_)',
    'count(0)',
    'between(1, 1000000000, _), fail',
    'findall(X, between(1, 1000000000, X), _)',
    'length(_, _), fail',
    'length(_, 100000000)',
    'numlist(1, 100000000, _)',
    'functor(_, f, 100000000)',
    'double(28, text, a, _A), atom_length(_A, _)',
    'double(24, text, a, _A), atom_chars(_A, _)',
    'double(40, text, a, _)',
    'double(12, text, a, _A), sub_atom(_A, _, _, _, _), fail',
    'double(40, term, _, _)',
    'double(40, term, a, Answer)',
    ENDLESS_STEP,
  ]) {
    expect(await codeOf(logic.ask(goal, { deadlineMs: 50 })), goal).toMatch(/^PROLOG_(TIMEOUT|LIMIT)$/);
    expect(await logic.ask('kept(X)')).toEqual([{ X: 'yes' }]);
  }
});

test('a query that fills the heap ends only its child, which comes back with its supplies', async () => {
  const logic = openLogic({ heapMegabytes: 64 });
  const factFeed = logic.factFeed('paid/1');
  factFeed.put('one', { name: 'paid', args: [1] });
  const sources = [{ factFeed }];
  await expect(logic.ask('findall(X, between(1, inf, X), _)', { sources })).rejects.toThrow('may use 64 MB');
  expect(await logic.ask('paid(X)', { sources })).toEqual([{ X: 1 }]);
});

test('a runaway fails neither the rest of its batch, nor another asker, nor another pool', async () => {
  const logic = openLogic();
  await logic.consult(RUNAWAYS);
  const goals = ['kept(X)', 'loop', ENDLESS_STEP, 'kept(X)'].map((goal) => ({ goal }));
  const [batch, ...others] = await Promise.all([
    logic.check({ ...SETTING, goals, deadlineMs: 500 }),
    logic.ask('kept(X)', { asker: 'bob' }),
    logic.ask('kept(X)', { pool: 'operator-guards' }),
  ]);
  const [answered, stopped] = [
    { answers: [{ bindings: { X: 'yes' } }] },
    { error: { code: 'PROLOG_TIMEOUT' } },
  ];
  expect(batch.results).toMatchObject([answered, stopped, stopped, answered]);
  expect(others).toEqual([[{ X: 'yes' }], [{ X: 'yes' }]]);
});

test('numbers and terms are right, or an error', async () => {
  const logic = openLogic();
  for (const [goal, outcome] of [
    ['X is 1 << 32', 2 ** 32],
    ['X is 1800000000000 >> 1', 900_000_000_000],
    ['X is 1800000000000 \\/ 1', 1_800_000_000_001],
    ['X is 3 ** 33', 5_559_060_566_555_523],
    ['X is 6 / 2, integer(X)', 3],
    ['X is round(-2.5)', -3],
    ['X is 9007199254740991 + 1', /not be exact/],
    ['X is 1 << 60', /not be exact/],
    ['X is 10 ** 1000000000', /not be exact/],
    ['X is 10.0 ^ 1000', /no finite result/],
    ['aggregate_all(sum(_N), member(_N, [9007199254740991, 2, -2]), X)', /not be exact/],
    ["atom_number('9007199254740993', X)", /too large to be exact/],
    ['X = f(X)', /contains it/],
    ['f(X, Y) = f(g(Y), h(X))', /contains it/],
    ['(f(_A, _B, _A) = f(_B, a, b) -> X = wrong ; X = right)', 'right'],
  ] as const) {
    if (outcome instanceof RegExp) await expect(logic.ask(goal), goal).rejects.toThrow(outcome);
    else expect(await logic.ask(goal), goal).toEqual([{ X: outcome }]);
  }
});

test.skipIf(process.platform === 'win32')(
  'a busy child does not outlive a parent that is killed, and prints nothing',
  async () => {
    const script = `
    import { createLogic } from ${JSON.stringify(new URL('../src/main/features/logic/logic.ts', import.meta.url).href)};
    import { diskStorage } from ${JSON.stringify(new URL('../src/main/platform/storage/feature-storage.ts', import.meta.url).href)};
    const logic = createLogic({ featureStorage: diskStorage(${JSON.stringify(scratchDirectory())}), now: Date.now, log() {} });
    const setting = ${JSON.stringify({ ...SETTING, sources: [{ rules: RUNAWAYS }] })};
    await logic.query({ ...setting, goal: 'true' });
    void logic.query({ ...setting, goal: ${JSON.stringify(ENDLESS_STEP)} });
    process.send('asked');`;
    const parent = spawn(process.execPath, ['--input-type=module', '-e', script], {
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    });
    onTestFinished(() => void parent.kill('SIGKILL'));
    const printed = parent.stdout!.toArray();
    await once(parent, 'message');

    const living = () =>
      execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' })
        .split('\n')
        .map((line) => line.trim().split(/\s+/))
        .filter(([, , state]) => !state?.startsWith('Z'));
    const [child] = living().find(([, parentPid]) => Number(parentPid) === parent.pid)!;
    parent.kill('SIGKILL');
    await vi.waitFor(() => expect(living().map(([pid]) => pid)).not.toContain(child), {
      timeout: 30_000,
      interval: 200,
    });
    expect(await printed).toEqual([]);
  },
);

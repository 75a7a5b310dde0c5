// The engine against SWI-Prolog: the same answers, in the same order, or an error from both.
import fc from 'fast-check';
import SWIPL from 'swipl-wasm';
import { expect, test } from 'vitest';
import { HOME, openLogic, SETTING } from './support/logic.ts';
import { expressions, programs } from './support/prolog-programs.ts';

const LIMIT = 200;
const { FS, prolog } = await SWIPL({ arguments: ['-q'], printErr() {} });

/** Loads into a module of its own. `encode` gives terms the form that Governor's answers have. */
let loaded = 0;
function swiWith(program: string) {
  const module = `case${loaded++}`;
  FS.writeFile(
    `/${module}.pl`,
    `:- module(${module}, []). :- style_check(-singleton). :- style_check(-discontiguous).
    :- set_prolog_flag(double_quotes, atom). :- set_prolog_flag(optimise_unify, false).
    encode(V, '"_"') :- var(V), !.
    encode(N, N) :- number(N), !.
    encode(L, J) :- is_list(L), !, maplist(encode, L, Js), atomic_list_concat(Js, ',', I), format(atom(J), '[~w]', [I]).
    encode(A, J) :- atom(A), !, atom_string(A, S), format(atom(J), '~q', [S]).
    encode(T, J) :- T =.. [F0|As], (F0 == '[|]' -> F = '.' ; F = F0), encode(F, JF), encode(As, JAs), format(atom(J), '{"functor":~w,"args":~w}', [JF, JAs]).
    run(Text, J) :- catch((term_string(R-G, Text, [double_quotes(atom)]), findall(R, limit(${LIMIT + 1}, G), Rs), encode(Rs, J)), _, J = '"error"').
    ${program}\n`,
  );
  prolog.query(`use_module('/${module}.pl')`).once();
  return (goal: string) =>
    JSON.parse((prolog.query(`${module}:run(Text, Json)`, { Text: `R-(${goal})` }).once() as any).Json);
}

async function compare(logic: ReturnType<typeof openLogic>, program: string, goals: string[]) {
  const world = { ...HOME, namespace: `case${loaded}` };
  const swi = swiWith(program);
  await logic.consult(program, world);
  for (const goal of goals) {
    const ours = await logic.ask(goal, { sources: [{ world }], limit: LIMIT + 1 }).then(
      (answers) => answers.map(({ R }) => R ?? '_'),
      (error) => (error.code === 'PROLOG_ERROR' ? 'error' : error),
    );
    expect.soft(ours, `${goal}\n${program}`).toEqual(swi(goal));
  }
  await logic.write(world, { remove: {} });
}

test('generated programs', async () => {
  const logic = openLogic();
  for (const { facts, rules, goals } of fc.sample(programs, { seed: 5, numRuns: 80 })) {
    await compare(logic, [...facts, ...rules].join('\n'), goals);
  }
});

test('generated arithmetic', async () => {
  const goals = fc.sample(expressions, { seed: 5, numRuns: 400 });
  await compare(
    openLogic(),
    '',
    goals.map((one) => `X is ${one}, (integer(X) -> R = int(X) ; Y is X + 0.0, R = float(Y))`),
  );
});

test('each built-in', async () => {
  const program = `
    p(1, a). p(2, b). p(3, a). p(2.5, c). s([1, 2], [1, 2]). s([1], [2]). s(f(x), f(y)). s('(f', '(f'). s([], []).
    first(X) :- p(X, _), !.
    size(X, big) :- X > 2, !.
    size(1, one).
    size(_, other).
    same(X, X).
    plus(A, B, C, D) :- D is A + B + C.
    total(A, B, C) :- C is A + B.
    down(0) :- !.
    down(N) :- M is N - 1, down(M).`;
  const goals = String.raw`
    first(R)
    member(X, [1, 2, 3]), size(X, R)
    (p(R, _), ! ; R = none)
    p(R, _), call((p(_, _), !))
    p(R, _), \+ (!, fail)
    p(R, _), (p(_, _), ! -> true ; fail)
    p(R, _), (true -> ! ; true)
    down(2000), R = done
    f(X, Y, X) = f(Y, a, b), R = X
    f(X, Y, Z, R) = f(g(Y), h(Z), i(a), X)
    same(f(X, Y, X), f(Y, a, R))
    s(R, R)
    s(X, _), s(R, X)
    s([R|_], _)
    s(f(R), _)
    p(2.0, R)
    p(2.5, R)
    R = "text", atom(R)
    R = ['it''s', 'a\nb', '\x41\', 0x1F, 1_000, 1.5e3, - 1, -(1), -a, 1 - -1, 2 - 1 - 3, 2 ^ 3 ^ 4, - - a]
    R is -2 ** 2
    R is 2 ** 52 + 1
    member(E, [max(3, 3.0), max(3.0, 3), min(3, 3.0), min(3.0, 3)]), R is E, float(R)
    not(p(9, _)), once(p(R, _)), ignore(fail)
    forall(p(X, _), X > 0), R = yes
    findall(X-Y, p(X, Y), R)
    findall(X, member(_, [1, 2]), [a, R])
    bagof(X, p(X, Y), L), R = Y-L
    setof(Y, X^p(X, Y), R)
    setof(X, p(X, z), R)
    setof(K-L, bagof(X, p(X, K), L), R)
    aggregate_all(count, p(_, a), R)
    aggregate_all(count, s(X, X), R)
    aggregate_all(count, p(_, z), R)
    aggregate_all(count, (p(X, _), X > 2), R)
    aggregate_all(count, (p(X, a), X >= 3), R)
    aggregate_all(count, (p(X, _), X < 2.5), R)
    aggregate_all(count, (p(X, _), X =< 2.5), R)
    aggregate_all(count, (p(X, X), X > 0), R)
    aggregate_all(sum(X * 2), p(X, _), R)
    aggregate_all(max(X), p(X, _), R)
    aggregate_all(min(X, Y), p(X, Y), R)
    aggregate_all(max(X), p(X, z), R)
    aggregate_all(set(Y), p(_, Y), R)
    msort([b, 2, 1.5, f(a), 1, 1.0, a, [1], g(a, b), 'B', []], R)
    sort([c, a, c, b], R)
    member(O, [@<, @=<, @>, @>=]), sort(1, O, [2-a, 1-b, 2-c], R)
    keysort([b-1, a-2, b-0], R)
    compare(R, 1, 1.0)
    list_to_set([b, a, b, 1, 1.0], R)
    length(R, 2)
    length([a|T], R), R >= 3, !
    length(a, R)
    append(X, Y, [1, 2]), R = X-Y
    select(X, [a, b, c], L), R = X-L
    nth0(I, [a, b], X), nth1(J, [a, b], X), R = I-J
    nth1(3, [a, b], R)
    last([1, 2], X), reverse([X, 3], R)
    memberchk(R-2, [a-1, b-2, c-2])
    delete([a, b, a], a, R)
    subtract([1, 2, 3], [2], A), intersection([1, 2, 3], [3, 2], B), union([1, 2], [2, 4], C), R = [A, B, C]
    numlist(1, 4, L), sum_list(L, A), sumlist(L, B), max_list(L, C), min_list(L, D), R = [A, B, C, D]
    max_list([], R)
    pairs_keys_values(P, [a], [1]), pairs_keys(P, K), pairs_values(P, V), R = [P, K, V]
    maplist(plus(1), [1, 2], [3, 4], R)
    maplist(integer, [1]), foldl(total, [1, 2, 3], 0, R)
    include(<(1), [1, 2, 3], A), exclude(<(1), [1, 2, 3], B), R = A-B
    between(1, inf, R), R > 2, !
    between(3, 1, R)
    succ(R, 4) ; succ(4, R) ; succ(R, 0)
    functor(f(a, b), N, A), functor(T, N, A), R = T
    arg(2, f(a, b), X), T =.. [g, X], T =.. R
    copy_term(f(X, X, _), f(a, Y, _)), var(X), R = Y
    atom_length('añ😀', R)
    atom_concat(X, Y, ab), R = X-Y
    sub_atom(abc, B, L, A, S), R = [B, L, A, S]
    sub_atom('a😀a', R, _, _, a)
    sub_atom(hello, _, 2, 0, R)
    sub_atom(hello, 1, _, 1, R)
    sub_atom(hello, 9, _, _, R)
    atom_chars(abc, L), atom_chars(R, [x|L])
    member(A, ['12', '-1.5', abc, '']), atom_number(A, R)
    atomic_list_concat(['', a, 1, 2.0], '-', R)
    atomic_list_concat(R, ',', 'a,,b')
    upcase_atom(aB, X), downcase_atom(aB, Y), R = X-Y
    member(R, [a, 1, 1.5, f(x)]), (atomic(R), \+ float(R) ; compound(R), callable(R), ground(R))
    R is foo + 1
    R is _ + 1
    R is 1 / 0
    atom_length(_, R)`;
  await compare(openLogic(), program, goals.trim().split('\n'));
});

test('a check since a mark finds every answer that is new, and only true ones', async () => {
  const logic = openLogic();
  let incremental = 0;
  for (const [index, { facts, rules, goals }] of fc.sample(programs, { seed: 6, numRuns: 60 }).entries()) {
    const world = { ...HOME, namespace: `case${index}` };
    const check = {
      ...SETTING,
      sources: [{ world }],
      goals: goals.map((goal) => ({ goal })),
      limit: 100_000,
    };
    const isLate = (_: string, at: number) => at % 5 === index % 5;
    await logic.consult([...facts.filter((fact, at) => !isLate(fact, at)), ...rules].join('\n'), world);
    let before = await logic.check(check);

    for (const fact of facts.filter(isLate)) {
      await logic.consult(fact, world);
      const [since, after] = [
        await logic.check({ ...check, since: before.watermark }),
        await logic.check(check),
      ];
      goals.forEach((goal, at) => {
        const [old, found, all] = [before, since, after].map(({ results }) => results[at] as any);
        if (old.error || all.error) return;
        const [olds, founds, alls] = [old, found, all].map(
          ({ answers }) => new Set(answers.map((one: object) => JSON.stringify(one))),
        );
        const context = `${goal} after ${fact}\n${rules.join('\n')}`;
        expect([...alls!.difference(olds!).difference(founds!)], context).toEqual([]);
        expect([...founds!.difference(alls!)], context).toEqual([]);
        if (!found.complete && founds!.size > 0) incremental++;
      });
      before = after;
    }
  }
  expect(incremental).toBeGreaterThan(50);
});

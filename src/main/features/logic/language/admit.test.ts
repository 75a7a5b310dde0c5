import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Value } from '../types.ts';
import { admitGoal, admitProgram } from './admit.ts';
import { PrologError } from './prolog-error.ts';
import { readSentences } from './read.ts';
import { termText } from './write.ts';

test.each([
  ['p(X),\n  halt(3)', 'Line 2, column 3: halt/1 is not allowed'],
  ['findall(X, (p(X) ; \\+ assertz(x)), L)', 'column 23: assertz/1 is not allowed'],
  ['call(open, f, read, S)', 'column 6: open/3 is not allowed'],
  ['call(call(call, consult), f)', 'consult/1 is not allowed'],
  ['maplist(shell, [a])', 'shell/1 is not allowed'],
  ['foldl(op, [1], a, B)', 'op/3 is not allowed'],
  ['setof(X, Y^retract(p(X, Y)), L)', 'retract/1 is not allowed'],
  ['G = halt, G', 'column 11: A variable cannot be called'],
  ['G =.. [halt], call(G)', 'A variable cannot be called'],
  ['maplist(call, [halt])', 'A variable cannot be called'],
  ['maplist(findall(x), [halt], _)', 'A variable cannot be called'],
  ['system:true', 'There are no modules'],
  ['call(:(lists), append([], [], []))', 'There are no modules'],
  ['[file]', 'A number or a list is not a goal'],
  ["'$cut'(0)", '$cut/1 is not allowed'],
  ['p(X). halt.', 'column 7: A query is one goal'],
  ['% nothing', 'The goal is empty'],
  ['p(X) /* open', 'column 6: This comment is never closed'],
  ["p('open)", 'column 3: This quote is not closed'],
  ["p('\\q')", '\\q is not an escape'],
  ['p(X', 'column 4: Expected an operator, "," or ")"'],
  ['p(X), ', 'A term is missing'],
  ['X <= 3', 'column 3: Prolog spells these comparisons =< and >='],
  ['1 < 2 < 3', 'Put parentheses'],
  ['P(x)', 'starts with a lower-case letter'],
  ['X = 9007199254740993', 'column 5: This number is too large to be exact'],
  ['('.repeat(50_000), 'nested more than 400 deep'],
  [`X is ${'1+'.repeat(20_000)}1`, 'nested more than 400 deep'],
  ['a'.repeat(100_001), 'longer than 100000 characters'],
])('goal %# is refused with its place', (goal, message) => {
  expect(() => admitGoal(goal)).toThrow(message);
});

test.each([
  ['a.\n:- initialization(halt).', 'Line 2, column 1: Directives are not allowed'],
  [':- dynamic p/1.', 'Directives are not allowed'],
  ['system:atom(x).', 'The name of a fact or rule'],
  ['lists:append(a, b, c).', 'The name of a fact or rule'],
  ['member(a, b).', 'member/2 is built in'],
  ['(a, b) :- true.', ',/2 is built in'],
  ['goal_expansion(a, b).', 'goal_expansion/2 is built in'],
  ['paid(x) :- true.', 'Governor alone states paid/1'],
  ['X :- true.', 'A clause starts with a name'],
  ['3.', 'A clause starts with a name'],
  ['a --> b.', 'The name of a fact or rule'],
  ['run(G) :-\n    G.', 'Line 2, column 5: A variable cannot be called'],
])('the program %j is refused', (text, message) => {
  expect(() => admitProgram(text, ['paid/1'])).toThrow(message);
});

test('clauses keep their own text, and name what they call', () => {
  const [fact, rule] = admitProgram('open(t1). % a ticket\nlate(T) :- open(T), \\+ maplist(done(T), [1])');
  expect([fact!.text, rule!.text]).toEqual(['open(t1).', 'late(T) :- open(T), \\+ maplist(done(T), [1]).']);
  expect([...rule!.calls]).toEqual([',/2', 'open/1', '\\+/1', 'maplist/2', 'done/2']);
});

test('any value is written as text that reads back the same', () => {
  const name = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom('-', ',', 'is', '\\+', ':-', "a'). b", '\\'),
  );
  const { value } = fc.letrec<{ value: Value }>((tie) => ({
    value: fc.oneof(
      name,
      fc.integer(),
      fc.constantFrom(0.5, -1e-9),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.record({ functor: name, args: fc.array(tie('value'), { minLength: 1, maxLength: 2 }) }),
    ),
  }));
  fc.assert(
    fc.property(value, (one) => {
      expect(readSentences(termText(one)).sentences[0]!.term).toEqual(one);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('text that makes no sense is refused as such, and never otherwise', () => {
  const pieces = fc.constantFrom(
    ...String.raw`a X _ ( ) [ ] | , . ; - \+ :- ' " \ 1 0x /* */ % { call`.split(' '),
    ' ',
    '\n',
  );
  for (const text of fc.sample(fc.string({ unit: pieces }), { seed: 1, numRuns: 3000 })) {
    try {
      admitProgram(text);
    } catch (error) {
      expect(error, text).toBeInstanceOf(PrologError);
    }
  }
});

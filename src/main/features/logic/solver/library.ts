// Built-ins that we write in Prolog. Tau has none, or as with include/3 one that can be wrong when its result is bound.
import { readSentences } from '../language/read.ts';
import { asGoal, compound, partsOf, predicateOf } from '../language/terms.ts';

const TEXT = String.raw`
  not(Goal) :- \+ Goal.
  once(Goal) :- (Goal -> true).
  ignore(Goal) :- (Goal -> true ; true).
  forall(Condition, Action) :- \+ (Condition, \+ Action).
  _ ^ Goal :- call(Goal).
  findall(Template, Goal, List) :- aggregate_all(bag(Template), Goal, List).

  memberchk(Item, List) :- member(Item, List), !.
  last(List, Item) :- reverse(List, [Item|_]).
  delete(List, Item, Rest) :- include(\=(Item), List, Rest).
  subtract(List, Others, Rest) :- exclude('$among'(Others), List, Rest).
  intersection(List, Others, Both) :- include('$among'(Others), List, Both).
  union(List, Others, All) :- subtract(List, Others, Rest), append(Rest, Others, All).
  '$among'(List, Item) :- memberchk(Item, List).

  pairs_keys_values(Pairs, Keys, Values) :- maplist('$pair', Pairs, Keys, Values).
  pairs_keys(Pairs, Keys) :- maplist('$key', Pairs, Keys).
  pairs_values(Pairs, Values) :- maplist('$value', Pairs, Values).
  '$pair'(Key-Value, Key, Value) :- true.
  '$key'(Key-_, Key) :- true.
  '$value'(_-Value, Value) :- true.

  include(_, [], []) :- true.
  include(Goal, [A|As], Kept) :- (call(Goal, A) -> Kept = [A|Rest] ; Kept = Rest), include(Goal, As, Rest).
  exclude(_, [], []) :- true.
  exclude(Goal, [A|As], Kept) :- (call(Goal, A) -> Kept = Rest ; Kept = [A|Rest]), exclude(Goal, As, Rest).

  neighbors(Node, Nodes) :- neighbors(Node, _, Nodes).
  neighbors(Node, Relation, Nodes) :- '$start'(Node, Relation), aggregate_all(set(Next), relation(Node, Relation, Next), Nodes).
  reachable(From, To) :- reachable(From, _, To).
  reachable(From, Relation, To) :- '$start'(From, Relation), '$walk'(From, Relation, To, _).
  path(From, To, Nodes) :- '$start'(From, _), '$walk'(From, _, To, Backwards), reverse(Backwards, Nodes).
  '$start'(Node, _) :- ground(Node), !.
  '$start'(Node, Relation) :- aggregate_all(set(Node), relation(Node, Relation, _), Nodes), member(Node, Nodes).
`;

export const LIBRARY = Map.groupBy(
  readSentences(TEXT).sentences.map(({ term }) => {
    const [head = '', body = 'true'] = partsOf(term);
    return { head: asGoal(head) ?? compound(''), body };
  }),
  ({ head }) => predicateOf(head),
);

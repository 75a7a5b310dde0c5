// The allowlist. The engine can run nothing but these and the predicates that facts and rules define.

/** "call/1,2" stands for call/1 and call/2. */
function predicates(text: string): string[] {
  return text
    .trim()
    .split(/\s+/)
    .flatMap((item) => {
      const slash = item.lastIndexOf('/');
      return item
        .slice(slash + 1)
        .split(',')
        .map((arity) => `${item.slice(0, slash)}/${arity}`);
    });
}

/**
 * For each argument that is a goal, how many extra arguments it is called with. Null marks data. call/N is handled
 * separately.
 */
export const GOAL_ARGUMENTS = new Map<string, (number | null)[]>([
  ...predicates(',/2 ;/2 ->/2 forall/2').map((name): [string, number[]] => [name, [0, 0]]),
  ...predicates('\\+/1 not/1 once/1 ignore/1').map((name): [string, number[]] => [name, [0]]),
  ['findall/3', [null, 0]],
  ['aggregate_all/3', [null, 0]],
  ['bagof/3', [null, 0]],
  ['setof/3', [null, 0]],
  ['^/2', [null, 0]],
  ['maplist/2', [1]],
  ['maplist/3', [2]],
  ['maplist/4', [3]],
  ['include/3', [1]],
  ['exclude/3', [1]],
  ['foldl/4', [3]],
]);

/** These read relation/3. */
export const GRAPH_HELPERS = new Set(predicates('neighbors/2,3 reachable/2,3 path/3'));

/** Built-ins that Tau Prolog runs. Those that it writes in Prolog have no cut, and call only themselves and call/N. */
export const FROM_TAU = new Set(
  predicates(`
    var/1 nonvar/1 atom/1 number/1 integer/1 float/1 atomic/1 compound/1 callable/1 is_list/1 ground/1
    functor/3 arg/3 =../2 copy_term/2 atom_length/2 atom_concat/3 upcase_atom/2 downcase_atom/2
    fail/0 false/0 \\=/2 ==/2 \\==/2 @</2 @=</2 @>/2 @>=/2 compare/3
    sort/2 msort/2 reverse/2 append/3 select/3 maplist/2,3,4 foldl/4
  `),
);

export const BUILT_IN = new Set([
  ...GOAL_ARGUMENTS.keys(),
  ...GRAPH_HELPERS,
  ...FROM_TAU,
  ...predicates(`
    !/0 true/0 call/1,2,3,4,5,6,7,8 now/1 =/2 is/2 =:=/2 =\\=/2 </2 =</2 >/2 >=/2 between/3 succ/2
    sub_atom/5 atom_chars/2 atom_number/2 atomic_list_concat/2,3
    length/2 member/2 memberchk/2 nth0/3 nth1/3 last/2 delete/3 numlist/3
    sum_list/2 sumlist/2 max_list/2 min_list/2 sort/4 keysort/2 list_to_set/2
    subtract/3 intersection/3 union/3 pairs_keys_values/3 pairs_keys/2 pairs_values/2
  `),
]);

/** Standard predicates that are left out. They could not run anyway; naming them gives an early, clear error. */
export const LEFT_OUT = new Set(
  predicates(`
    assert/1 asserta/1 assertz/1 retract/1 retractall/1 abolish/1 dynamic/1 clause/2 listing/0,1 nb_setval/2
    consult/1 use_module/1,2 ensure_loaded/1 initialization/1 halt/0,1 shell/1,2 sleep/1 op/3 current_op/3
    open/3,4 close/1,2 read/1,2 read_term/2,3 write/1,2 writeln/1 print/1 writeq/1,2 write_canonical/1,2
    write_term/2,3 format/1,2,3 nl/0,1 get_char/1,2 put_char/1,2 set_input/1 set_output/1
    current_prolog_flag/2 set_prolog_flag/2 current_predicate/1 predicate_property/2 get_time/1 random/1
    catch/3 throw/1 call_cleanup/2 setup_call_cleanup/3 repeat/0 phrase/2,3 dif/2 freeze/2 put_attr/3
    goal_expansion/2 term_expansion/2 term_to_atom/2 atom_to_term/3 atom_codes/2 atom_string/2 char_code/2
    string/1 string_concat/3 string_length/2 sub_string/5 split_string/4 aggregate/3 findall/4 replicate/3
  `),
);

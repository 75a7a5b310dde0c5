// Tau resolves clauses and runs the built-ins on the allowlist, one step at a time, and sees nothing else.
import pl from 'tau-prolog';
import loadLists from 'tau-prolog/modules/lists.js';
import type { Clause } from '../language/admit.ts';
import { FROM_TAU } from '../language/built-ins.ts';
import {
  compareNodes,
  describe,
  expected,
  fault,
  nodeOf,
  pairOf,
  Struct,
  struct,
  Var,
  type Node,
} from './nodes.ts';
import { unify } from './unify.ts';

type Rule = Pick<Clause, 'head' | 'body'>;

pl.unify = unify;
pl.compare = compareNodes;
loadLists(pl);
// The allowlist already blocks Tau's other built-ins. Deleting them means that a bug in it still reaches no file or
// process.
const { rules: system } = pl.modules.system;
Object.assign(system, pl.modules.lists.rules);
for (const predicate of Object.keys(system)) if (!FROM_TAU.has(predicate)) delete system[predicate];

const session = pl.create();
const { thread } = session;
const BARRIER = new Var('Barrier');
const modules = new WeakMap<readonly Rule[], pl.type.Module>();

export const freshVariable = (): Node => thread.next_free_variable();

/** Renames the nodes' variables together, so that the copies share what the originals do. */
export function copiesOf(nodes: Node[]): Node[] {
  session.renamed_variables = {};
  return nodes.map((node) => (node.ground ? node : node.rename(thread)));
}

/** Makes each cut that belongs to `goal` drop the choices above `height`. Tau's own searches the whole proof. */
export function withCut(goal: Node, height: Node): Node {
  if (!(goal instanceof Struct)) return goal;
  const { id } = goal;
  if (id === '!' && goal.args.length === 0) return struct('$cut', height);
  const parts = (id === ',' || id === ';' || id === '->') && pairOf(goal, id);
  if (!parts) return goal;
  const left = id === '->' ? parts[0] : withCut(parts[0], height);
  const right = withCut(parts[1], height);
  return left === parts[0] && right === parts[1] ? goal : struct(id, left, right);
}

function errorOf(ball: Node | undefined, goal: Node): Error {
  const [problem = goal] = (ball && pairOf(ball, 'error')) ?? [];
  const [type, found] = pairOf(problem, 'type_error') ?? pairOf(problem, 'domain_error') ?? [];
  if (type && found) return expected(`a term of the kind ${describe(type)}`, found);
  return fault(`${describe(goal)} needs more of its arguments bound. Bind them in an earlier goal.`);
}

/** What is left to prove after `goal`, for each way in which it resolves, last first. */
export function step(goal: Node, rest: Node): Node[] {
  thread.points = [new pl.type.State(struct(',', goal, rest))];
  thread.step();
  return thread.points.map((state) => {
    if (state.error && state.goal instanceof Struct) throw errorOf(state.goal.args[0], goal);
    return state.goal;
  });
}

/** The clauses of one predicate from one source are a module of their own, so no world can meet another's. */
export function resolve(rules: readonly Rule[], goal: Struct, height: Node, rest: Node): Node[] {
  let module = modules.get(rules);
  if (!module) {
    module = new pl.type.Module('user', {}, 'all', { session });
    for (const { head, body } of rules) {
      const rule = new pl.type.Rule(
        struct('$rule', ...head.args.map(nodeOf), BARRIER),
        withCut(nodeOf(body), BARRIER),
      );
      thread.add_rule(rule, { context_module: 'user' });
    }
    modules.set(rules, module);
  }
  session.modules.user = module;
  return step(struct('$rule', ...goal.args, height), rest);
}

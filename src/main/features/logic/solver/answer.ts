// Runs the goals of one request.
import { LRUCache } from 'lru-cache';
import { GovernorError, messageOf } from '../../../../shared/errors.ts';
import { BATCH_SLICE_MS, type Request } from '../engine/protocol.ts';
import { admitGoal, type AdmittedGoal } from '../language/admit.ts';
import { variablesOf } from '../language/terms.ts';
import type { Answer, Checked, Goal, Watermark } from '../types.ts';
import { createRun } from './machine.ts';
import { nodeOf, overLimit, valueReader, Var, type Node } from './nodes.ts';
import { planFor, type Plan } from './plan.ts';
import { gather, type Solution } from './run.ts';
import { hasKeys, type Row } from './table.ts';
import type { View } from './view.ts';

const MAX_ANSWER_CHARACTERS = 4_000_000;

interface Compiled extends AdmittedGoal {
  node: Node;
  names: string[];
  variables: Node[];
  planned?: { shape: View['shape']; plan: Plan };
}

const compiledGoals = new LRUCache<string, Compiled>({
  maxSize: 2_000_000,
  sizeCalculation: (_, key) => key.length + 200,
});

function compile({ goal }: Goal, asker: string) {
  // The key includes the asker, because a plan depends on that asker's rules.
  const key = `${asker} ${typeof goal === 'string' ? `?${goal}` : JSON.stringify(goal)}`;
  let compiled = compiledGoals.get(key);
  if (!compiled) {
    const admitted = admitGoal(goal);
    const names = [...variablesOf(admitted.term)].filter((name) => !name.startsWith('_'));
    const variables = names.map((variable) => nodeOf({ variable }));
    compiled = { ...admitted, node: nodeOf(admitted.term), names, variables };
    compiledGoals.set(key, compiled);
  }
  return compiled;
}

/** The goals that find every answer which uses a new fact. Null where only the whole goal does. */
function routesSince(since: Watermark, compiled: Compiled, view: View): Node[] | null {
  if (view.rulesAt > since.stored) return null;
  const shape = compiled.planned?.shape;
  if (
    !compiled.planned ||
    shape?.length !== view.shape.length ||
    shape.some((item, at) => item !== view.shape[at])
  ) {
    compiled.planned = { shape: view.shape, plan: planFor(compiled, view) };
  }
  const { opaque, routes } = compiled.planned.plan;
  const has = (predicate: string, change: 'addedAt' | 'removedAt') =>
    view.definitionOf(predicate).tables.some(({ table, clock }) => table[change] > since[clock]);
  for (const predicate of opaque) if (has(predicate, 'addedAt') || has(predicate, 'removedAt')) return null;
  const canStart = ({ predicate, keys }: Plan['routes'][number]) =>
    view
      .definitionOf(predicate)
      .tables.some(
        ({ table, clock }) =>
          table.addedAt > since[clock] && table.addedAfter(since[clock]).some((row) => hasKeys(row, keys)),
      );
  return routes.filter(canStart).map(({ goal }) => goal);
}

function answerOne(goal: Goal, request: Request, view: View): Checked {
  const compiled = compile(goal, request.asker);
  const routes = request.since ? routesSince(request.since, compiled, view) : null;
  const result = { answers: [] as Answer[], truncated: false, complete: !routes };
  if (routes?.length === 0) return result;

  const run = createRun(request, view);
  const valueOf = valueReader(MAX_ANSWER_CHARACTERS);
  const seen = new Set<string>();
  const shown = ({ name, args, handle }: Row) => ({ name, args, handle });

  function take({ values, used }: Solution): boolean {
    const bindings: Answer['bindings'] = {};
    compiled.names.forEach((name, index) => {
      const node = values[index];
      if (node && !(node instanceof Var)) bindings[name] = valueOf(node);
    });
    if (request.distinct) {
      const key = JSON.stringify(bindings);
      if (seen.has(key)) return true;
      seen.add(key);
    }
    result.truncated = result.answers.length === request.limit;
    if (result.truncated) return false;
    result.answers.push(request.support ? { bindings, support: [...gather(used)].map(shown) } : { bindings });
    return !request.distinct || compiled.names.length > 0;
  }

  for (const route of routes ?? [compiled.node])
    if (!result.truncated) run.solve(route, compiled.variables, take);
  return result;
}

export function failureOf(error: unknown): Checked {
  const { code, message } =
    error instanceof GovernorError
      ? error
      : error instanceof RangeError
        ? overLimit('recurses too deeply, or builds too large a term')
        : { code: 'PROLOG_ERROR' as const, message: `The query could not be run: ${messageOf(error)}.` };
  return { error: { code, message } };
}

export function answer(request: Request, view: View): Checked[] {
  const results: Checked[] = [];
  const stopAt = performance.now() + BATCH_SLICE_MS;
  for (const goal of request.goals) {
    try {
      results.push(answerOne(goal, request, view));
    } catch (error) {
      results.push(failureOf(error));
    }
    if (performance.now() > stopAt) break;
  }
  return results;
}

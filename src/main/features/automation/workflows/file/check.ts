// The checks that the schema cannot make: that tools exist, that their arguments fit, and that references point
// backwards.
import { GovernorError } from '../../../../../shared/errors.ts';
import type { Operation } from '../../../../platform/operations/operation.ts';
import { type Fault, faultInArguments, faultInReferences, type SourceCheck } from '../../steps/arguments.ts';
import {
  type Call,
  callsOf,
  listed,
  MOST_DEFAULT_CELLS,
  MOST_STEPS,
  type Step,
  type Workflow,
} from '../../steps/format.ts';
import { cellLimit, readInput } from './inputs.ts';
import { stepOperation } from './tools.ts';

type Place = (string | number)[];

/** `at` is the path from the top of the file. */
interface Finding {
  at: Place;
  message: string;
}

const OUTCOME_FIELDS = ['status', 'code', 'amount', 'attempt_id'];

export function findingsIn(workflow: Workflow, operations: Iterable<Operation>): Finding[] {
  const { inputs = {} } = workflow;
  const findings: Finding[] = [];
  const ids = new Set<string>();
  /** The ids of the steps that come before the one being checked. */
  const earlier = new Set<string>();

  const add = (at: Place, message: string) => void findings.push({ at, message });
  const addFault = (at: Place, fault: Fault | null, prefix = '') =>
    fault && add([...at, ...fault.at], prefix + fault.message);

  function attempt<Result>(at: Place, field: string, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof GovernorError)) throw error;
      return add(at, `${field}: ${error.message}`);
    }
  }

  function sourcesFor(loop?: Step['for_each']): SourceCheck {
    const [source, name = '', ...deeper] = loop && !Array.isArray(loop) ? loop.$ref.split('.') : [];
    const columns = source === 'inputs' && deeper.length === 0 ? inputs[name]?.columns : undefined;
    return ({ path: [root, first = '', second] }) => {
      if (root === 'inputs')
        return Object.hasOwn(inputs, first)
          ? null
          : `names no input. The inputs are: ${listed(Object.keys(inputs))}`;
      if (root === 'steps' || root === 'outcomes') {
        if (!earlier.has(first))
          return `names no earlier step that calls a tool. Those are: ${listed([...earlier])}`;
        const isField = second === undefined || /^\d+$/.test(second) || OUTCOME_FIELDS.includes(second);
        return root === 'steps' || isField
          ? null
          : `names no field of an outcome. Those are: ${listed(OUTCOME_FIELDS)}`;
      }
      if (root !== 'item' && root !== 'index')
        return 'must start with inputs, steps, outcomes, item or index';
      if (!loop) return `names ${root}, which only a step with for_each has`;
      if (root === 'index' || !columns || first === '' || Object.hasOwn(columns, first)) return null;
      return `names no column. The columns are: ${listed(Object.keys(columns))}`;
    };
  }

  function checkTool({ tool = '', args = {} }: Pick<Call, 'tool' | 'args'>, at: Place, sources: SourceCheck) {
    const prefix = at.at(-1) === 'fallback' ? 'fallback.' : '';
    const operation = attempt([...at, 'tool'], `${prefix}tool`, () => stepOperation(operations, tool));
    if (!operation) return;
    if (prefix && operation.effect === 'spend')
      add([...at, 'tool'], `fallback.tool must be free, and ${operation.name} can spend.`);
    if ('session_id' in args && operation.effect !== 'read')
      add(
        [...at, 'args', 'session_id'],
        `${prefix}args: leave out session_id. A run has a session of its own.`,
      );
    addFault([...at, 'args'], faultInArguments(args, operation, sources), `${prefix}args: `);
  }

  function checkCall(call: Call, at: Place, sources: SourceCheck): void {
    const { fallback } = call;
    if (call.tool === undefined) add(at, 'tool is missing. Name one, or give for_each and steps.');
    else checkTool(call, at, sources);
    addFault(at, faultInReferences(call.if, sources, ['if']));
    if (fallback?.tool !== undefined && !('value' in fallback))
      checkTool(fallback, [...at, 'fallback'], sources);
    else if (fallback && Object.keys(fallback).join() !== 'value')
      add([...at, 'fallback'], 'fallback must have either tool, with its args and pick, or value.');
    addFault(at, faultInReferences(fallback?.value, sources, ['fallback', 'value']));
    earlier.add(call.id);
  }

  function checkUniqueId({ id }: Call, at: Place): void {
    if (ids.has(id)) add([...at, 'id'], 'id is taken by another step.');
    ids.add(id);
  }

  function checkStep(step: Step, at: Place): void {
    const { for_each, steps } = step;
    checkUniqueId(step, at);
    addFault(at, faultInReferences(for_each, sourcesFor(), ['for_each']));
    for (const field of ['concurrency', 'steps'] as const)
      if (field in step && !for_each) add([...at, field], `${field} goes with for_each.`);

    const sources = sourcesFor(for_each);
    if (!steps) return checkCall(step, at, sources);
    for (const field of ['tool', 'args', 'pick', 'fallback', 'on_failure'] as const)
      if (field in step) add([...at, field], `${field} belongs in one of its steps.`);
    addFault(at, faultInReferences(step.if, sources, ['if']));
    for (const [index, call] of steps.entries()) {
      checkUniqueId(call, [...at, 'steps', index]);
      checkCall(call, [...at, 'steps', index], sources);
    }
  }

  const limit = cellLimit(MOST_DEFAULT_CELLS);
  for (const [name, input] of Object.entries(inputs)) {
    const at = ['inputs', name];
    if ((input.type === 'table') !== Object.keys(input.columns ?? {}).length > 0)
      add(at, `inputs.${name}: a table has columns, and no other type does.`);
    else if (input.default !== undefined)
      attempt([...at, 'default'], `inputs.${name}.default`, () => readInput(input, input.default, limit));
  }
  if (workflow.steps.flatMap(callsOf).length > MOST_STEPS)
    return [{ at: ['steps'], message: `steps must be at most ${MOST_STEPS} in all.` }];
  for (const [index, step] of workflow.steps.entries()) checkStep(step, ['steps', index]);
  addFault([], faultInReferences(workflow.outputs, sourcesFor(), ['outputs']));
  return findings;
}

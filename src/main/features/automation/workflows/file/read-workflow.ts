// Parses and checks a workflow file. Each problem has its line, step and field.
import { GovernorError, invalid } from '../../../../../shared/errors.ts';
import { isObject } from '../../../../../shared/json.ts';
import { describeIssues } from '../../../../platform/operations/issues.ts';
import type { Operation } from '../../../../platform/operations/operation.ts';
import { placeOf, readYaml } from '../../../../platform/operations/yaml-file.ts';
import { valueAt } from '../../steps/references.ts';
import { isTooDeep, MAX_NESTING } from '../../../../platform/nesting.ts';
import { findingsIn } from './check.ts';
import { type Problem, type Workflow, workflowFile } from '../../steps/format.ts';

const MOST_PROBLEMS = 20;
const MOST_IN_A_MESSAGE = 5;
const MOST_MESSAGE_CHARACTERS = 500;

export interface ParsedWorkflow {
  /** Null if the file does not fit the schema. It may run only if there are no problems. */
  workflow: Workflow | null;
  problems: Problem[];
}

const unreadable = (message: string): ParsedWorkflow => {
  const line = /^Line (\d+)/.exec(message)?.[1];
  return {
    workflow: null,
    problems: [{ line: line ? Number(line) : null, step: null, field: null, message }],
  };
};

/** How many keys of a path lead to its innermost step. */
function stepDepth(at: readonly PropertyKey[]): number {
  const isStep = (depth: number) => at[depth] === 'steps' && typeof at[depth + 1] === 'number';
  if (!isStep(0)) return 0;
  return isStep(2) ? 4 : 2;
}

function inspect(typed: string, operations: Iterable<Operation>): ParsedWorkflow {
  const { value, lineOf } = readYaml(typed, { exactNumbers: true });
  if (!isObject(value) || Array.isArray(value))
    return unreadable('A workflow has a name and steps, as in examples/workflows.');
  if (isTooDeep(value)) return unreadable(`A workflow is nested at most ${MAX_NESTING} deep.`);

  function problemOf({ at, message }: { at: readonly PropertyKey[]; message: string }): Problem {
    const depth = stepDepth(at);
    const id = valueAt(value, [...at.slice(0, depth).map(String), 'id']);
    const step =
      depth === 0 ? null : typeof id === 'string' ? id.slice(0, 64) : String(Number(at[depth - 1]) + 1);
    const [line, field] = [lineOf(at), at.slice(depth).join('.') || null];
    return {
      line,
      step,
      field,
      message: `Line ${line}${step === null ? '' : `, step "${step}"`}: ${message.slice(0, MOST_MESSAGE_CHARACTERS)}`,
    };
  }

  const { data, error } = workflowFile.safeParse(value);
  const findings = data
    ? findingsIn(data, operations)
    : error.issues.slice(0, MOST_PROBLEMS).map((issue) => ({
        at: placeOf(issue),
        message: describeIssues({ issues: [{ ...issue, path: issue.path.slice(stepDepth(issue.path)) }] }),
      }));
  return { workflow: data ?? null, problems: findings.slice(0, MOST_PROBLEMS).map(problemOf) };
}

export function inspectWorkflow(typed: string, operations: Iterable<Operation>): ParsedWorkflow {
  try {
    return inspect(typed, operations);
  } catch (error) {
    if (error instanceof GovernorError) return unreadable(error.message);
    throw error;
  }
}

export function readWorkflow(typed: string, operations: Iterable<Operation>): Workflow {
  const { workflow, problems } = inspectWorkflow(typed, operations);
  if (workflow && problems.length === 0) return workflow;
  const messages = problems.slice(0, MOST_IN_A_MESSAGE).map(({ message }) => message);
  throw invalid(messages.join(' '));
}

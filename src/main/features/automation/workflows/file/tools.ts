import { invalid } from '../../../../../shared/errors.ts';
import type { Operation } from '../../../../platform/operations/operation.ts';
import { unattendedOperation } from '../../steps/prepare.ts';
import { callsOf, type Workflow } from '../../steps/format.ts';

/** Throws if a step may not call this tool. */
export function stepOperation(operations: Iterable<Operation>, tool: string): Operation {
  const operation = unattendedOperation(operations, tool);
  const { name, effect, upstream } = operation;
  if (upstream) return operation;
  if (name !== 'finish_session' && (effect === 'read' || !name.startsWith('workflow_'))) return operation;
  throw invalid(`${name} cannot be a step: a run has one session, and starts no other run.`);
}

export const toolsOf = ({ steps }: Workflow, operations: Iterable<Operation>) =>
  steps
    .flatMap(callsOf)
    .flatMap(({ tool, fallback }) => [tool ?? [], fallback?.tool ?? []].flat())
    .map((tool) => stepOperation(operations, tool));

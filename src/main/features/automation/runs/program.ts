// What a run executes. A firing's plan is a workflow whose steps have no loops, conditions or fallbacks.
import { GovernorError } from '../../../../shared/errors.ts';
import { isPublic } from '../../../../shared/networks.ts';
import type { Workflow } from '../steps/format.ts';
import { networksOf } from '../steps/prepare.ts';
import { jobDigest, proofOf, proofOfRun } from '../steps/proof.ts';
import { referencesIn } from '../steps/references.ts';
import type { FiringRun, Run, WorkflowRun } from './records.ts';
import type { RunParts, StoredInputs } from './store.ts';

export interface Program extends Pick<Workflow, 'steps' | 'outputs'> {
  inputs: StoredInputs;
  /** For the steps that need a session and name none. */
  sessionId: string | null;
}

const tampered = (next: string) =>
  new GovernorError('TASK_TAMPERED', `This is not as Governor stored it, so nothing more was paid. ${next}`);

async function planOf(parts: RunParts, { action: stored, agent_id }: FiringRun): Promise<Program> {
  const action = stored && { ...stored, agent_id };
  const isSound =
    action !== null &&
    action.steps.every(({ args }) => referencesIn(args.session_id).length === 0) &&
    (!(await networksOf(parts, action)).some(isPublic) || action.proof === proofOf(action, parts.keyring));
  if (!isSound) throw tampered('Cancel it, and create it again.');
  return { steps: action.steps, inputs: { values: {}, lists: {} }, sessionId: action.session_id };
}

async function workflowOf({ store, ledger, keyring }: RunParts, run: WorkflowRun): Promise<Program> {
  const { workflow, inputs } = await store.file(run);
  if (isPublic((await ledger.session(run.id, run.agent_id)).network)) {
    const digest = await jobDigest(workflow, run.network, (name) => store.inputPages(run, inputs, name));
    if (run.proof !== proofOfRun({ ...run, digest }, keyring)) throw tampered('Start another run.');
  }
  return { steps: workflow.steps, outputs: workflow.outputs, inputs, sessionId: run.id };
}

/** Throws if the run would spend on a public network, and its stored form has been edited. */
export const programOf = (parts: RunParts, run: Run) =>
  run.owner_id === null ? workflowOf(parts, run) : planOf(parts, run);

// A run is a workflow's run, or one firing of a task or a trigger. Both are rows of `runs`, with their results in
// `run_results`.
import { z } from 'zod';
import { networkName } from '../../../../shared/networks.ts';
import { storedExactJson, storedJson } from '../../../platform/storage/stored-json.ts';
import type { Stored } from '../runtime/rows.ts';
import { actionSchema } from '../steps/action.ts';

const HISTORY_CHARACTERS = 2_000;

export const runStatus = z.enum(['running', 'waiting', 'stopping', 'completed', 'failed', 'stopped']);
export const resultStatus = z.enum(['done', 'fallback', 'skipped', 'failed', 'pending']);

/** One for each step that calls a tool, in the file's order. */
export const tally = z.object({
  id: z.string(),
  tool: z.string(),
  total: z.int().nullable().describe('Its items; null until they are known'),
  done: z.int(),
  fallback: z.int(),
  skipped: z.int(),
  failed: z.int(),
  pending: z.int().describe('Held: the payment waits for approval or for the chain'),
});

const common = z.object({
  seq: z.number(),
  /** A workflow's run gives this name to its session too. */
  id: z.string(),
  agent_id: z.string(),
  /** The agent whose quotas it counts against. */
  root_id: z.string(),
  /** How many triggers in a row led to it. */
  depth: z.number(),
  status: runStatus,
  code: z.string().nullable(),
  message: z.string().nullable(),
  stopped_by: z.enum(['agent', 'operator']).nullable(),
  /** Everything before this top-level step, and before this item in it, is finished. */
  step: z.number(),
  position: z.number(),
  tallies: storedJson(z.array(tally)),
  outputs: storedExactJson(z.record(z.string(), z.unknown()).nullable()),
  /** For a firing, the time at which it was due. */
  created_at: z.number(),
  started_at: z.number().nullable(),
  updated_at: z.number(),
  /** When the present step first had to wait. */
  waiting_since: z.number().nullable(),
  ended_at: z.number().nullable(),
});

export const workflowRow = common.extend({
  owner_id: z.null(),
  name: z.string(),
  network: networkName,
  /** The hash of the workflow, its inputs and its network. */
  digest: z.string(),
  /** The seed of its idempotency keys: its own id, or the seed of the run whose purchases it reuses. */
  lineage: z.string(),
  /** Set on a public network, where it shows that the stored run has not been edited. */
  proof: z.string().nullable(),
  /**
   * It is 1 while a repeated request for the same job means this run. That holds for a run without a name or key,
   * until a reply has shown it completed.
   */
  is_awaited: z.number(),
});

export const firingRow = common.extend({
  /** Its task or trigger. */
  owner_id: z.string(),
  status: z.enum([...runStatus.options, 'skipped']),
  cause: z.string(),
  bindings: storedJson(z.record(z.string(), z.unknown())),
  /** Set to null when the firing ends. */
  action: storedExactJson(actionSchema.nullable().catch(null)),
});

export type WorkflowRun = z.infer<typeof workflowRow>;
export type FiringRun = z.infer<typeof firingRow>;
export type Run = WorkflowRun | FiringRun;

/** Why execution ended or paused. */
export type RunExit = Pick<WorkflowRun, 'status' | 'code' | 'message'> & Partial<Pick<Run, 'outputs'>>;

export const resultRow = z.object({
  /** The index into the run's tallies. */
  step: z.number(),
  position: z.number(),
  /** The beginning of its item. Null without for_each. */
  label: z.string().nullable(),
  status: resultStatus,
  code: z.string().nullable(),
  message: z.string().nullable(),
  attempt_id: z.string().nullable(),
  amount: z.string(),
  /** Set when a workflow has bought something. It is the same in any run, for the same step and arguments. */
  request: z.string().nullable(),
  value: storedExactJson(z.unknown()),
});
export type Result = z.infer<typeof resultRow>;

export type Outcome = Omit<Result, 'step' | 'position' | 'label'>;

/** What a firing's history keeps of a step's result. */
export function shortened(value: unknown): unknown {
  const json = JSON.stringify(value ?? null);
  if (json.length <= HISTORY_CHARACTERS) return value ?? null;
  return { beginning: json.slice(0, HISTORY_CHARACTERS / 4).toWellFormed() };
}

type OnlyIn<Kind, Other> = { [Column in Exclude<keyof Kind, keyof Other>]: Kind[Column] | null };

export interface RunTables {
  runs: Stored<
    Omit<FiringRun, 'owner_id' | 'cause' | 'bindings'> &
      OnlyIn<WorkflowRun, FiringRun> &
      Record<'owner_id' | 'cause' | 'bindings', string | null>
  >;
  run_results: Stored<Result> & { run: number };
  /** A workflow's file and inputs have their own tables, because its progress is rewritten often. */
  workflow_files: { run: number; content: string; workflow: string; inputs: string };
  workflow_items: { run: number; input: string; position: number; value: string };
}

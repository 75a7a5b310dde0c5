import { z } from 'zod';
import { networkName } from '../../../../../shared/networks.ts';
import { storedExactJson, storedJson } from '../../../../platform/storage/stored-json.ts';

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

export const runRow = z.object({
  seq: z.number(),
  /** Also the name of its session. */
  id: z.string(),
  agent_id: z.string(),
  name: z.string(),
  network: networkName,
  /** The hash of the workflow, its inputs and its network. */
  digest: z.string(),
  /** The seed of its idempotency keys: its own id, or the seed of the run whose purchases it reuses. */
  lineage: z.string(),
  /** Set on a public network, where it shows that the stored run has not been edited. */
  proof: z.string().nullable(),
  /** How many triggers in a row led to it. */
  depth: z.number(),
  status: runStatus,
  code: z.string().nullable(),
  message: z.string().nullable(),
  stopped_by: z.enum(['agent', 'operator']).nullable(),
  /**
   * It is 1 while a repeated request for the same job means this run. That holds for a run without a name or key,
   * until a reply has shown it completed.
   */
  is_awaited: z.number(),
  /** Everything before this top-level step, and before this item in it, is finished. */
  step: z.number(),
  position: z.number(),
  tallies: storedJson(z.array(tally)),
  outputs: storedExactJson(z.record(z.string(), z.unknown()).nullable()),
  created_at: z.number(),
  updated_at: z.number(),
  ended_at: z.number().nullable(),
});
export type Run = z.infer<typeof runRow>;

/** Why execution ended or paused. */
export type RunExit = Pick<Run, 'status' | 'code' | 'message'> & Partial<Pick<Run, 'outputs'>>;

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
  value: storedExactJson(z.unknown()),
});
export type Result = z.infer<typeof resultRow>;

export type Outcome = Omit<Result, 'step' | 'position' | 'label'>;

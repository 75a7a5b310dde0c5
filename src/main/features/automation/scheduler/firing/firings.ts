// The durable record of firings: the queue of those to come, and the history of those that ended.
import { z } from 'zod';
import { digestOf } from '../../../../platform/digest.ts';
import { storedExactJson, storedJson } from '../../../../platform/storage/stored-json.ts';
import type { LoopDatabase } from '../../runtime/database.ts';
import { type Action, actionSchema } from './action.ts';

const FIRINGS_KEPT = 100;
const MOST_QUEUED = 100;
const KEPT_CHARACTERS = 2_000;

export const firingStatus = z.enum([
  'queued',
  'running',
  'waiting',
  'succeeded',
  'failed',
  'stopped',
  'skipped',
]);

export const stepResult = z.object({
  id: z.string(),
  tool: z.string(),
  ok: z.boolean(),
  code: z.string(),
  attempt_id: z.string().optional(),
  data: z.unknown().describe('What the tool gave. In the history, a long one is cut to its beginning'),
});
export type StepResult = z.infer<typeof stepResult>;

const firingRow = z.object({
  seq: z.number(),
  id: z.string(),
  owner_id: z.string(),
  agent_id: z.string(),
  cause: z.string(),
  depth: z.number(),
  /** Set to null when the firing ends. */
  action: storedExactJson(actionSchema.nullable()),
  bindings: storedJson(z.record(z.string(), z.unknown())),
  /** While it waits, the last one is the purchase that it waits for. */
  steps: storedExactJson(z.array(stepResult)),
  status: firingStatus,
  code: z.string().nullable(),
  message: z.string().nullable(),
  due_at: z.number(),
  started_at: z.number().nullable(),
  ended_at: z.number().nullable(),
});
export type Firing = z.infer<typeof firingRow>;
export type Progress = Pick<Firing, 'status' | 'steps' | 'code' | 'message'>;

export interface Occasion {
  /**
   * Identifies this firing among its owner's, permanently. Purchases derive their idempotency keys from it. A repeated
   * key is ignored while it is in the history, and cannot pay twice after that.
   */
  key: string;
  /** For the history: "schedule", "trigger", "by hand". */
  cause: string;
  /** JSON values, for {"$ref": "match.NAME"}. */
  bindings?: Record<string, unknown>;
  /** How many firings led to this one. The loop uses it to stop endless chains. */
  depth?: number;
  dueAt?: number;
}

export type Firings = ReturnType<typeof createFirings>;

/** Every call is synchronous, so it can share a transaction with whatever caused the firing. */
export function createFirings(database: LoopDatabase, now: () => number) {
  const select = (clause: string, ...values: unknown[]) =>
    database.select(firingRow, `SELECT * FROM firings ${clause}`, ...values);

  const openCount = (ownerId: string) =>
    database.all('SELECT 1 FROM firings WHERE owner_id = ? AND ended_at IS NULL', ownerId).length;

  function save(firing: Pick<Firing, 'id' | 'owner_id'>, { status, steps, code, message }: Progress): void {
    const ended = status !== 'running' && status !== 'waiting';
    database.run(
      `UPDATE firings SET status = @status, code = @code, message = @message, steps = @steps,
           started_at = coalesce(started_at, iif(@status = 'skipped', NULL, @now)),
           ended_at = iif(@ended, @now, NULL), action = iif(@ended, NULL, action) WHERE id = @id`,
      {
        id: firing.id,
        status,
        code,
        message,
        steps: JSON.stringify(ended ? steps.map(shortened) : steps),
        now: now(),
        ended: Number(ended),
      },
    );
    if (!ended) return;
    database.run(
      `DELETE FROM firings WHERE owner_id = @owner AND ended_at IS NOT NULL AND seq <=
           (SELECT seq FROM firings WHERE owner_id = @owner ORDER BY seq DESC LIMIT 1 OFFSET ${FIRINGS_KEPT})`,
      { owner: firing.owner_id },
    );
  }

  return {
    /** Records a firing, which the driving process then runs. Gives its id, or null if it is known or too many wait. */
    add(action: Action, { key, cause, bindings = {}, depth = 0, dueAt = now() }: Occasion): string | null {
      const { owner_id, agent_id } = action;
      if (openCount(owner_id) >= MOST_QUEUED) return null;
      const id = digestOf(`${owner_id}\n${key}`).slice(0, 32);
      const firing = { id, owner_id, agent_id, cause, depth, action, bindings, due_at: dueAt };
      const { changes } = database.insert('firings', { ...firing, steps: [], status: 'queued' }, 'IGNORE');
      return changes > 0 ? id : null;
    },
    save,
    isBusy: (ownerId: string) => openCount(ownerId) > 0,
    get: (id: string): Firing | undefined => select('WHERE id = ?', id)[0],

    /** Each owner's oldest open firing, oldest first. */
    heads: () =>
      database.all<
        Pick<Firing, 'id' | 'agent_id' | 'status'>
      >(`SELECT id, agent_id, status, min(seq) AS first FROM firings INDEXED BY open_firings
           WHERE ended_at IS NULL GROUP BY owner_id ORDER BY first`),

    history: (ownerId: string, { before = Number.MAX_SAFE_INTEGER, limit = FIRINGS_KEPT } = {}) =>
      select('WHERE owner_id = ? AND seq < ? ORDER BY seq DESC LIMIT ?', ownerId, before, limit),

    /** Drops an owner's firings that have not begun, and gives how many. One under way stops before its next step. */
    stop(ownerId: string, message: string): number {
      const { changes } = database.run(
        "DELETE FROM firings WHERE owner_id = ? AND ended_at IS NULL AND status = 'queued'",
        ownerId,
      );
      for (const firing of select('WHERE owner_id = ? AND ended_at IS NULL', ownerId))
        save(firing, { ...firing, status: 'stopped', code: 'STOPPED', message });
      return changes;
    },

    forget: (ownerId: string) => void database.run('DELETE FROM firings WHERE owner_id = ?', ownerId),
  };
}

function shortened(step: StepResult): StepResult {
  const json = JSON.stringify(step.data ?? null);
  if (json.length <= KEPT_CHARACTERS) return step;
  return { ...step, data: { beginning: json.slice(0, KEPT_CHARACTERS / 4).toWellFormed() } };
}

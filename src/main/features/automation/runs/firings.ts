// The firings of tasks and triggers. Each owner calls `prepareAction` once, and then `fire` for every firing.
// Whatever changes a firing must be called in the transaction that changes its owner.
import { messageOf } from '../../../../shared/errors.ts';
import { digestOf } from '../../../platform/digest.ts';
import { newestFirst, type Page } from '../runtime/rows.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Action } from '../steps/action.ts';
import { firingRow, type FiringRun, type Result, resultRow, shortened } from './records.ts';
import { OPEN, type Runner } from './runner.ts';

const FIRINGS_KEPT = 100;
const MOST_QUEUED = 100;
/** A task or a trigger is paused after this many. */
export const MOST_FAILURES_IN_A_ROW = 3;

export interface FiringRequest {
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

export type Firing = FiringRun & { results: Result[] };

export type Firings = ReturnType<typeof createFirings>;

export function createFirings({ database, ledger, now, log }: Runtime, runner: Runner) {
  const { store } = runner;
  const { db } = store;
  let retiring = Promise.resolve();

  const ownedBy = (ownerId: string) => db.selectFrom('runs').where('owner_id', '=', ownerId);
  const openOf = (ownerId: string) =>
    ownedBy(ownerId).select(['seq', 'started_at']).where('ended_at', 'is', null).execute();

  async function withResults(runs: FiringRun[]): Promise<Firing[]> {
    if (runs.length === 0) return [];
    const seqs = runs.map(({ seq }) => seq);
    const rows = db.selectFrom('run_results').selectAll().where('run', 'in', seqs).orderBy('step');
    const byRun = Map.groupBy(await rows.execute(), ({ run }) => run);
    return runs.map((run) => ({
      ...run,
      results: byRun.get(run.seq)?.map((row) => resultRow.parse(row)) ?? [],
    }));
  }

  /**
   * Records a firing. The driver runs it after that owner's earlier ones, and resumes it after a crash. Gives its
   * number, or null if the key is known or too many wait.
   */
  async function fire(action: Action, request: FiringRequest): Promise<number | null> {
    const { key, cause, bindings = {}, depth = 0, dueAt: created_at = now() } = request;
    const { owner_id, agent_id, root_id = agent_id } = action;
    if ((await openOf(owner_id)).length >= MOST_QUEUED) return null;
    const id = digestOf(`${owner_id}\n${key}`).slice(0, 32);
    const json = { action: JSON.stringify(action), bindings: JSON.stringify(bindings) };
    const firing = { id, owner_id, agent_id, root_id, cause, depth, created_at, ...json };
    runner.wake();
    return (await store.add(firing, action.steps))?.seq ?? null;
  }

  /** Cuts an ended firing to what the history shows, and drops the owner's oldest. One that failed may be retried. */
  async function archive(ownerId: string, seq: number, status: FiringRun['status']): Promise<void> {
    await db.updateTable('runs').set({ action: null }).where('seq', '=', seq).execute();
    const results = db.selectFrom('run_results').selectAll().where('run', '=', seq);
    for (const row of status === 'failed' ? [] : await results.execute()) {
      const { step, value } = resultRow.parse(row);
      const short = shortened(value);
      if (short === value) continue;
      const result = db.updateTable('run_results').where('run', '=', seq).where('step', '=', step);
      await result.set({ value: JSON.stringify(short) }).execute();
    }
    const newestOld = ownedBy(ownerId).select('seq').orderBy('seq', 'desc').limit(1).offset(FIRINGS_KEPT);
    const old = ownedBy(ownerId)
      .select('seq')
      .where('ended_at', 'is not', null)
      .where('seq', '<=', newestOld);
    await store.forget(await old.execute());
  }

  async function endEarly(ownerId: string, seq: number, status: 'skipped' | 'stopped', message: string) {
    const code = status === 'skipped' ? 'OVERLAP' : 'STOPPED';
    await store.update({ seq }, OPEN, { status, code, message, ended_at: now() });
    await archive(ownerId, seq, status);
  }

  async function finishSession(id: string, agentId: string): Promise<void> {
    if ((await ledger.findSession(id))?.agent_id === agentId)
      await ledger.finishSession({ id, status: 'COMPLETED' });
  }

  /** Calls the listener when a firing completes or fails, inside the transaction that stores that. */
  const onEnded = (listener: (firing: FiringRun) => Promise<void>) =>
    runner.onEnded(async (run) => (run.owner_id === null ? undefined : listener(run)));
  onEnded(({ owner_id, seq, status }) => archive(owner_id, seq, status));

  return {
    fire,
    onEnded,
    isBusy: async (ownerId: string) => (await openOf(ownerId)).length > 0,
    forget: async (ownerId: string) => store.forget(await ownedBy(ownerId).select('seq').execute()),

    /** Records in the history that a due time did not fire. */
    async skip(action: Action, request: FiringRequest, message: string): Promise<void> {
      const seq = await fire(action, request);
      if (seq !== null) await endEarly(action.owner_id, seq, 'skipped', message);
    },

    /** Has the owner's newest failed firings go on from the step that failed, with the same keys. */
    async retry(action: Action, limit: number): Promise<void> {
      const failed = ownedBy(action.owner_id).select(['seq', 'status']).where('status', '=', 'failed');
      for (const firing of await newestFirst(failed, { limit }).execute())
        await store.reopen(firing, { action: JSON.stringify(action) });
      runner.wake();
    },

    /** Drops an owner's firings that have not begun, and gives how many. One under way stops before its next step. */
    async stop(ownerId: string, message: string): Promise<number> {
      const open = await openOf(ownerId);
      const queued = open.filter(({ started_at }) => started_at === null);
      await store.forget(queued);
      for (const { seq, started_at } of open)
        if (started_at !== null) await endEarly(ownerId, seq, 'stopped', message);
      return queued.length;
    },

    async history(ownerId: string, page: Page = { limit: FIRINGS_KEPT }): Promise<Firing[]> {
      const rows = await newestFirst(ownedBy(ownerId).selectAll(), page).execute();
      return withResults(rows.map((row) => firingRow.parse(row)));
    },

    /** Has the firing executed, and gives it once it has ended or must wait. Undefined if it was dropped. */
    async waitFor(seq: number, ms: number, signal?: AbortSignal): Promise<Firing | undefined> {
      runner.wakeFor(seq);
      const { run } = await runner.waitWhile(seq, ['running'], ms, signal);
      return run && run.owner_id !== null ? (await withResults([run]))[0] : undefined;
    },

    /** Ends the session of an action that will not fire again, once the present transaction has committed. */
    retire({ session_id, agent_id }: Action): void {
      if (session_id === null) return;
      database.afterCommit(() => {
        retiring = retiring
          .then(() => finishSession(session_id, agent_id))
          .catch((error: unknown) => log(`Session ${session_id} could not be ended: ${messageOf(error)}`));
      });
    },

    /** Resolves once those sessions have been ended. */
    retired: () => retiring,
  };
}

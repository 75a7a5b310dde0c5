// The firings of tasks and triggers. Each owner calls `prepareAction` once, and then `fire` for every firing.
// Every call but `retire` joins its caller's transaction.
import { digestOf } from '../../../platform/digest.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Action } from '../steps/action.ts';
import { shortened } from './call-step.ts';
import { firingRow, type FiringRun, type Result, resultRow } from './records.ts';
import { OPEN, type Runner } from './runner.ts';

const FIRINGS_KEPT = 100;
const MOST_QUEUED = 100;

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

export type Firing = FiringRun & { results: Result[] };

export type Firer = ReturnType<typeof createFirer>;

export function createFirer({ database, ledger, now }: Runtime, runner: Runner) {
  const { store } = runner;
  const { db } = store;
  const listeners: ((firing: FiringRun) => Promise<void>)[] = [];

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

  /** Gives the firing's number, or null if the key is known or too many wait. */
  async function add(action: Action, occasion: Occasion): Promise<number | null> {
    const { key, cause, bindings = {}, depth = 0, dueAt: created_at = now() } = occasion;
    const { owner_id, agent_id, root_id = agent_id } = action;
    if ((await openOf(owner_id)).length >= MOST_QUEUED) return null;
    const id = digestOf(`${owner_id}\n${key}`).slice(0, 32);
    const json = { action: JSON.stringify(action), bindings: JSON.stringify(bindings) };
    const firing = { id, owner_id, agent_id, root_id, cause, depth, created_at, ...json };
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

  async function endEarly(
    ownerId: string,
    seq: number,
    state: Pick<FiringRun, 'status' | 'code' | 'message'>,
  ) {
    await store.update({ seq }, OPEN, { ...state, ended_at: now() });
    await archive(ownerId, seq, state.status);
  }

  runner.onEnded(async (run) => {
    if (run.owner_id === null) return;
    await archive(run.owner_id, run.seq, run.status);
    for (const listener of listeners) await listener(run);
  });

  return {
    /**
     * Records a firing. The driver runs it after that owner's earlier ones, and resumes it after a crash. Gives its
     * number, or null if the key is known or 100 already wait.
     */
    fire: (action: Action, occasion: Occasion) =>
      database.transact(() => {
        runner.wake();
        return add(action, occasion);
      }),

    /** Records in the history that this occasion did not fire. */
    async skip(action: Action, occasion: Occasion, message: string): Promise<void> {
      const seq = await add(action, occasion);
      if (seq !== null) await endEarly(action.owner_id, seq, { status: 'skipped', code: 'OVERLAP', message });
    },

    /** Has the owner's newest failed firings go on from the step that failed, with the same keys. Gives how many. */
    retry: (action: Action, most: number) =>
      database.transact(async () => {
        const failed = await ownedBy(action.owner_id)
          .select(['seq', 'status'])
          .where('status', '=', 'failed')
          .orderBy('seq', 'desc')
          .limit(most)
          .execute();
        for (const firing of failed) await store.reopen(firing, { action: JSON.stringify(action) });
        runner.wake();
        return failed.length;
      }),

    isBusy: async (ownerId: string) => (await openOf(ownerId)).length > 0,

    async history(
      this: void,
      ownerId: string,
      { before = Number.MAX_SAFE_INTEGER, limit = FIRINGS_KEPT } = {},
    ) {
      const page = ownedBy(ownerId).selectAll().where('seq', '<', before).orderBy('seq', 'desc').limit(limit);
      return withResults((await page.execute()).map((row) => firingRow.parse(row)));
    },

    /** Has the firing executed, and gives it once it has ended or must wait. Undefined if it was dropped. */
    async attend(seq: number, ms: number, signal?: AbortSignal): Promise<Firing | undefined> {
      runner.attend(seq);
      const { run } = await runner.waitWhile(seq, ['running'], ms, signal);
      return run && run.owner_id !== null ? (await withResults([run]))[0] : undefined;
    },

    /** Drops an owner's firings that have not begun, and gives how many. One under way stops before its next step. */
    stop: (ownerId: string, message: string) =>
      database.transact(async () => {
        const { queued = [], begun = [] } = Object.groupBy(await openOf(ownerId), ({ started_at }) =>
          started_at === null ? 'queued' : 'begun',
        );
        await store.forget(queued);
        for (const { seq } of begun)
          await endEarly(ownerId, seq, { status: 'stopped', code: 'STOPPED', message });
        return queued.length;
      }),

    forget: (ownerId: string) =>
      database.transact(async () => store.forget(await ownedBy(ownerId).select('seq').execute())),

    /** Ends the session of an action that will not fire again. */
    async retire({ session_id, agent_id }: Action): Promise<void> {
      if (session_id === null) return;
      const session = await ledger.findSession(session_id);
      if (session?.agent_id === agent_id) await ledger.finishSession({ id: session_id, status: 'COMPLETED' });
    },

    /** Calls the listener when a firing completes or fails, inside the transaction that stores that. */
    onEnded: (listener: (firing: FiringRun) => Promise<void>) => void listeners.push(listener),
  };
}

// Executes open runs. The driver executes them all. If there is none, a command executes those that it asked for.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../../shared/errors.ts';
import { freeExpiredHolds } from '../../../core/gate/reconciler.ts';
import { APPROVAL_WAIT_MS } from '../../../core/ledger/inputs.ts';
import { awaitsCaller, isHeld } from '../../../core/ledger/predicates.ts';
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import { createQueue } from '../runtime/queue.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { executeRun } from './execute.ts';
import { programOf } from './program.ts';
import type { Run, RunExit } from './records.ts';
import { createStore, type Store } from './store.ts';

/** They have separate slots, because a firing may wait for a workflow that it started. */
const FIRING_SLOTS = { most: 4, mostPerAgent: 2 };
const WORKFLOW_SLOTS = { most: 8, mostPerAgent: 4 };

const POLL_MS = 500;
const RETRY_MS = 5_000;
const RECONCILE_MS = 1_000;
/** An approval has been given or has expired by then, and a transaction has landed or expired. */
const LONGEST_FIRING_WAIT_MS = APPROVAL_WAIT_MS + 5 * 60_000;

export const OPEN = ['running', 'waiting', 'stopping'] as const;

const STOPPED: RunExit = {
  status: 'stopped',
  code: 'STOPPED',
  message: 'It was stopped. Resuming it pays for nothing twice.',
};

type Runnable = Awaited<ReturnType<Store['runnable']>>[number];

export type Runner = ReturnType<typeof createRunner>;

export function createRunner(runtime: Runtime) {
  const { database, ledger, keyring, driver, isDaemon, dispatch, now, onChange, log } = runtime;
  const store = createStore(runtime);
  const parts = { ...runtime, store };
  const listeners: ((run: Run) => Promise<void>)[] = [];
  const ownRuns = new Set<number>();
  /** When a run that made no progress is next looked at, on the monotonic clock. */
  const notBefore = new Map<number, number>();
  const pause = (seq: number, ms: number) => void notBefore.set(seq, performance.now() + ms);
  const logOnce = withoutRepeats(log);
  let closed = false;

  /** A workflow's session is opened for it and ends with it. A firing's belongs to its task or trigger. */
  async function ownSessionOf({ id, agent_id, owner_id }: Run) {
    const session = owner_id === null ? await ledger.findSession(id) : undefined;
    return session?.agent_id === agent_id ? session : undefined;
  }

  /** Nobody resumes a firing, and later ones wait for it, so it cannot wait for ever. */
  const hasWaitedTooLong = ({ owner_id, waiting_since }: Run) =>
    owner_id !== null && waiting_since !== null && now() - waiting_since >= LONGEST_FIRING_WAIT_MS;

  async function isDue(run: Run): Promise<boolean> {
    if (hasWaitedTooLong(run) || ((await ownSessionOf(run))?.status ?? 'OPEN') !== 'OPEN') return true;
    if (run.code === 'WALLET_LOCKED') return keyring.isUnlocked();
    const awaited = await store.heldBy(run);
    if (!/^(PAYMENT|APPROVAL|SETTLEMENT)_/.test(run.code ?? '') || awaited.length === 0)
      return Math.abs(now() - run.updated_at) >= RETRY_MS;

    const call = { caller: { role: 'agent', agentId: run.agent_id }, isPoll: true } as const;
    for (const attempt_id of awaited) {
      const purchase = await ledger.findPurchase(attempt_id);
      if (!purchase || !isHeld(purchase.status) || awaitsCaller(purchase)) return true;
      // No reconciler runs in a single command.
      if (!isDaemon)
        await dispatch('reconcile_receipt', { session_id: purchase.session_id, attempt_id }, call);
    }
    return false;
  }

  async function execute(run: Run, signal: AbortSignal): Promise<RunExit | null> {
    try {
      if (run.status === 'stopping' || (await ownSessionOf(run))?.status === 'STOPPED') return STOPPED;
      await ledger.requireMayAct(run.agent_id);
      return await executeRun(parts, run, await programOf(parts, run), signal);
    } catch (error) {
      const { code, message = null } = replyToFailure(error, log);
      if (/^(STORAGE_|SHUTTING_DOWN)/.test(code)) throw error;
      // After a restart, work catches up before anyone can unlock the wallet.
      return { status: code === 'WALLET_LOCKED' ? 'waiting' : 'failed', code, message };
    }
  }

  async function exitOf(run: Run, reached: RunExit | null): Promise<RunExit | null> {
    if (reached?.status === 'completed') return reached;
    const wasCutOff = reached?.code === 'SESSION_FINISHED' && (await ownSessionOf(run))?.status === 'STOPPED';
    if (wasCutOff || (await store.at(run.seq))?.status === 'stopping') return STOPPED;
    return reached?.status === 'waiting' && hasWaitedTooLong(run)
      ? { ...reached, status: 'failed' }
      : reached;
  }

  /** The session is ended before the run. After a crash between the two, the next execution reaches the same result. */
  async function recordExit(run: Run, exit: RunExit): Promise<void> {
    const { outputs = null, ...state } = exit;
    if (exit.status === 'waiting') {
      await store.update(run, ['running'], { ...state, waiting_since: run.waiting_since ?? now() });
      return;
    }
    if (await ownSessionOf(run))
      await ledger.finishSession({ id: run.id, status: exit.status.toUpperCase(), answer: exit.message });
    if (exit === STOPPED) await freeExpiredHolds(ledger);
    await database.transact(async () => {
      if (await store.update(run, OPEN, { ...state, outputs: JSON.stringify(outputs), ended_at: now() }))
        for (const listener of listeners) await listener({ ...run, ...state });
    });
    ownRuns.delete(run.seq);
  }

  /** A power cut may lose this mark, and the run then begins again with the same keys. */
  const begin = (run: Run) =>
    database.transact(() => store.update(run, OPEN, { started_at: now() }), { isDurable: false });

  async function advance(seq: number, signal: AbortSignal): Promise<void> {
    const run = await store.at(seq);
    if (run?.ended_at !== null) return;
    if (run.status === 'waiting') {
      if (!(await isDue(run))) return pause(seq, isDaemon ? POLL_MS / 2 : RECONCILE_MS);
      // It then queues like any other.
      await store.update(run, ['waiting'], { status: 'running', code: null, message: null });
    } else if (run.started_at !== null || (await begin(run))) {
      const exit = await exitOf(run, await execute(run, signal));
      if (exit) await recordExit(run, exit);
    }
    onChange();
    queue.wake();
  }

  async function due(): Promise<Runnable[]> {
    const runs = (await store.runnable()).filter(({ id }) => driver.isDriving() || ownRuns.has(id));
    const wanted = new Set<unknown>(runs.flatMap(({ id, status }) => (status === 'stopping' ? [] : id)));
    for (const seq of queue.ids()) if (!wanted.has(seq)) queue.stop(seq);
    for (const [seq, time] of notBefore) if (time <= performance.now()) notBefore.delete(seq);
    return runs.filter(({ id }) => !notBefore.has(id));
  }

  const queue = createQueue<Runnable>({
    slotsOf: ({ status, owner_id }) =>
      status === 'running' ? (owner_id === null ? WORKFLOW_SLOTS : FIRING_SLOTS) : null,
    due,
    async start({ id: seq }, signal) {
      const work = () => advance(seq, signal);
      await (driver.isDriving() ? work() : driver.ifNobodyDrives(work)).catch((error: unknown) => {
        pause(seq, RETRY_MS);
        throw error;
      });
    },
    report: (error) => closed || logOnce(`A run failed, and will be tried again: ${messageOf(error)}`),
  });

  /** Closing the queue leaves its runs open, for the next process that executes them. */
  function start() {
    if (!closed) queue.open(POLL_MS);
    queue.wake();
    return queue.close;
  }
  driver.whileDriving(start);

  return {
    store,

    /** Call this after a run has been added or told to stop. */
    wake: () => database.afterCommit(queue.wake),

    /** Like `wake`, for a run that a caller waits for. A one-off command executes it if nobody else will. */
    wakeFor(seq: number): void {
      onChange();
      notBefore.delete(seq);
      if (isDaemon) return queue.wake();
      ownRuns.add(seq);
      start();
    },

    /** Gives the run once its status is none of these, the time is up, or the caller or this process has gone. */
    async waitWhile(seq: number, statuses: readonly Run['status'][], ms: number, signal?: AbortSignal) {
      const since = performance.now();
      for (let run = await store.at(seq); ; run = await store.at(seq)) {
        const waitedMs = performance.now() - since;
        if (!run || !statuses.includes(run.status) || waitedMs >= ms) return { run, isCutShort: false };
        await sleep(run.status === 'waiting' ? POLL_MS / 2 : Math.min(5 + waitedMs / 10, 50));
        if (signal?.aborted || closed) return { run, isCutShort: true };
      }
    },

    /** Returns whether any process will continue this run. */
    async hasExecutor(seq: number): Promise<boolean> {
      let hasExecutor = true;
      if (!isDaemon && !ownRuns.has(seq)) await driver.ifNobodyDrives(async () => void (hasExecutor = false));
      return hasExecutor;
    },

    /** Calls the listener inside the transaction in which this runner ends a run. */
    onEnded: (listener: (run: Run) => Promise<void>) => void listeners.push(listener),

    close(this: void): Promise<void> {
      closed = true;
      return queue.close();
    },
  };
}

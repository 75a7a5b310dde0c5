// Executes open runs. The process that leads the scheduler runs them all. If there is none, a command runs its own.
import { messageOf } from '../../../../../shared/errors.ts';
import { isPublic } from '../../../../../shared/networks.ts';
import type { Keyring } from '../../../../core/custody/keyring.ts';
import { withoutRepeats } from '../../../../platform/without-repeats.ts';
import { replyToFailure } from '../../../../platform/operations/dispatch.ts';
import { proofOver } from '../../scheduler/firing/proof.ts';
import { freeExpiredHolds } from '../../../../core/gate/reconciler.ts';
import { createQueue } from '../../runtime/queue.ts';
import { createLists } from './lists.ts';
import { executeRun } from './execute.ts';
import type { Run, RunExit } from './records.ts';
import { awaitsCaller, isHeld } from '../../../../core/ledger/predicates.ts';
import type { WorkflowParts } from './store.ts';

const MOST_AT_ONCE = 8;
const MOST_AT_ONCE_PER_AGENT = 4;
const POLL_MS = 500;
const RETRY_MS = 5_000;
const RECONCILE_MS = 1_000;

const STOPPED: RunExit = {
  status: 'stopped',
  code: 'STOPPED',
  message: 'It was stopped. Resuming it pays for nothing twice.',
};

export const proofOfRun = (
  { id, agent_id, digest, lineage }: Pick<Run, 'id' | 'agent_id' | 'digest' | 'lineage'>,
  keyring: Keyring,
) => proofOver(['workflow', id, agent_id, digest, lineage], keyring);

export function createRunner(parts: WorkflowParts) {
  const { store, ledger, keyring, driver, isDaemon, dispatch, now, onChange, log } = parts;
  const ownRuns = new Set<string>();
  /** When each run was last tried without progress, on the monotonic clock. */
  const triedAt = new Map<string, number>();
  const hasWaited = (id: string, pauseMs: number) =>
    performance.now() - (triedAt.get(id) ?? -Infinity) >= pauseMs;
  let closed = false;
  const logOnce = withoutRepeats(log);

  const sessionOf = (run: Run) => ledger.session(run.id, run.agent_id);

  async function isDue(run: Run): Promise<boolean> {
    if ((await sessionOf(run)).status !== 'OPEN') return true;
    if (run.code === 'WALLET_LOCKED') return keyring.isUnlocked();
    const awaited = store.pending(run).flatMap(({ attempt_id }) => attempt_id ?? []);
    if (!/^(PAYMENT|APPROVAL|SETTLEMENT)_/.test(run.code ?? '') || awaited.length === 0)
      return Math.abs(now() - run.updated_at) >= RETRY_MS;

    // No reconciler runs in a single command.
    if (!isDaemon && hasWaited(`${run.id} holds`, RECONCILE_MS)) {
      triedAt.set(`${run.id} holds`, performance.now());
      const call = { caller: { role: 'agent', agentId: run.agent_id }, isPoll: true } as const;
      for (const attempt_id of awaited)
        await dispatch('reconcile_receipt', { session_id: run.id, attempt_id }, call);
    }
    const purchases = await Promise.all(awaited.map((id) => ledger.findPurchase(id)));
    return purchases.some((purchase) => !isHeld(purchase?.status) || awaitsCaller(purchase));
  }

  async function execute(run: Run, signal: AbortSignal): Promise<RunExit | null> {
    try {
      const session = await sessionOf(run);
      if (run.status === 'stopping' || session.status === 'STOPPED') return STOPPED;
      await ledger.requireMayAct(run.agent_id);
      const file = store.file(run);
      if (isPublic(session.network)) {
        const digest = createLists(store, run, file).digest();
        if (run.proof !== proofOfRun({ ...run, digest }, keyring)) {
          const message =
            'This run would spend on a public network, but it is not as Governor stored it. Start another.';
          return { status: 'failed', code: 'TASK_TAMPERED', message };
        }
      }
      return await executeRun(parts, run, file, signal);
    } catch (error) {
      const { code, message = null } = replyToFailure(error, log);
      if (/^(STORAGE_|SHUTTING_DOWN)/.test(code)) throw error;
      return { status: code === 'WALLET_LOCKED' ? 'waiting' : 'failed', code, message };
    }
  }

  /** The session is ended before the run. After a crash between the two, the next execution reaches the same result. */
  async function recordExit(run: Run, reached: RunExit | null): Promise<void> {
    const isStopping = store.get(run.id)?.status === 'stopping';
    const wasCutOff =
      reached?.code === 'SESSION_FINISHED' && (await sessionOf(run).catch(() => null))?.status === 'STOPPED';
    const exit = (isStopping || wasCutOff) && reached?.status !== 'completed' ? STOPPED : reached;
    if (!exit) return;
    if (exit.status === 'waiting') {
      store.transact(() => store.get(run.id)?.status !== 'stopping' && store.update(run.seq, exit));
      return;
    }
    if ((await ledger.findSession(run.id))?.agent_id === run.agent_id)
      await ledger.finishSession({ id: run.id, status: exit.status.toUpperCase(), answer: exit.message });
    if (exit === STOPPED) await freeExpiredHolds(ledger);
    store.update(run.seq, { ...exit, ended_at: now() });
    ownRuns.delete(run.id);
  }

  /** A run that has finished waiting queues like any other. */
  async function wakeIfDue(run: Run): Promise<void> {
    if (!(await isDue(run))) return;
    store.transact(() => {
      if (store.get(run.id)?.status === 'waiting')
        store.update(run.seq, { status: 'running', code: null, message: null });
    });
    queue.wake();
  }

  async function advance(id: string, signal: AbortSignal): Promise<void> {
    const run = store.get(id);
    if (run?.ended_at !== null) return;
    if (run.status === 'waiting') return wakeIfDue(run);
    await recordExit(run, await execute(run, signal));
    onChange();
    queue.wake();
  }

  const queue = createQueue<Run>({
    most: MOST_AT_ONCE,
    mostPerAgent: MOST_AT_ONCE_PER_AGENT,
    needsSlot: ({ status }) => status === 'running',
    due() {
      const runs = store.open().filter(({ id }) => driver.isDriving() || ownRuns.has(id));
      for (const { id, status } of runs) if (status === 'stopping') queue.stop(id);
      return runs.filter(({ id }) => hasWaited(id, RETRY_MS));
    },
    async start({ id }, signal) {
      const work = () => advance(id, signal);
      await (driver.isDriving() ? work() : driver.ifNobodyDrives(work)).catch((error: unknown) => {
        triedAt.set(id, performance.now());
        throw error;
      });
      triedAt.delete(id);
    },
    report: (error) => closed || logOnce(`A workflow failed, and will be tried again: ${messageOf(error)}`),
  });

  /** Closing the queue leaves its runs open, for the next process that executes them. */
  function start() {
    if (!closed) queue.open(POLL_MS);
    queue.startDue();
    return queue.close;
  }
  driver.whileDriving(start);

  return {
    /** Call this after a run has been added, resumed or told to stop. */
    schedule(id: string): void {
      onChange();
      if (isDaemon) return queue.startDue();
      ownRuns.add(id);
      start();
    },

    /** Returns whether any process will continue this run. */
    async hasExecutor(id: string): Promise<boolean> {
      let hasExecutor = true;
      if (!isDaemon && !ownRuns.has(id)) await driver.ifNobodyDrives(async () => void (hasExecutor = false));
      return hasExecutor;
    },

    isClosed: () => closed,
    close(): Promise<void> {
      closed = true;
      return queue.close();
    },
  };
}

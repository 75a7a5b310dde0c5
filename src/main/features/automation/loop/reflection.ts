// Starts queued Reflection runs and heartbeats. It runs only in the driver.
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import { createQueue, type Job } from '../runtime/queue.ts';
import { reflect } from './reflect.ts';
import { type Cause, createReflectionStore, hasFailed, type Run } from './reflection-store.ts';
import type { LoopParts } from './parts.ts';

const MOST_AT_ONCE = 4;

const HEARTBEAT: Cause = {
  trigger: null,
  instruction:
    'Review what has happened since the last heartbeat, and revise the rules and triggers to suit.',
  match: '{}',
};

export type Reflection = ReturnType<typeof createReflection>;

/** `onFailed` is called in the transaction that stores a run for which `hasFailed` holds. */
export function createReflection(parts: LoopParts, onFailed: (run: Run) => Promise<void>) {
  const { database, ledger, driver, sessions, log, onChange } = parts;
  const store = createReflectionStore(parts);
  const report = (error: unknown) => replyToFailure(error, log);

  async function execute(seq: number, stop: AbortSignal): Promise<void> {
    const run = await store.begin(seq);
    if (!run) return;
    onChange();
    try {
      await ledger.requireMayAct(run.agent_id);
      await reflect(parts, store, run, stop);
    } catch (error) {
      const { code, message } = report(error);
      Object.assign(run, { status: code, problem: message });
    }
    await database.transact(async () => {
      await store.save(run);
      if (hasFailed(run)) await onFailed(run);
    });
    onChange();
  }

  /** The queued runs, each under its agent's id. Those that can never start are ended. */
  async function due(): Promise<(Job & { seq: number })[]> {
    const busy = new Set(queue.ids());
    const ready = [];
    for (const run of await store.unfinished()) {
      const { agent_id, seq } = run;
      const end = (status: string, problem: string) => store.save({ ...run, status, problem }).then(onChange);
      if (busy.has(agent_id)) continue;
      // A run that a crash cut off is not repeated: it may have acted. Its tokens still count.
      if (run.status === 'RUNNING') await end('INTERRUPTED', 'Governor stopped before this run could end.');
      else if ((await sessions.storedModeOf(agent_id)) === 'full')
        ready.push({ id: agent_id, agent_id, seq });
      else await end('STOPPED', 'The loop was turned off before it began.');
    }
    return ready;
  }

  const queue = createQueue<Job & { seq: number }>({
    most: MOST_AT_ONCE,
    due,
    // After a failure to store a run, the next tick looks again.
    start: ({ seq }, signal): Promise<void> => execute(seq, signal).then(() => queue.wake()),
    report,
  });
  driver.whileDriving(() => queue.open());

  /** Call it in a transaction. False when too many causes wait already. */
  function request(agentId: string, cause: Cause, chainDepth: number): Promise<boolean> {
    database.afterCommit(() => queue.wake());
    return store.request(agentId, cause, chainDepth);
  }

  return {
    store,
    request,

    /** Asks again for the trigger's newest causes whose runs failed, as many as one run takes. */
    async retry(agentId: string, trigger: string, most: number): Promise<void> {
      const failed = (await store.history(agentId))
        .filter(hasFailed)
        .flatMap(({ causes }) => causes.toReversed());
      for (const cause of failed.filter((one) => one.trigger === trigger).slice(0, most))
        await request(agentId, cause, 1);
    },

    stop: queue.stop,

    /** However many heartbeats were missed, one is made up. */
    async tick(): Promise<void> {
      for (const { agent_id } of await store.heartbeatsDue()) {
        if ((await sessions.storedModeOf(agent_id)) !== 'full') continue;
        await database.transact(async () => {
          const due = (await store.heartbeatsDue()).find((one) => one.agent_id === agent_id);
          if (!due) return;
          await store.changeSettings(agent_id, { heartbeat_minutes: due.heartbeat_minutes });
          await request(agent_id, HEARTBEAT, 1);
        });
      }
      await queue.startDue();
    },
  };
}

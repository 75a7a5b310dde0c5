// Starts queued Reflection runs and heartbeats. It runs only in the driver.
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import { createQueue, type Job } from '../runtime/queue.ts';
import { reflect } from './reflect.ts';
import { type Cause, createReflectionStore, hasFailed, type ReflectionRun } from './store.ts';
import type { Runtime } from '../runtime/runtime.ts';

const SLOTS = { most: 4 };

const HEARTBEAT: Cause = {
  trigger: null,
  instruction:
    'Review what has happened since the last heartbeat, and revise the rules and triggers to suit.',
  match: '{}',
};

export type Reflection = ReturnType<typeof createReflection>;

export function createReflection(runtime: Runtime) {
  const { database, ledger, driver, sessions, log, onChange } = runtime;
  const store = createReflectionStore(runtime);
  const listeners: ((run: ReflectionRun) => Promise<void>)[] = [];
  const report = (error: unknown) => replyToFailure(error, log);

  async function execute(seq: number, stop: AbortSignal): Promise<void> {
    const run = await store.begin(seq);
    if (!run) return;
    onChange();
    try {
      await ledger.requireMayAct(run.agent_id);
      await reflect(runtime, store, run, stop);
    } catch (error) {
      const { code, message } = report(error);
      Object.assign(run, { status: code, problem: message });
    }
    await database.transact(async () => {
      await store.save(run);
      if (hasFailed(run)) for (const listener of listeners) await listener(run);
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
    slotsOf: () => SLOTS,
    due,
    // After a failure to store a run, the next tick looks again.
    start: ({ seq }, signal): Promise<void> => execute(seq, signal).then(() => queue.wake()),
    report,
  });
  driver.whileDriving(() => queue.open());
  sessions.onChange((agentId, mode) => {
    if (mode !== 'full') queue.stop(agentId);
  });

  /** Call it in a transaction. False when too many causes wait already. */
  function request(agentId: string, cause: Cause, chainDepth: number): Promise<boolean> {
    database.afterCommit(() => queue.wake());
    return store.request(agentId, cause, chainDepth);
  }

  /** However many heartbeats were missed, one is made up. */
  async function queueHeartbeats(): Promise<void> {
    for (const { agent_id, heartbeat_minutes } of await store.heartbeatsDue()) {
      if ((await sessions.storedModeOf(agent_id)) !== 'full') continue;
      await store.changeSettings(agent_id, { heartbeat_minutes });
      await request(agent_id, HEARTBEAT, 1);
    }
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

    /** Calls the listener inside the transaction that stores a run for which `hasFailed` holds. */
    onFailed: (listener: (run: ReflectionRun) => Promise<void>) => void listeners.push(listener),

    async tick(): Promise<void> {
      if ((await store.heartbeatsDue()).length > 0) await database.transact(queueHeartbeats);
      await queue.startDue();
    },
  };
}

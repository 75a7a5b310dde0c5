// Starts queued Reflection runs and heartbeats. It runs only in the driver.
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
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
  const running = new Map<string, { stopper: AbortController; done: Promise<unknown> }>();
  const serially = oneAtATime();
  const report = (error: unknown) => replyToFailure(error, log);
  let isOpen = false;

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

  async function startDue(): Promise<void> {
    const busy = new Set(running.keys());
    for (const run of isOpen ? await store.unfinished() : []) {
      const { agent_id, seq, status } = run;
      if (busy.has(agent_id) || running.has(agent_id)) continue;
      // A run that a crash cut off is not repeated: it may have acted. Its tokens still count.
      if (status === 'RUNNING')
        await store.save({
          ...run,
          status: 'INTERRUPTED',
          problem: 'Governor stopped before this run could end.',
        });
      else if ((await sessions.storedModeOf(agent_id)) !== 'full')
        await store.save({ ...run, status: 'STOPPED', problem: 'The loop was turned off before it began.' });
      else if (isOpen && running.size < MOST_AT_ONCE) {
        const stopper = new AbortController();
        // After a failure to store a run, the next tick looks again.
        const done = execute(seq, stopper.signal)
          .finally(() => running.delete(agent_id))
          .then(wake, report);
        running.set(agent_id, { stopper, done });
      }
      onChange();
    }
  }

  const wake = (): void => void serially(startDue).catch(report);

  /** Call it in a transaction. False when too many causes wait already. */
  function request(agentId: string, cause: Cause, chainDepth: number): Promise<boolean> {
    database.afterCommit(wake);
    return store.request(agentId, cause, chainDepth);
  }

  driver.whileDriving(() => {
    isOpen = true;
    return async () => {
      isOpen = false;
      for (const { stopper } of running.values()) stopper.abort();
      await Promise.all([serially(startDue), ...running.values().map(({ done }) => done)]);
    };
  });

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

    stop: (agentId: string) => running.get(agentId)?.stopper.abort(),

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
      await serially(startDue);
    },
  };
}

// Starts queued Reflection runs and heartbeats. It runs only in the driver.
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import { reflect } from './reflect.ts';
import type { Cause, ReflectionSettings, Run, ReflectionStore } from './reflection-store.ts';
import type { LoopParts } from './parts.ts';

const MOST_AT_ONCE = 4;

const HEARTBEAT: Cause = {
  trigger: null,
  instruction:
    'Review what has happened since the last heartbeat, and revise the rules and triggers to suit.',
  match: '{}',
};

export type Reflection = ReturnType<typeof createReflection>;

export function createReflection(parts: LoopParts, store: ReflectionStore) {
  const { ledger, driver, sessions, now, log, onChange } = parts;
  const running = new Map<string, { stopper: AbortController; done: Promise<void> }>();
  let isStarted = false;

  async function execute(run: Run, stop: AbortSignal): Promise<void> {
    try {
      await ledger.requireMayAct(run.agent_id);
      await reflect(parts, store, run, stop);
    } catch (error) {
      const { code, message } = replyToFailure(error, log);
      Object.assign(run, { status: code, problem: message });
    }
    store.save(run);
  }

  function startWaiting(): void {
    for (const run of isStarted ? store.unfinished('QUEUED') : []) {
      const agentId = run.agent_id;
      if (sessions.modeOf(agentId) !== 'full') {
        store.save({ ...run, status: 'STOPPED', problem: 'The loop was turned off before it began.' });
      } else if (running.size < MOST_AT_ONCE && !running.has(agentId)) {
        run.status = 'RUNNING';
        store.save(run);
        const stopper = new AbortController();
        const done = execute(run, stopper.signal)
          .catch((error: unknown) => void replyToFailure(error, log))
          .finally(() => {
            running.delete(agentId);
            wake();
          });
        running.set(agentId, { stopper, done });
      }
    }
    onChange();
  }

  function wake(): void {
    setImmediate(() => {
      try {
        startWaiting();
      } catch (error) {
        replyToFailure(error, log);
      }
    });
  }

  driver.whileDriving(() => {
    isStarted = true;
    return async () => {
      isStarted = false;
      for (const { stopper } of running.values()) stopper.abort();
      await Promise.all([...running.values()].map(({ done }) => done));
    };
  });

  return {
    /** May be part of the caller's transaction. False when too many causes wait already. */
    request(agentId: string, cause: Cause, chainDepth: number): boolean {
      wake();
      return store.request(agentId, cause, chainDepth);
    },

    /** However many heartbeats were missed, one is made up. */
    tick(): void {
      for (const { agent_id, mode } of sessions.open()) {
        const settings = store.settingsOf(agent_id);
        const { heartbeat_minutes, next_heartbeat_at } = settings;
        if (mode !== 'full' || heartbeat_minutes === null || (next_heartbeat_at ?? 0) > now()) continue;
        store.setSettings(agent_id, { ...settings, next_heartbeat_at: now() + heartbeat_minutes * 60_000 });
        store.request(agent_id, HEARTBEAT, 1);
      }
      // A run that a crash cut off is not repeated: it may have acted. Its tokens still count.
      for (const run of store.unfinished('RUNNING').filter(({ agent_id }) => !running.has(agent_id)))
        store.save({ ...run, status: 'INTERRUPTED', problem: 'Governor stopped before this run could end.' });
      if (store.unfinished('QUEUED').length > 0) wake();
    },

    allow(agentId: string, changes: Partial<ReflectionSettings>): void {
      const settings = { ...store.settingsOf(agentId), ...changes };
      const minutes = changes.heartbeat_minutes;
      if (minutes !== undefined) settings.next_heartbeat_at = minutes && now() + minutes * 60_000;
      store.setSettings(agentId, settings);
      onChange();
    },

    stop: (agentId: string) => running.get(agentId)?.stopper.abort(),
  };
}

// Starts queued Reflection runs and heartbeats. It runs only in the driver.
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import { createQueue } from '../runtime/queue.ts';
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

  function due() {
    for (const run of store.unfinished('QUEUED')) {
      if (sessions.modeOf(run.agent_id) === 'full') continue;
      store.save({ ...run, status: 'STOPPED', problem: 'The loop was turned off before it began.' });
    }
    onChange();
    return store.unfinished('QUEUED').map((run) => ({ id: run.agent_id, agent_id: run.agent_id, run }));
  }

  const queue = createQueue({
    most: MOST_AT_ONCE,
    mostPerAgent: 1,
    due,
    start({ run }, signal): Promise<void> {
      store.save(Object.assign(run, { status: 'RUNNING' }));
      onChange();
      return execute(run, signal).finally(queue.wake);
    },
    report: (error) => replyToFailure(error, log),
  });
  driver.whileDriving(() => queue.open());

  return {
    /** May be part of the caller's transaction. False when too many causes wait already. */
    request(agentId: string, cause: Cause, chainDepth: number): boolean {
      queue.wake();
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
      for (const run of store.unfinished('RUNNING').filter(({ agent_id }) => !queue.has(agent_id)))
        store.save({ ...run, status: 'INTERRUPTED', problem: 'Governor stopped before this run could end.' });
      if (store.unfinished('QUEUED').length > 0) queue.wake();
    },

    allow(agentId: string, changes: Partial<ReflectionSettings>): void {
      const settings = { ...store.settingsOf(agentId), ...changes };
      const minutes = changes.heartbeat_minutes;
      if (minutes !== undefined) settings.next_heartbeat_at = minutes && now() + minutes * 60_000;
      store.setSettings(agentId, settings);
      onChange();
    },

    stop: queue.stop,
  };
}

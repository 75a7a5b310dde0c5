// Builds the Governor loop: sessions, enrichment, Reflex, percepts, Reflection and the scheduler.
import { messageOf } from '../../../../shared/errors.ts';
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';
import { repeat } from '../../../platform/timing/repeater.ts';
import { createFirer } from '../runs/firer.ts';
import { createRunner } from '../runs/runner.ts';
import { worldOf } from '../runtime/agents.ts';
import { createDriver } from '../runtime/driver.ts';
import { createLoopSessions } from '../runtime/sessions.ts';
import { DEFAULT_POLL_SECONDS } from '../scheduler/schedule/condition.ts';
import { createScheduler } from '../scheduler/scheduler.ts';
import { createChains } from './chain-depth.ts';
import { createEnrichment } from './enrichment.ts';
import type { LoopParts } from './parts.ts';
import { createPercepts } from './percepts.ts';
import { createPoller, type Poll } from './poller.ts';
import { periodFor, readSensor, sourceOfSensor } from './readings.ts';
import { createReflection } from './reflection.ts';
import { createReflex } from './reflex.ts';
import { createResultCache } from './result-cache.ts';
import { createTriggerStore } from './trigger-store.ts';
import { createTriggers } from './triggers.ts';

const TICK_MS = 30_000;

type Given = Omit<LoopParts, 'driver' | 'sessions' | 'chains'> & { featureStorage: FeatureStorage };

export type Loop = ReturnType<typeof createLoop>;

export function createLoop(given: Given) {
  const { featureStorage, database, ledger, logic, now, onChange, log } = given;
  const driver = createDriver(featureStorage, log);
  const sessions = createLoopSessions({ database, driver, now });
  const parts = { ...given, driver, sessions, chains: createChains() };

  const runner = createRunner(parts);
  const firer = createFirer(parts, runner);
  const reflection = createReflection(parts, (run): Promise<void> => triggers.countFailedReflection(run));
  const triggerParts = { ...parts, store: createTriggerStore(database), firer, reflection };
  const reflex = createReflex(triggerParts);
  const triggers = createTriggers(triggerParts, reflex.refresh);
  const cache = createResultCache(parts);
  const scheduler = createScheduler({
    ...parts,
    firer,
    predicatesOf: async (agentId) =>
      (await logic.predicates(worldOf(agentId, 'default'))).map(({ predicate }) => predicate),
    readSensor: (agentId, sensor, signal) => readSensor(parts, agentId, sensor, signal),
  });

  async function polls(): Promise<Poll[]> {
    const sensors = (await scheduler.sensors.active()).map(({ id, agent_id, sensor }): Poll => ({
      id,
      agent_id,
      everySeconds: periodFor(sourceOfSensor(sensor), sensor.every_seconds ?? DEFAULT_POLL_SECONDS),
      async read(signal) {
        const value = await readSensor(parts, agent_id, sensor, signal);
        return () => scheduler.sensors.record(id, value);
      },
      fail: (problem) => scheduler.sensors.record(id, { problem }),
    }));
    return [...sensors, ...(await percepts.polls())];
  }
  const percepts = createPercepts(parts, createPoller(parts, polls));

  sessions.onChange((agentId) => {
    reflex.refresh(agentId);
    onChange();
  });
  // If this fails, the next tick does it again and reports why.
  database.onRemoteChange(() => void (driver.isDriving() && reflex.reload().catch(() => {})));

  async function disable(agentId: string) {
    const ended = await sessions.end(agentId);
    reflection.stop(agentId);
    await Promise.all([triggers.stopFirings(agentId), percepts.remove(agentId)]);
    return ended;
  }

  /** Opens no fact store and starts no Prolog unless some trigger is due a check. */
  async function tick(): Promise<number> {
    await sessions.saveMeter();
    const agents = (await sessions.open()).map(({ agent_id }) => agent_id);
    for (const agentId of await ledger.revokedAmong(agents)) await disable(agentId);
    await reflex.tick();
    await reflection.tick();
    return TICK_MS;
  }

  driver.whileDriving(() => {
    const ticking = repeat('The tick of the loop', tick, log);
    return () => ticking.close();
  });

  return {
    ...parts,
    runner,
    firer,
    triggers,
    triggerHook: triggers,
    scheduler,
    percepts,
    reflection,
    cache,
    observe: createEnrichment(parts, cache, reflex.touch),
    disable,
    triggersChecked: reflex.settled,

    /** Runs a tick now, for example after the machine slept, and waits for the checks that are due. */
    async wake(): Promise<void> {
      if (!driver.isDriving()) return;
      scheduler.wake();
      await tick().catch((error: unknown) => log(`The tick of the loop failed: ${messageOf(error)}`));
      await reflex.settled();
    },

    async close(): Promise<void> {
      await scheduler.close();
      await cache.save();
      await sessions
        .close()
        .catch((error: unknown) => log(`The loop's meter could not be saved: ${messageOf(error)}`));
      await database.close();
    },
  };
}

// Builds the Governor loop: sessions, enrichment, Reflex, percepts, Reflection and the scheduler.
import { messageOf } from '../../../../shared/errors.ts';
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';
import { repeat } from '../../../platform/timing/repeater.ts';
import { createFirer } from '../scheduler/firing/firer.ts';
import { readSensor } from './read-sensor.ts';
import { createScheduler } from '../scheduler/scheduler.ts';
import { worldOf } from '../runtime/agents.ts';
import { createChains } from './chain-depth.ts';
import { createDriver } from '../runtime/driver.ts';
import { createEnrichment } from './enrichment.ts';
import { createPercepts } from './percepts.ts';
import { createReflectionStore } from './reflection-store.ts';
import { createReflection } from './reflection.ts';
import { createReflex } from './reflex.ts';
import { createResultCache } from './result-cache.ts';
import { createLoopSessions } from '../runtime/sessions.ts';
import { triggerHookOver } from './trigger-hook.ts';
import { createTriggerStore } from './trigger-store.ts';
import { createTriggers } from './triggers.ts';
import type { LoopParts } from './parts.ts';

const TICK_MS = 30_000;

type Given = Omit<LoopParts, 'driver' | 'sessions' | 'chains'> & { featureStorage: FeatureStorage };

export type Loop = ReturnType<typeof createLoop>;

export function createLoop(given: Given) {
  const { featureStorage, database, ledger, now, onChange, log } = given;
  const driver = createDriver(featureStorage, log);
  const sessions = createLoopSessions({ database, driver, now });
  const parts = { ...given, driver, sessions, chains: createChains() };

  const firer = createFirer(parts);
  const reflections = createReflectionStore(database, now);
  const reflection = createReflection(parts, reflections);
  const triggerParts = { ...parts, store: createTriggerStore(database), firer, reflection };
  const reflex = createReflex(triggerParts);
  const triggers = createTriggers(triggerParts, reflex.refresh);
  const percepts = createPercepts(parts);
  const cache = createResultCache(parts);

  const scheduler = createScheduler({
    ...parts,
    firer,
    predicatesOf: (agentId) =>
      given.logic.predicates(worldOf(agentId, 'default')).map(({ predicate }) => predicate),
    readSensor: (agentId, sensor, signal) => readSensor(parts, agentId, sensor, signal),
  });

  sessions.onChange((agentId) => {
    reflex.refresh(agentId);
    onChange();
  });

  async function disable(agentId: string) {
    const ended = sessions.end(agentId);
    reflection.stop(agentId);
    triggers.stopFirings(agentId);
    await Promise.all(percepts.of(agentId).map(percepts.remove));
    return ended;
  }

  /** Opens no fact store and starts no Prolog unless some trigger is due a check. */
  async function tick(): Promise<number> {
    sessions.saveMeter();
    const agents = sessions.open().map(({ agent_id }) => agent_id);
    const revoked = await ledger.revokedAmong(agents);
    for (const agentId of revoked) await disable(agentId);
    reflex.tick();
    reflection.tick();
    return TICK_MS;
  }

  driver.whileDriving(() => {
    const ticking = repeat('The tick of the loop', tick, log);
    return () => ticking.close();
  });

  featureStorage.onRemoteChange(() => {
    if (driver.isDriving()) reflex.syncOtherProcesses();
  });

  return {
    ...parts,
    firer,
    triggers,
    triggerHook: triggerHookOver(triggers),
    scheduler,
    percepts,
    reflection,
    reflections,
    cache,
    observe: createEnrichment(parts, cache, reflex.onActivity),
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
      cache.save();
      try {
        if (database.isOpen()) sessions.saveMeter();
      } catch (error) {
        log(`The loop's meter could not be saved: ${messageOf(error)}`);
      }
      database.close();
    },
  };
}

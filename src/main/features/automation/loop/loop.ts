// Builds the Governor loop: sessions, enrichment, Reflex, percepts, Reflection and the scheduler.
import { messageOf } from '../../../../shared/errors.ts';
import { toolboxFor } from '../../agents/agent/tools.ts';
import type { Feed } from '../../../core/ledger/feed.ts';
import type { Dispatch } from '../../../platform/operations/dispatch.ts';
import type { FeatureStorage } from '../../../platform/storage/home.ts';
import { repeat } from '../../../platform/timing/repeater.ts';
import { createLoopDatabase } from '../runtime/database.ts';
import { createFirer } from '../scheduler/firing/firer.ts';
import type { PrepareParts } from '../scheduler/firing/prepare.ts';
import { readSensor } from './read-sensor.ts';
import { createScheduler } from '../scheduler/scheduler.ts';
import { worldOf } from '../runtime/agents.ts';
import { createChains } from './chain-depth.ts';
import { LOOP_FORMAT, loopPath } from './database.ts';
import { createDriver } from '../runtime/driver.ts';
import { createEnrichment } from './enrichment.ts';
import { createPercepts } from './percepts.ts';
import type { ReflectParts } from './reflect.ts';
import { createReflectionStore } from './reflection-store.ts';
import { createReflection } from './reflection.ts';
import { createReflex } from './reflex.ts';
import { createResultCache } from './result-cache.ts';
import { createLoopSessions } from '../runtime/sessions.ts';
import { triggerHookOver } from './trigger-hook.ts';
import { createTriggerStore, type Trigger } from './trigger-store.ts';
import { createTriggers } from './triggers.ts';
import type { WatchParts } from './watch.ts';

const TICK_MS = 30_000;

export interface LoopParts
  extends
    PrepareParts,
    Pick<WatchParts, 'logic' | 'ledgerFacts' | 'now' | 'onChange' | 'log'>,
    Pick<ReflectParts, 'configuration'> {
  home: FeatureStorage;
  isDaemon: boolean;
  feed: Feed;
  dispatch: Dispatch;
}

export type Loop = ReturnType<typeof createLoop>;

export function createLoop(given: LoopParts) {
  const { home, ledger, operations, dispatch, now, onChange, log } = given;
  const database = createLoopDatabase(home, loopPath(home.directory), LOOP_FORMAT);
  const driver = createDriver(home, log);
  const sessions = createLoopSessions({ database, driver, now });
  const parts = { ...given, database, driver, sessions, chains: createChains() };

  const firer = createFirer({
    ...parts,
    dispatch: (name, input, call, firing) => dispatch(name, input, { ...call, chainDepth: firing.depth }),
  });
  const reflections = createReflectionStore(database, now);
  const reflection = createReflection({
    ...parts,
    store: reflections,
    toolboxFor: async (session, choice) =>
      toolboxFor(operations, dispatch, session, {
        ...choice,
        mayGovern: await ledger.mayGovern(session.agent_id),
      }),
    assertMayRun: (agentId) => ledger.requireMayAct(agentId),
  });
  function onFired({ action, agent_id }: Trigger): void {
    // A check that starts Reflection uses a model, so it does not count towards the tokens saved.
    if (!('reflect' in action)) sessions.countQuery(agent_id);
  }
  const reflexParts = { ...parts, store: createTriggerStore(database), firer, reflection, onFired };
  const reflex = createReflex(reflexParts);
  const triggers = createTriggers({ ...reflexParts, refresh: reflex.refresh });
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
    const stops = [reflex.start(), percepts.start(), reflection.start()];
    const ticking = repeat('The tick of the loop', tick, log);
    firer.start();
    return async () => {
      await Promise.all([ticking.close(), ...stops.map((stop) => stop()), firer.close()]);
    };
  });

  home.onNews(() => {
    if (driver.isDriving()) reflex.syncOtherProcesses();
  });

  return {
    database,
    driver,
    sessions,
    firer,
    triggers,
    triggerHook: triggerHookOver(triggers),
    scheduler,
    percepts,
    reflection,
    reflections,
    cache,
    /** False in a one-off command, where nothing fires by itself. */
    isLasting: given.isDaemon,
    observe: createEnrichment({ ...parts, cache, onActivity: reflex.onActivity }),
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

// Builds the Governor loop: its sessions, runs, triggers, percepts, Reflection and scheduler.
import { messageOf } from '../../../../shared/errors.ts';
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';
import { repeat } from '../../../platform/timing/repeater.ts';
import { createPercepts } from '../polling/percepts.ts';
import { startPoller } from '../polling/poller.ts';
import { createReflection } from '../reflection/reflection.ts';
import { createFirings } from '../runs/firings.ts';
import { createRunner } from '../runs/runner.ts';
import { createDriver } from '../runtime/driver.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { createLoopSessions } from '../runtime/sessions.ts';
import { createScheduler } from '../scheduler/scheduler.ts';
import { sensorPolls } from '../scheduler/sensors.ts';
import { createEnrichment } from './enrichment.ts';
import { createReflex } from './reflex.ts';
import { createResultCache } from './result-cache.ts';
import { createTriggerStore } from './trigger-store.ts';
import { createTriggers } from './triggers.ts';

const TICK_MS = 30_000;

export type Loop = ReturnType<typeof createLoop>;

export function createLoop(given: Omit<Runtime, 'driver' | 'sessions'> & { featureStorage: FeatureStorage }) {
  const { featureStorage, database, ledger, now, onChange, log } = given;
  const driver = createDriver(featureStorage, log);
  const sessions = createLoopSessions({ database, driver, now });
  sessions.onChange(() => onChange());
  const runtime = { ...given, driver, sessions };

  const runner = createRunner(runtime);
  const firings = createFirings(runtime, runner);
  const scheduler = createScheduler(runtime, firings);
  const reflection = createReflection(runtime);
  const triggerParts = { ...runtime, store: createTriggerStore(database), firings, reflection };
  const reflex = createReflex(triggerParts);
  const triggers = createTriggers(triggerParts, reflex.refresh);
  const percepts = createPercepts(runtime);
  const cache = createResultCache(runtime);
  startPoller(runtime, async () => [...(await sensorPolls(scheduler)), ...(await percepts.polls())]);

  /** Tasks, triggers and Reflection follow the session by themselves. */
  async function disable(agentId: string) {
    const ended = await sessions.end(agentId);
    await percepts.remove(agentId);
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
    ...runtime,
    runner,
    firings,
    triggers,
    triggerHook: triggers,
    scheduler,
    percepts,
    reflection,
    cache,
    observe: createEnrichment(runtime, cache, reflex),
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
      await firings.retired();
      await cache.save();
      await sessions
        .close()
        .catch((error: unknown) => log(`The loop's meter could not be saved: ${messageOf(error)}`));
      await database.close();
    },
  };
}

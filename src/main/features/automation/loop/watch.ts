// One agent's active triggers, and the checks that they are due. Each agent's checks run apart from the others'.
import { isStorageFailure, messageOf } from '../../../../shared/errors.ts';
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import type { Checked, Watermark, Source } from '../../logic/types.ts';
import { worldOf } from '../runtime/agents.ts';
import { fireFor, type TriggerParts } from './firing.ts';
import type { Trigger, TriggerDefinition } from './trigger-store.ts';
import type { LoopParts } from './parts.ts';

const MOST_MATCHES = 20_000;
/** One failure may be a timeout on a busy machine, so a trigger is paused only after two in a row. */
const MOST_FAILURES = 2;

export interface Armed {
  trigger: Trigger;
  predicates: Set<string>;
  /** Without a watermark, the next check looks at every fact. */
  watermark?: Watermark;
  /** It needs a full check at the next tick, because a match may have ended or is being held back. */
  isStale: boolean;
  heldDepth: number;
  failures: number;
}

/** A trigger sees what its agent's queries do: one namespace, and its own spending, or for the operator everyone's. */
export async function settingFor(
  { ledgerFacts }: LoopParts,
  agentId: string,
  namespace: string,
  reached: Iterable<string>,
) {
  const derived = await ledgerFacts.sourcesFor(agentId === OPERATOR_AGENT ? null : agentId, reached);
  const sources: Source[] = [{ world: worldOf(agentId, namespace) }, ...derived];
  return { pool: 'triggers', asker: agentId, sources, limit: MOST_MATCHES } as const;
}

export const reachedBy = (
  { logic }: LoopParts,
  { goal, agent_id, namespace }: Omit<TriggerDefinition, 'action'>,
) => logic.dependencies(goal, [{ world: worldOf(agent_id, namespace) }]);

export const TOO_MANY_MATCHES = `It has more than ${MOST_MATCHES} matches. Narrow its goal.`;

export type Watch = ReturnType<typeof createWatch>;

export function createWatch(parts: TriggerParts, agentId: string) {
  const { logic, store, chains } = parts;
  const armed = new Map<string, Armed>();
  const due = new Set<Armed>();
  const dueInFull = new Set<Armed>();
  let mustArm = false;
  let passStartedAt = chains.moment();
  let running: Promise<void> | null = null;
  let isClosed = false;

  /** Reads the triggers again, and what each can reach through the rules as they now are. */
  function arm(): void {
    const triggers = store.of(agentId).filter((one) => one.status === 'active');
    for (const id of armed.keys()) if (!triggers.some((trigger) => trigger.id === id)) armed.delete(id);

    for (const trigger of triggers) {
      const predicates = reachedBy(parts, trigger);
      if (armed.get(trigger.id)?.predicates.symmetricDifference(predicates).size === 0) continue;
      const one = { trigger, predicates, isStale: false, heldDepth: 0, failures: 0 };
      armed.set(trigger.id, one);
      dueInFull.add(one);
    }
  }

  function fail(one: Armed, problem: string): void {
    one.failures += 1;
    if (one.failures < MOST_FAILURES) return void dueInFull.add(one);
    store.pause(one.trigger.id, problem);
    armed.delete(one.trigger.id);
    parts.onChange();
  }

  function handleResult(one: Armed, result: Checked, depth: number): void {
    if ('error' in result) return fail(one, result.error.message);
    if (result.truncated) return fail(one, TOO_MANY_MATCHES);
    if (result.answers.length > 0 || result.complete) {
      const chainDepth = Math.max(depth, one.heldDepth);
      const { fired, heldBack, isActive } = fireFor(parts, one.trigger.id, { ...result, chainDepth });
      one.heldDepth = heldBack > 0 ? chainDepth : 0;
      one.isStale ||= heldBack > 0;
      if (!isActive) armed.delete(one.trigger.id);
      // A check that starts Reflection uses a model, so it does not count towards the tokens saved.
      if (fired > 0 && !('reflect' in one.trigger.action)) parts.sessions.countQuery(agentId);
      if (fired > 0 || heldBack > 0 || !isActive) parts.onChange();
    }
    one.failures = 0;
  }

  async function check(namespace: string, since: Watermark | undefined, batch: Armed[], causedSince: number) {
    const reached = new Set(batch.flatMap(({ predicates }) => [...predicates]));
    const { watermark, results } = await logic.check({
      ...(await settingFor(parts, agentId, namespace, reached)),
      goals: batch.map(({ trigger }) => ({ goal: trigger.goal })),
      since,
    });
    const depth = chains.depthSince(agentId, causedSince);
    for (const [index, one] of batch.entries()) {
      const result = results[index];
      if (!result || isClosed) continue;
      one.watermark = watermark;
      try {
        handleResult(one, result, depth);
      } catch (error) {
        if (isStorageFailure(error)) throw error;
        fail(one, `Its action could not be queued: ${messageOf(error)}`);
      }
    }
  }

  async function pass(): Promise<void> {
    const causedSince = passStartedAt;
    passStartedAt = chains.moment();
    if (mustArm) {
      mustArm = false;
      arm();
    }
    for (const one of dueInFull) due.add(Object.assign(one, { watermark: undefined, isStale: false }));
    const batch = [...due].filter((one) => armed.get(one.trigger.id) === one);
    due.clear();
    dueInFull.clear();
    for (const [namespace, group] of Map.groupBy(batch, ({ trigger }) => trigger.namespace)) {
      for (const alike of Map.groupBy(
        group,
        ({ watermark }) => `${watermark?.stored} ${watermark?.supplied}`,
      ).values()) {
        await check(namespace, alike[0]?.watermark, alike, causedSince);
      }
    }
  }

  async function drain(): Promise<void> {
    try {
      while (!isClosed && (mustArm || due.size + dueInFull.size > 0)) {
        // Lets the facts of this turn of the event loop share one check.
        await new Promise((resume) => setImmediate(resume));
        if (!isClosed) await pass();
      }
    } catch (error) {
      // No single trigger caused this, so none is paused.
      for (const one of armed.values()) one.isStale = true;
      if (armed.size > 0) parts.log(`The triggers of ${agentId} wait for the next tick: ${messageOf(error)}`);
    }
    running = null;
  }

  function wake(): void {
    if (!isClosed) running ??= drain();
  }

  return {
    armed: () => armed.values(),
    rearm(): void {
      mustArm = true;
      wake();
    },
    checkSoon(one: Armed, extent: 'new facts' | 'all facts'): void {
      (extent === 'all facts' ? dueInFull : due).add(one);
      wake();
    },
    settled: () => running,
    async close(): Promise<void> {
      isClosed = true;
      armed.clear();
      await running;
    },
  };
}

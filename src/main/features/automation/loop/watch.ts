// One agent's active triggers, and the checks that they are due. Each agent's checks run apart from the others'.
import { setImmediate } from 'node:timers/promises';
import { isStorageFailure, messageOf } from '../../../../shared/errors.ts';
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import type { Checked, Watermark, Source } from '../../logic/types.ts';
import { worldOf } from '../runtime/agents.ts';
import { fireFor, type Matches, type TriggerParts } from './firing.ts';
import type { Trigger } from './trigger-store.ts';
import type { LoopParts } from './parts.ts';

const MOST_MATCHES = 20_000;
/** One failure may be a timeout on a busy machine, so a trigger is paused only after two in a row. */
const MOST_FAILURES = 2;

export const TOO_MANY_MATCHES = `It has more than ${MOST_MATCHES} matches. Narrow its goal.`;

interface Armed {
  trigger: Trigger;
  predicates: Set<string>;
  /** Without a watermark, the next check looks at every fact. */
  watermark?: Watermark;
  /** How many of its facts were quarantined before its last complete check. */
  quarantined?: number;
  /** It needs a full check at the next tick, because a match may have ended or is being held back. */
  isStale: boolean;
  heldDepth: number;
  failures: number;
}

interface Due {
  isFull: boolean;
  /** The lowest chain depth among the calls that made it due. Infinity if no call did. */
  depth: number;
  /** The store's clock at the latest change of facts that made it due. Infinity if that is not known. */
  seq: number;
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

export type Watch = ReturnType<typeof createWatch>;

/** `changesRead` ends once every change of facts so far has been passed to `checkSoon`. */
export function createWatch(parts: TriggerParts, agentId: string, changesRead: () => Promise<void>) {
  const { logic, store } = parts;
  const armed = new Map<string, Armed>();
  let due = new Map<Armed, Due>();
  let mustArm = false;
  let running: Promise<void> | null = null;
  let isClosed = false;

  function wake(): void {
    if (!isClosed) running ??= drain();
  }

  function checkSoon(one: Armed, cause: Partial<Due>): void {
    const { isFull = false, depth = Infinity, seq = depth === Infinity ? 0 : Infinity } = cause;
    const earlier = due.get(one) ?? { isFull, depth, seq };
    due.set(one, {
      isFull: isFull || earlier.isFull,
      depth: Math.min(depth, earlier.depth),
      seq: Math.max(seq, earlier.seq),
    });
    wake();
  }

  /** Reads the triggers again, and what each can reach through the rules as they now are. */
  async function arm(): Promise<void> {
    const triggers = (await store.of(agentId)).filter((one) => one.status === 'active');
    for (const id of armed.keys()) if (!triggers.some((trigger) => trigger.id === id)) armed.delete(id);

    for (const trigger of triggers) {
      const predicates = await logic.dependencies(trigger.goal, [
        { world: worldOf(agentId, trigger.namespace) },
      ]);
      if (armed.get(trigger.id)?.predicates.symmetricDifference(predicates).size === 0) continue;
      const one = { trigger, predicates, isStale: false, heldDepth: 0, failures: 0 };
      armed.set(trigger.id, one);
      checkSoon(one, { isFull: true });
    }
  }

  async function fail(one: Armed, problem: string): Promise<void> {
    one.failures += 1;
    if (one.failures < MOST_FAILURES) return checkSoon(one, { isFull: true });
    await store.pause(one.trigger.id, problem);
    armed.delete(one.trigger.id);
    parts.onChange();
  }

  async function handle(one: Armed, result: Checked, cause: Pick<Matches, 'depth' | 'quarantine'>) {
    if ('error' in result) return fail(one, result.error.message);
    if (result.truncated) return fail(one, TOO_MANY_MATCHES);
    const { fired, heldBack, isActive } = await fireFor(parts, one.trigger.id, { ...result, ...cause });
    if (result.complete || heldBack > 0) one.heldDepth = heldBack > 0 ? cause.depth : 0;
    one.isStale ||= heldBack > 0;
    one.failures = 0;
    if (!isActive) armed.delete(one.trigger.id);
    // A check that starts Reflection uses a model, so it does not count towards the tokens saved.
    if (fired > 0 && !('reflect' in one.trigger.action)) parts.sessions.countQuery(agentId);
    if (fired > 0 || heldBack > 0 || !isActive) parts.onChange();
  }

  /** Gives a function that counts the quarantined facts that a trigger would read. */
  async function countQuarantined(namespace: string, reached: Set<string>) {
    const count = (predicate?: string) =>
      logic.count(worldOf(agentId, namespace), { status: 'quarantined', predicate });
    const counts = new Map<string, number>();
    if ((await count()) > 0) for (const predicate of reached) counts.set(predicate, await count(predicate));
    return ({ predicates }: Armed) =>
      predicates.values().reduce((sum, one) => sum + (counts.get(one) ?? 0), 0);
  }

  /** All of the batch have one namespace and one watermark. */
  async function check(batch: [Armed, Due][]): Promise<void> {
    const [first] = batch[0] ?? [];
    if (!first) return;
    const { namespace } = first.trigger;
    const reached = new Set(batch.flatMap(([{ predicates }]) => [...predicates]));
    const before = await countQuarantined(namespace, reached);
    const { watermark, results } = await logic.check({
      ...(await settingFor(parts, agentId, namespace, reached)),
      goals: batch.map(([{ trigger }]) => ({ goal: trigger.goal })),
      since: first.watermark,
    });
    const isComplete = (result: Checked) => 'complete' in result && result.complete;
    const after = results.some(isComplete) ? await countQuarantined(namespace, reached) : before;

    // The check may have seen a fact that was stored after it began, and must get that fact's depth.
    await changesRead();

    const handling = batch.map(async ([one, cause], index) => {
      const result = results[index];
      if (!result || isClosed) return;
      const next = due.get(one);
      const lowest = Math.min(cause.depth, next?.depth ?? Infinity);
      // Otherwise the next check would give this depth to the facts that come of this check's firings.
      if (next && next.seq <= watermark.stored) next.depth = Infinity;
      const depth = Math.max(one.heldDepth, lowest === Infinity ? 0 : lowest);
      const isSame = before(one) === one.quarantined && after(one) === one.quarantined;
      const quarantine = before(one) + after(one) === 0 ? 'empty' : isSame ? 'unchanged' : 'changed';
      try {
        await handle(one, result, { depth, quarantine });
        one.watermark = watermark;
        if (isComplete(result)) one.quarantined = before(one);
      } catch (error) {
        if (isStorageFailure(error)) throw error;
        await fail(one, `Its action could not be queued: ${messageOf(error)}`);
      }
    });
    await Promise.all(handling);
  }

  async function pass(): Promise<void> {
    if (mustArm) {
      mustArm = false;
      await arm();
    }
    const batch = [...due].filter(([one]) => armed.get(one.trigger.id) === one);
    due = new Map();
    for (const [one, { isFull }] of batch)
      if (isFull) Object.assign(one, { watermark: undefined, isStale: false });
    const keyOf = ([{ trigger, watermark }]: [Armed, Due]) =>
      `${trigger.namespace} ${watermark?.stored} ${watermark?.supplied}`;
    for (const alike of Map.groupBy(batch, keyOf).values()) await check(alike);
  }

  async function drain(): Promise<void> {
    try {
      do {
        // Lets the facts of this turn of the event loop share one check.
        await setImmediate();
        if (!isClosed) await pass();
      } while (!isClosed && (mustArm || due.size > 0));
    } catch (error) {
      // No single trigger caused this, so none is paused.
      for (const one of armed.values()) one.isStale = true;
      if (armed.size > 0) parts.log(`The triggers of ${agentId} wait for the next tick: ${messageOf(error)}`);
    }
    running = null;
  }

  return {
    armed: () => armed.values(),
    isIdle: () => armed.size === 0 && !running,
    checkSoon,
    rearm(): void {
      mustArm = true;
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

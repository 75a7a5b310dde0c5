// One agent's active triggers, and the checks that they are due. Each agent's checks run apart from the others'.
import { setImmediate } from 'node:timers/promises';
import { isStorageFailure, messageOf } from '../../../../shared/errors.ts';
import { isLedgerPredicate } from '../../logic/ledger/predicates.ts';
import type { Checked, Watermark, World } from '../../logic/types.ts';
import { worldOf } from '../runtime/agents.ts';
import { settingFor } from '../runtime/facts.ts';
import { fireFor, type Matches, TOO_MANY_MATCHES, type TriggerParts } from './matches.ts';
import type { Trigger } from './trigger-store.ts';

/** One failure may be a timeout on a busy machine, so a trigger is paused only after two in a row. */
const MOST_FAILURES = 2;

interface Active {
  trigger: Trigger;
  /** The predicates that its goal can reach. */
  predicates: Set<string>;
  readsLedger: boolean;
  /** Without a watermark, the next check looks at every fact. */
  watermark?: Watermark;
  /** How many of its facts were quarantined before its last complete check. */
  quarantined?: number;
  /** It needs a full check at the next tick, because a match may have ended or is being held back. */
  isStale: boolean;
  /** The chain depth of the matches that are being held back. */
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

const isComplete = (result: Checked) => 'complete' in result && result.complete;

/** Most checks look only at new facts, and find no match among them. */
const isUneventful = (result: Checked) =>
  'answers' in result && !result.complete && result.answers.length === 0;

export type Checker = ReturnType<typeof createChecker>;

/** `changesRead` ends once every change of facts so far has been passed to `checkSoon`. */
export function createChecker(parts: TriggerParts, agentId: string, changesRead: () => Promise<void>) {
  const { logic, store } = parts;
  const active = new Map<string, Active>();
  let due = new Map<Active, Due>();
  let mustLoad = false;
  let running: Promise<void> | null = null;
  let isClosed = false;

  function wake(): void {
    if (!isClosed) running ??= drain();
  }

  function markDue(one: Active, cause: Partial<Due>): void {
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
  async function load(): Promise<void> {
    const triggers = (await store.of(agentId)).filter((one) => one.status === 'active');
    for (const id of active.keys()) if (!triggers.some((trigger) => trigger.id === id)) active.delete(id);

    for (const trigger of triggers) {
      const world = worldOf(agentId, trigger.namespace);
      const predicates = await logic.dependencies(trigger.goal, [{ world }]);
      if (active.get(trigger.id)?.predicates.symmetricDifference(predicates).size === 0) continue;
      const readsLedger = predicates.values().some(isLedgerPredicate);
      const one = { trigger, predicates, readsLedger, isStale: false, heldDepth: 0, failures: 0 };
      active.set(trigger.id, one);
      markDue(one, { isFull: true });
    }
  }

  async function fail(one: Active, problem: string): Promise<void> {
    one.failures += 1;
    if (one.failures < MOST_FAILURES) return markDue(one, { isFull: true });
    await store.pause(one.trigger.id, problem);
    active.delete(one.trigger.id);
    parts.onChange();
  }

  async function handle(one: Active, result: Checked, cause: Pick<Matches, 'depth' | 'quarantine'>) {
    if ('error' in result) return fail(one, result.error.message);
    if (result.truncated) return fail(one, TOO_MANY_MATCHES);
    const { fired, heldBack, isActive } = await fireFor(parts, one.trigger.id, { ...result, ...cause });
    if (result.complete || heldBack > 0) one.heldDepth = heldBack > 0 ? cause.depth : 0;
    one.isStale ||= heldBack > 0;
    one.failures = 0;
    if (!isActive) active.delete(one.trigger.id);
    // A check that starts Reflection uses a model, so it does not count towards the tokens saved.
    if (fired > 0 && !('reflect' in one.trigger.action)) parts.sessions.countQuery(agentId);
    if (fired > 0 || heldBack > 0 || !isActive) parts.onChange();
  }

  /** Gives a function that counts the quarantined facts that a trigger would read. */
  async function countQuarantined(world: World, reached: Set<string>) {
    const count = (predicate?: string) => logic.count(world, { status: 'quarantined', predicate });
    const counts = new Map<string, number>();
    if ((await count()) > 0) for (const predicate of reached) counts.set(predicate, await count(predicate));
    return ({ predicates }: Active) =>
      predicates.values().reduce((sum, one) => sum + (counts.get(one) ?? 0), 0);
  }

  /** All of the batch have one namespace and one watermark. */
  async function check(batch: [Active, Due][]): Promise<void> {
    const [first] = batch[0] ?? [];
    if (!first) return;
    const world = worldOf(agentId, first.trigger.namespace);
    const reached = new Set(batch.flatMap(([{ predicates }]) => [...predicates]));
    const before = await countQuarantined(world, reached);
    const { watermark, results } = await logic.check({
      ...(await settingFor(parts, world, reached)),
      goals: batch.map(([{ trigger }]) => ({ goal: trigger.goal })),
      since: first.watermark,
    });
    const after = results.some(isComplete) ? await countQuarantined(world, reached) : before;

    // The check may have seen a fact that was stored after it began, and must get that fact's depth.
    await changesRead();

    async function settle(one: Active, result: Checked, lowestDepth: number): Promise<void> {
      const depth = Math.max(one.heldDepth, lowestDepth === Infinity ? 0 : lowestDepth);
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
    }

    const settling = [];
    for (const [index, [one, cause]] of batch.entries()) {
      const result = results[index];
      if (!result || isClosed) continue;
      const next = due.get(one);
      const lowestDepth = Math.min(cause.depth, next?.depth ?? Infinity);
      // Otherwise the next check would give this depth to the facts that come of this check's firings.
      if (next && next.seq <= watermark.stored) next.depth = Infinity;
      if (isUneventful(result)) [one.watermark, one.failures] = [watermark, 0];
      else settling.push(settle(one, result, lowestDepth));
    }
    await Promise.all(settling);
  }

  async function checkDue(): Promise<void> {
    if (mustLoad) {
      mustLoad = false;
      await load();
    }
    const batch = [...due].filter(([one]) => active.get(one.trigger.id) === one);
    due = new Map();
    for (const [one, { isFull }] of batch)
      if (isFull) Object.assign(one, { watermark: undefined, isStale: false });
    const keyOf = ([{ trigger, watermark }]: [Active, Due]) =>
      `${trigger.namespace} ${watermark?.stored} ${watermark?.supplied}`;
    for (const alike of Map.groupBy(batch, keyOf).values()) await check(alike);
  }

  async function drain(): Promise<void> {
    try {
      do {
        // Lets the facts of this turn of the event loop share one check.
        await setImmediate();
        if (!isClosed) await checkDue();
      } while (!isClosed && (mustLoad || due.size > 0));
    } catch (error) {
      // No single trigger caused this, so none is paused.
      for (const one of active.values()) one.isStale = true;
      if (active.size > 0)
        parts.log(`The triggers of ${agentId} wait for the next tick: ${messageOf(error)}`);
    }
    running = null;
  }

  return {
    isIdle: () => active.size === 0 && !running,
    readsLedger: () => active.values().some((one) => one.readsLedger),
    settled: () => running,

    /** With `removed`, a match may have ended, which only a full check can tell. */
    checkSoon(isAffected: (one: Active) => boolean, cause: Partial<Due> & { removed?: boolean }): void {
      for (const one of active.values()) {
        if (!isAffected(one)) continue;
        if (cause.removed) one.isStale = true;
        markDue(one, cause);
      }
    },
    reload(): void {
      mustLoad = true;
      wake();
    },
    async close(): Promise<void> {
      isClosed = true;
      active.clear();
      await running;
    },
  };
}

// Turns a trigger's matches into firings. A match is marked as seen in the commit that queues its action,
// so no crash can lose a firing or repeat one.
import { clipped } from '../../agents/agent/transcript.ts';
import type { Answer } from '../../logic/types.ts';
import type { Firer } from '../scheduler/firing/firer.ts';
import { DEEPEST_CHAIN } from './chain-depth.ts';
import type { Reflection } from './reflection.ts';
import { digestOfMatch, type Trigger, type TriggerStore } from './trigger-store.ts';
import type { LoopParts } from './parts.ts';

const FIRES_PER_MINUTE = 60;
const MINUTE_MS = 60_000;
const MOST_MATCH_CHARACTERS = 2_000;

export interface TriggerParts extends LoopParts {
  store: TriggerStore;
  firer: Firer;
  reflection: Reflection;
}

export interface Matches {
  answers: readonly Answer[];
  /** True if these are all the current matches. Any other seen match has then ended, and fires again if it returns. */
  complete: boolean;
  /** The chain depth of the facts that led to these matches. */
  chainDepth: number;
}

export interface Fired {
  fired: number;
  /** New matches that must wait for the next minute. */
  heldBack: number;
  isActive: boolean;
}

export function fireFor(parts: TriggerParts, id: string, { answers, complete, chainDepth }: Matches): Fired {
  const { store, now } = parts;
  const matches = new Map(answers.map(({ bindings }) => [digestOfMatch(bindings), bindings]));

  return store.transact(() => {
    const trigger = store.withId(id);
    if (trigger?.status !== 'active') return { fired: 0, heldBack: 0, isActive: false };
    if (complete)
      store.forget(
        id,
        store.seen(id).filter((digest) => !matches.has(digest)),
      );

    const fresh = store.unseen(id, matches.keys());
    if (fresh.length === 0) return { fired: 0, heldBack: 0, isActive: true };
    if (chainDepth >= DEEPEST_CHAIN) {
      store.pause(
        id,
        `Triggers set each other off ${DEEPEST_CHAIN} times in a row. Change this one so that actions do not make its next match, or resume it.`,
      );
      return { fired: 0, heldBack: 0, isActive: false };
    }

    if (Math.abs(now() - trigger.minute_started_at) >= MINUTE_MS) {
      Object.assign(trigger, { minute_started_at: now(), minute_fires: 0 });
    }
    const firesLeft = (trigger.max_fires ?? Infinity) - trigger.fire_count;
    const firing: string[] = [];
    for (const digest of fresh.slice(0, Math.min(firesLeft, FIRES_PER_MINUTE - trigger.minute_fires))) {
      if (!enqueue(parts, trigger, matches.get(digest) ?? {}, chainDepth + 1)) break;
      firing.push(digest);
      trigger.fire_count += 1;
      trigger.minute_fires += 1;
      trigger.last_fired_at = now();
    }
    store.markSeen(id, firing);

    const isActive = firing.length < firesLeft;
    const heldBack = isActive ? fresh.length - firing.length : 0;
    const reason =
      heldBack > 0
        ? `It may fire ${FIRES_PER_MINUTE} times a minute, and no faster than its actions end. Further matches wait, and fire later if they still hold.`
        : null;
    store.saveState({ ...trigger, status: isActive ? 'active' : 'completed', reason });
    return { fired: firing.length, heldBack, isActive };
  });
}

/** Returns false if this trigger's queue is full. */
function enqueue(
  parts: TriggerParts,
  trigger: Trigger,
  bindings: Answer['bindings'],
  depth: number,
): boolean {
  const { agent_id, name, action, fire_count } = trigger;
  if (!('reflect' in action)) {
    // Restoring a backup rewinds the count, so the count alone would not be a unique key.
    const key = `${fire_count}/${digestOfMatch(bindings)}`;
    return parts.firer.fire(action, { key, cause: 'trigger', bindings, depth }) !== null;
  }
  const match = clipped(JSON.stringify(bindings), MOST_MATCH_CHARACTERS);
  return parts.reflection.request(agent_id, { trigger: name, instruction: action.reflect, match }, depth);
}

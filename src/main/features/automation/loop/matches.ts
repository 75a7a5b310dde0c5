// Turns a trigger's matches into firings. A match is marked as seen in the commit that queues its action,
// so no crash can lose a firing or repeat one.
import { clipped } from '../../agents/agent/transcript.ts';
import type { Answer } from '../../logic/types.ts';
import type { Reflection } from '../reflection/reflection.ts';
import type { Firings } from '../runs/firings.ts';
import { MOST_MATCHES } from '../runtime/facts.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { DEEPEST_CHAIN } from './chain-depth.ts';
import { digestOfMatch, type Trigger, type TriggerStore } from './trigger-store.ts';

const FIRES_PER_MINUTE = 60;
const MINUTE_MS = 60_000;
const MOST_MATCH_CHARACTERS = 2_000;

export const TOO_MANY_MATCHES = `It has more than ${MOST_MATCHES} matches. Narrow its goal.`;
const TOO_DEEP = `Triggers set each other off ${DEEPEST_CHAIN} times in a row. Change this one so that actions do not make its next match, or resume it.`;
const TOO_FAST = `It may fire ${FIRES_PER_MINUTE} times a minute, and no faster than its actions end. Further matches wait, and fire later if they still hold.`;

export interface TriggerParts extends Runtime {
  store: TriggerStore;
  firings: Firings;
  reflection: Reflection;
}

export interface Matches {
  answers: readonly Answer[];
  /** True if these are all the current matches. Any other seen match has then ended, and fires again if it returns. */
  complete: boolean;
  /**
   * The quarantine of the facts that the goal reads. A match that goes missing as it changes has not ended, so it is
   * remembered until the quarantine is empty.
   */
  quarantine: 'empty' | 'unchanged' | 'changed';
  /** The chain depth of the facts that led to these matches. */
  depth: number;
}

const NOTHING = { fired: 0, heldBack: 0, isActive: true };
const INACTIVE = { ...NOTHING, isActive: false };

/** `heldBack` counts the new matches that must wait for the next minute. */
export async function fireFor(parts: TriggerParts, id: string, found: Matches): Promise<typeof NOTHING> {
  const { store, database, now } = parts;
  const { answers, complete, quarantine, depth } = found;
  const matches = new Map(answers.map(({ bindings }) => [digestOfMatch(bindings), bindings]));
  const digests = [...matches.keys()];

  async function compare() {
    const seen = await store.seen(id, complete ? undefined : digests);
    const missing = complete ? [...seen.keys()].filter((digest) => !matches.has(digest)) : [];
    const newlyMissing = missing.filter((digest) => !seen.get(digest));
    return {
      fresh: digests.filter((digest) => !seen.has(digest)),
      returned: digests.filter((digest) => seen.get(digest)),
      hidden: quarantine === 'changed' ? newlyMissing : [],
      ended: { empty: missing, unchanged: newlyMissing, changed: [] }[quarantine],
    };
  }

  // Most checks change nothing, and those take no lock.
  if (Object.values(await compare()).every(({ length }) => length === 0)) return NOTHING;
  return database.transact(async () => {
    const trigger = await store.withId(id);
    if (trigger?.status !== 'active') return INACTIVE;
    const { fresh, returned, hidden, ended } = await compare();
    await store.forget(id, ended);
    await store.markSeen(id, hidden, { isHidden: true });
    await store.markSeen(id, returned);
    if (fresh.length === 0) return NOTHING;
    if (depth >= DEEPEST_CHAIN) return store.pause(id, TOO_DEEP).then(() => INACTIVE);

    const isNewMinute = Math.abs(now() - trigger.minute_started_at) >= MINUTE_MS;
    const minuteFires = isNewMinute ? 0 : trigger.minute_fires;
    const firesLeft = (trigger.max_fires ?? Infinity) - trigger.fire_count;
    let fired = 0;
    for (const digest of fresh.slice(0, Math.min(firesLeft, FIRES_PER_MINUTE - minuteFires))) {
      // Restoring a backup rewinds the count, so the count alone would not be a unique key.
      const key = `${trigger.fire_count + fired}/${digest}`;
      if (!(await enqueue(parts, trigger, key, matches.get(digest) ?? {}, depth + 1))) break;
      fired += 1;
    }
    await store.markSeen(id, fresh.slice(0, fired));

    const isActive = fired < firesLeft;
    const heldBack = isActive ? fresh.length - fired : 0;
    await store.update(id, {
      status: isActive ? 'active' : 'completed',
      reason: heldBack > 0 ? TOO_FAST : null,
      fire_count: trigger.fire_count + fired,
      last_fired_at: fired > 0 ? now() : trigger.last_fired_at,
      minute_started_at: isNewMinute ? now() : trigger.minute_started_at,
      minute_fires: minuteFires + fired,
    });
    return { fired, heldBack, isActive };
  });
}

/** Returns false if this trigger's queue is full. */
async function enqueue(
  { firings, reflection }: TriggerParts,
  { agent_id, name, action }: Trigger,
  key: string,
  bindings: Answer['bindings'],
  depth: number,
): Promise<boolean> {
  if (!('reflect' in action))
    return (await firings.fire(action, { key, cause: 'trigger', bindings, depth })) !== null;
  const match = clipped(JSON.stringify(bindings), MOST_MATCH_CHARACTERS);
  return reflection.request(agent_id, { trigger: name, instruction: action.reflect, match }, depth);
}

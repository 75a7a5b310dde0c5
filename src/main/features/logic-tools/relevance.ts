import { setImmediate } from 'node:timers/promises';
import type { Logic } from '../logic/logic.ts';
import type { Entry, World } from '../logic/types.ts';

const MOST_KEYWORDS = 12;
const MOST_PER_SEARCH = 200;
const MOST_SUBJECTS = 20;
const COMMON_WORDS = new Set(
  'about all and any are can does everything for from has have how into our that the their this was what when which who why with'.split(
    ' ',
  ),
);

/** The words of a goal that are worth looking for. */
export function keywordsOf(goal: string): string[] {
  const words = goal.match(/[\p{L}\p{N}_]{2,}/gu) ?? [];
  const telling = words.filter((word) => !COMMON_WORDS.has(word.toLowerCase()) && !/^[a-z]{2}$/.test(word));
  return [...new Set(telling)].slice(0, MOST_KEYWORDS);
}

/** Entries that mention the goal's words, rare words counting most, and then what else is known of their subjects. */
export async function relevantTo(logic: Logic, world: World, goal: string): Promise<Entry[]> {
  const found = new Map<string, { entry: Entry; score: number }>();
  const credit = (entry: Entry, score: number) =>
    found.set(entry.handle, { entry, score: score + (found.get(entry.handle)?.score ?? 0) });
  const ranked = () =>
    [...found.values()].toSorted((one, other) => other.score - one.score).map(({ entry }) => entry);

  for (const keyword of keywordsOf(goal)) {
    // Without its "s", a plural finds the singular too.
    const containing = keyword.replace(/(?<=\p{L}{3})s$/u, '');
    const entries = await logic.list(world, { containing, status: 'active' }, { limit: MOST_PER_SEARCH });
    for (const entry of entries) credit(entry, 1 / Math.log2(1 + entries.length));
    await setImmediate();
  }
  const subjects = new Set(
    ranked().flatMap(({ args: [first] }) => (typeof first === 'string' ? [first] : [])),
  );
  for (const subject of [...subjects].slice(0, MOST_SUBJECTS)) {
    for (const entry of await logic.list(world, { subject, status: 'active' }, { limit: MOST_PER_SEARCH }))
      credit(entry, 0);
  }
  return ranked();
}

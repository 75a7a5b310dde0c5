// No index covers text search, so a namespace is searched in short steps and purchases can run in between.
import { setImmediate } from 'node:timers/promises';
import type { Logic } from '../logic/logic.ts';
import type { Page } from '../logic/store/reads.ts';
import type { Entry, Filter, World } from '../logic/types.ts';

/** Splits a text filter into ranges of `seq`, newest first. */
async function* inSteps(logic: Logic, world: World, filter: Filter, from?: number): AsyncGenerator<Filter> {
  if (filter.containing === undefined || filter.subject !== undefined) {
    yield filter;
    return;
  }
  for (let before = from ?? Number.MAX_SAFE_INTEGER; ; await setImmediate()) {
    const first = await logic.stepBack(world, before);
    yield { ...filter, within: [first ?? 0, before - 1] };
    if (first === undefined) return;
    before = first;
  }
}

export async function countMatching(logic: Logic, world: World, filter: Filter): Promise<number> {
  let count = 0;
  for await (const step of inSteps(logic, world, filter)) count += await logic.count(world, step);
  return count;
}

/** Lists matching entries, newest first. */
export async function listMatching(
  logic: Logic,
  world: World,
  filter: Filter,
  { before, limit }: Pick<Page, 'before'> & { limit: number },
): Promise<Entry[]> {
  const found: Entry[] = [];
  for await (const step of inSteps(logic, world, filter, before)) {
    found.push(...(await logic.list(world, step, { before, limit: limit - found.length })));
    if (found.length === limit) break;
  }
  return found;
}

// Sends goals to the child of their pool, which is started on first use and again after it is killed.
import { errorOf, GovernorError, invalid, shuttingDown } from '../../../../shared/errors.ts';
import { defined } from '../../../platform/operations/defined.ts';
import { admitGoal, cachedRulesOf } from '../language/admit.ts';
import { termProblem } from '../language/terms.ts';
import type { Store } from '../store/store.ts';
import type { Answers, Checked, Goal, Watermark, Pool, Setting } from '../types.ts';
import { startChild, type Child } from './child-process.ts';
import { type Copies, createCopies } from './copies.ts';
import { createFactFeeds } from './fact-feeds.ts';
import { createFairQueue } from './fair-queue.ts';

const DEFAULTS = { limit: 50, support: false, deadlineMs: 800 };
const HEAP_MEGABYTES = 1024;

export interface EngineOptions {
  now: () => number;
  /** The heap limit of each child process. */
  heapMegabytes?: number;
}

export interface Check extends Setting {
  goals: readonly Goal[];
  /**
   * The watermark of an earlier check of the same sources. With it, only answers that use newer facts are found. Leave
   * it out for a goal that is new, or that last failed or was truncated.
   */
  since?: Watermark;
}

/** JSON would turn a number that is not finite into null. */
function requireExact({ sources }: Check): void {
  const values = sources.flatMap((source) => ('facts' in source ? source.facts.map(({ args }) => args) : []));
  const problem = termProblem(values);
  if (problem) throw invalid(`A value cannot be used. ${problem}`);
}

export function createEngine(store: Store, { now, heapMegabytes = HEAP_MEGABYTES }: EngineOptions) {
  const factFeeds = createFactFeeds();
  const queues = new Map<Pool, ReturnType<typeof createFairQueue>>();
  const children = new Map<Pool, { child: Child; copies: Copies }>();
  let isClosed = false;

  function childOf(pool: Pool) {
    if (isClosed) throw shuttingDown();
    const last = children.get(pool);
    if (last?.child.isAlive()) return last;
    const child = startChild(heapMegabytes);
    const started = { child, copies: createCopies(child, factFeeds) };
    children.set(pool, started);
    return started;
  }

  /** Returns `lost` in place of results if the child died. */
  async function send({ reads, ...check }: Check, goals: readonly Goal[], distinct: boolean) {
    const { child, copies } = childOf(check.pool);
    const clocks: number[] = [];
    for (const source of check.sources) {
      if (!('world' in source)) continue;
      await store.flushRecords(reads);
      clocks.push(await copies.updateWorld(store.db, source.world));
    }
    const sources = check.sources.map(copies.sent);
    const watermark = { stored: clocks.length > 0 ? Math.min(...clocks) : 0, supplied: factFeeds.clock() };
    const settings = { ...check, ...DEFAULTS, now: now(), ...defined(check), distinct };
    try {
      const { results } = await child.run({ ...settings, sources, goals, dropped: copies.takeDropped() });
      return { watermark, results };
    } catch (error) {
      if (!(error instanceof GovernorError) || isClosed || error.code === 'PROLOG_UNAVAILABLE') throw error;
      return { lost: { code: error.code, message: error.message } };
    }
  }

  async function run(check: Check, distinct: boolean): Promise<{ watermark: Watermark; results: Checked[] }> {
    requireExact(check);
    const enqueue = queues.get(check.pool) ?? createFairQueue();
    queues.set(check.pool, enqueue);
    const results: Checked[] = [];
    let watermark: Watermark | undefined;
    // When a batch kills its child, the guilty goal is unknown. The remaining goals run one by one until it is found.
    let isOneByOne = false;
    do {
      const goals = check.goals.slice(results.length, isOneByOne ? results.length + 1 : undefined);
      const round = await enqueue(check.asker, () => send(check, goals, distinct));
      watermark ??= round.watermark;
      if (round.results) results.push(...round.results);
      else if (goals.length === 1) results.push({ error: round.lost });
      if (round.lost) isOneByOne = goals.length > 1;
    } while (results.length < check.goals.length);
    return { watermark: watermark ?? check.since ?? { stored: 0, supplied: 0 }, results };
  }

  return {
    factFeed: factFeeds.create,

    /**
     * Runs many goals in one round trip. One goal's error does not affect the others, and duplicate answers are
     * dropped.
     */
    check: (check: Check) => run(check, true),

    async query(this: void, { goal, ...setting }: Setting & Goal): Promise<Answers> {
      // The child validates too, but here the error keeps its position and no process has to start.
      admitGoal(goal);
      for (const source of setting.sources) if ('rules' in source) cachedRulesOf(source.rules);
      const [result = { answers: [], truncated: false }] = (
        await run({ ...setting, goals: [{ goal }] }, false)
      ).results;
      if ('error' in result) throw errorOf(result.error);
      return { answers: result.answers, truncated: result.truncated };
    },

    async close(): Promise<void> {
      isClosed = true;
      await Promise.all(children.values().map(({ child }) => child.stop(shuttingDown())));
    },
  };
}

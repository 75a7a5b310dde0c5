// Sends goals to the child of their pool, which is started on first use and again after it is killed.
import { errorOf, GovernorError, shuttingDown } from '../../../../shared/errors.ts';
import { admitGoal, cachedRulesOf } from '../language/admit.ts';
import { flawOf } from '../language/terms.ts';
import type { Answers, Checked, Goal, Mark, Pool, Setting } from '../types.ts';
import { startChild, type Child } from './child-process.ts';
import { checkedOf, type ChildSettings, type SentSource } from './protocol.ts';
import { createSupplies, type Follower } from './supplies.ts';
import { createTurns } from './turns.ts';

const DEADLINE_MS = 800;
const ANSWERS = 50;
const HEAP_MEGABYTES = 1024;
const QUICK_SUPPLIED_FACTS = 500;

export interface EngineOptions extends Omit<ChildSettings, 'parentPid'> {
  now: () => number;
  /** Called before a child reads the store. */
  settle: () => void;
  heapMegabytes?: number;
}

export interface Check extends Setting {
  goals: readonly Goal[];
  /**
   * The mark of an earlier check of the same sources. Then only answers that use newer facts are sought, so
   * leave it out for a goal that is new, or that last failed or was truncated.
   */
  since?: Mark;
}

/** JSON would turn a number that is not finite into null. */
function requireExact({ sources, goals }: Check): void {
  const values = [
    ...goals.flatMap(({ bindings }) => (bindings ? Object.values(bindings) : [])),
    ...sources.flatMap((source) => ('facts' in source ? source.facts.map(({ args }) => args) : [])),
  ];
  const flaw = flawOf(values);
  if (flaw) throw new GovernorError('INVALID_ARGUMENTS', `A value cannot be used. ${flaw}`);
}

export function createEngine({
  now,
  settle,
  factsPath,
  reserved,
  heapMegabytes = HEAP_MEGABYTES,
}: EngineOptions) {
  const supplies = createSupplies();
  const turns = new Map<Pool, ReturnType<typeof createTurns>>();
  const children = new Map<Pool, { child: Child; follower: Follower }>();
  let isClosed = false;

  function childOf(pool: Pool) {
    if (isClosed) throw shuttingDown();
    const last = children.get(pool);
    if (last?.child.isAlive()) return last;
    if (last) supplies.forget(last.follower);
    const started = {
      child: startChild({ parentPid: process.pid, factsPath, reserved }, heapMegabytes),
      follower: new Set<number>(),
    };
    children.set(pool, started);
    return started;
  }

  /** Gives no results, but the error, when the child was lost. */
  async function send(check: Check, goals: readonly Goal[], distinct: boolean) {
    // Whatever can throw comes before any supply is marked as heard.
    for (const source of check.sources) if ('supply' in source) supplies.predicatesOf(source.supply);
    if (check.sources.some((source) => 'world' in source)) settle();
    const { child, follower } = childOf(check.pool);

    const sources = check.sources.map((source): SentSource =>
      'supply' in source
        ? { supply: source.supply.id, update: supplies.updateFor(follower, source.supply) }
        : source,
    );
    const supplied = supplies.clock();
    const isLarge = sources.some(
      (source) => 'supply' in source && (source.update?.added.length ?? 0) > QUICK_SUPPLIED_FACTS,
    );
    const {
      asker,
      since,
      limit = ANSWERS,
      support = false,
      undefinedFails = false,
      deadlineMs = DEADLINE_MS,
    } = check;
    const settings = {
      asker,
      since,
      limit,
      support,
      undefinedFails,
      deadlineMs,
      distinct,
      now: check.now ?? now(),
    };
    try {
      const { stored, results } = await child.run(
        { ...settings, sources, goals, closedSupplies: supplies.closedFor(follower) },
        isLarge,
      );
      return { mark: { stored, supplied }, results };
    } catch (error) {
      if (!(error instanceof GovernorError) || isClosed || error.code === 'PROLOG_UNAVAILABLE') throw error;
      return { lost: { code: error.code, message: error.message } };
    }
  }

  async function run(check: Check, distinct: boolean): Promise<{ mark: Mark; results: Checked[] }> {
    requireExact(check);
    const inTurn = turns.get(check.pool) ?? createTurns();
    turns.set(check.pool, inTurn);
    const results: Checked[] = [];
    let mark: Mark | undefined;
    // A batch that loses its child does not say which goal did it, so the rest go one by one until one does.
    let isHunting = false;
    do {
      const goals = check.goals.slice(results.length, isHunting ? results.length + 1 : undefined);
      const round = await inTurn(check.asker, () => send(check, goals, distinct));
      mark ??= round.mark;
      if (round.results) results.push(...round.results.map(checkedOf));
      else if (goals.length === 1) results.push({ error: round.lost });
      if (round.lost) isHunting = goals.length > 1;
    } while (results.length < check.goals.length);
    return { mark: mark ?? check.since ?? { stored: 0, supplied: 0 }, results };
  }

  return {
    supplies,

    /** Many goals in one round trip. Each fails alone, and gives each distinct answer once. */
    check: (check: Check) => run(check, true),

    async query(this: void, { goal, bindings, ...setting }: Setting & Goal): Promise<Answers> {
      // The child checks too. Here the error keeps its position, and no process is started for it.
      admitGoal(goal);
      for (const source of setting.sources) if ('rules' in source) cachedRulesOf(source.rules);
      const [result = { answers: [], truncated: false }] = (
        await run({ ...setting, goals: [{ goal, bindings }] }, false)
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

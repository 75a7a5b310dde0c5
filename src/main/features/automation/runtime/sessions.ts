// Whether an agent's loop is on, and for how long it has run.
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';
import type { FeatureDatabase } from '../../../platform/storage/feature-database.ts';
import type { Driver } from './driver.ts';
import type { Stored } from './rows.ts';

/** A light session runs scheduled tasks and nothing else. */
export type LoopMode = 'full' | 'light';

export interface LoopSession {
  id: number;
  agent_id: string;
  mode: LoopMode;
  started_at: number;
  ended_at: number | null;
  running_ms: number;
  reflex_queries: number;
}

/** The mode is undefined when the loop is off. */
type Listener<Result> = (agentId: string, mode: LoopMode | undefined) => Result;

const RETRY_MS = 1_000;
const SAVE_METER_MS = 30_000;
/** The meter is read at every tick, so a longer gap means that the machine slept or its clock was set. */
const LONGEST_RUNNING_GAP_MS = 120_000;

export type LoopSessions = ReturnType<typeof createLoopSessions>;

export function createLoopSessions(parts: { database: FeatureDatabase; driver: Driver; now: () => number }) {
  const { database, driver, now } = parts;
  const db = database.tables<{ loop_sessions: Stored<LoopSession, 'id'> }>();
  const switchListeners: Listener<Promise<void>>[] = [];
  const changeListeners: Listener<void>[] = [];
  const unsavedQueries = new Map<string, number>();
  const inOrder = oneAtATime();
  let modes = new Map<string, LoopMode>();
  let meteredAt: number | null = null;
  let closed = false;

  const sessions = db.selectFrom('loop_sessions').selectAll();
  const openOnes = sessions.where('ended_at', 'is', null);
  const updateOpen = (agentId: string) =>
    db.updateTable('loop_sessions').where('agent_id', '=', agentId).where('ended_at', 'is', null);

  const open = () => openOnes.orderBy('agent_id').execute();
  const storedModeOf = async (agentId: string) =>
    (await openOnes.where('agent_id', '=', agentId).executeTakeFirst())?.mode;

  const load = () =>
    inOrder(async () => {
      const before = modes;
      modes = new Map((await open()).map(({ agent_id, mode }) => [agent_id, mode]));
      for (const agentId of new Set([...before.keys(), ...modes.keys()]))
        if (before.get(agentId) !== modes.get(agentId))
          for (const listener of changeListeners) listener(agentId, modes.get(agentId));
    });
  const keepLoading = (): void =>
    void load().catch(() => closed || setTimeout(keepLoading, RETRY_MS).unref());
  database.onRemoteChange(keepLoading);

  /** What the meter has counted since it was last saved. */
  function unsavedOf({ agent_id, started_at }: LoopSession) {
    const gapMs = meteredAt === null ? 0 : now() - meteredAt;
    const ms = gapMs > LONGEST_RUNNING_GAP_MS ? 0 : Math.max(0, Math.min(gapMs, now() - started_at));
    return { agent_id, ms: Math.round(ms), queries: unsavedQueries.get(agent_id) ?? 0 };
  }

  /** A crash loses what the meter has counted since this last ran, and never adds to it. */
  async function saveMeter(): Promise<void> {
    const unsaved = (await open()).map(unsavedOf).filter(({ ms, queries }) => ms + queries > 0);
    unsavedQueries.clear();
    if (meteredAt !== null) meteredAt = now();
    const saves = unsaved.map(({ agent_id, ms, queries }) =>
      updateOpen(agent_id)
        .set((row) => ({
          running_ms: row('running_ms', '+', ms),
          reflex_queries: row('reflex_queries', '+', queries),
        }))
        .execute(),
    );
    await Promise.all(saves);
  }

  async function switchLoop<Result>(agentId: string, change: () => Promise<Result>): Promise<Result> {
    const result = await database.transact(async () => {
      const changed = await change();
      const mode = await storedModeOf(agentId);
      for (const listener of switchListeners) await listener(agentId, mode);
      return changed;
    });
    await load();
    return result;
  }

  driver.whileDriving(() => {
    meteredAt = now();
    return () => saveMeter().finally(() => (meteredAt = null));
  });

  return {
    open,
    saveMeter,
    /** Fills the cache that `modeOf` reads. Call it once at the start, which a damaged file must not prevent. */
    load: () => load().catch(keepLoading),

    /** The open session, or else the last that there was. */
    async latest(agentId: string): Promise<LoopSession | undefined> {
      if (meteredAt !== null && now() - meteredAt >= SAVE_METER_MS) await saveMeter();
      const newest = sessions.where('agent_id', '=', agentId).orderBy('id', 'desc').limit(1);
      const session = await newest.executeTakeFirst();
      if (session?.ended_at !== null) return session;
      const { ms, queries } = unsavedOf(session);
      return {
        ...session,
        running_ms: session.running_ms + ms,
        reflex_queries: session.reflex_queries + queries,
      };
    },

    /** Undefined when the loop is off. The answer is cached, so another process's change shows within a second. */
    modeOf: (agentId: string) => modes.get(agentId),

    /** The same without the cache. */
    storedModeOf,

    /** Opens a session unless one is open. A light session can be upgraded to full, but not the reverse. */
    start: (agent_id: string, mode: LoopMode) =>
      switchLoop(agent_id, async () => {
        const fresh = { agent_id, mode, started_at: now(), running_ms: 0, reflex_queries: 0 };
        if (!(await storedModeOf(agent_id))) await db.insertInto('loop_sessions').values(fresh).execute();
        else if (mode === 'full') await updateOpen(agent_id).set({ mode }).execute();
      }),

    /** Gives the session that it ended, if one was open. */
    async end(agentId: string): Promise<LoopSession | undefined> {
      await saveMeter();
      const ending = updateOpen(agentId).set({ ended_at: now() }).returningAll();
      return switchLoop(agentId, () => ending.executeTakeFirst());
    },

    /** Counts one answer that rules gave in place of a model. */
    countQuery(agentId: string): void {
      if (modes.has(agentId)) unsavedQueries.set(agentId, (unsavedQueries.get(agentId) ?? 0) + 1);
    },

    /** Calls the listener inside the transaction that starts, upgrades or ends an agent's session. */
    onSwitch: (listener: Listener<Promise<void>>) => void switchListeners.push(listener),

    /** Calls the listener once `modeOf` gives a new answer, whichever process made the change. */
    onChange: (listener: Listener<void>) => void changeListeners.push(listener),

    async close(): Promise<void> {
      closed = true;
      if (unsavedQueries.size > 0) await saveMeter();
    },
  };
}

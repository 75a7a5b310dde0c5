// Facts and rules, in the same tables on either database.
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../../../shared/errors.ts';
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';
import type { Fact, Filter, World, Write, Written } from '../types.ts';
import { beginEdit, LIMITS, type Editor, type Limits } from './edit.ts';
import { FACTS_FORMAT } from './format.ts';
import {
  changesAfter,
  countRows,
  findWorld,
  listEntries,
  pagesOf,
  predicatesOf,
  readersOf,
  summarize,
  worldsSharedWith,
  type Page,
} from './reads.ts';
import { draftsOf, entryOf, factDraft, worldKey, type Draft } from './rows.ts';
import type { FactSchema, FactTables } from './tables.ts';

const RECORDS_KEPT = 10_000;
/** Recorded facts wait this long to share a commit, so that they do not cost each purchase one. */
const RECORD_DELAY_MS = 250;
const MAX_RECORDS_WAITING = 2000;

export interface StoreOptions {
  featureStorage: FeatureStorage;
  now: () => number;
  log: (message: string) => void;
  /** Predicates, such as "tool_executed/4", that `write` refuses. */
  reserved?: readonly string[];
  limits?: Partial<Limits>;
  /** Whose limits an owner's facts count against. It never changes for an owner. */
  accountOf?: (owner: string) => Promise<string>;
}

export type Store = ReturnType<typeof createStore>;

export function createStore({ featureStorage, now, log, ...options }: StoreOptions) {
  const database = featureStorage.open('facts', FACTS_FORMAT);
  const db = database.tables<FactSchema>();
  const reserved = new Set(options.reserved);
  const limits = { ...LIMITS, ...options.limits };
  const accounts = new LRUCache<string, string>({ max: 1000 });
  const listeners = new Set<() => void>();
  const records = new Map<string, { world: World; keep: number; drafts: Draft[] }>();
  const recordedPredicates = new Set<string>();
  let recordTimer: NodeJS.Timeout | undefined;
  let recording: Promise<unknown> | undefined;

  const notify = () => listeners.forEach((listener) => listener());
  database.onRemoteChange(notify);

  function transact<Result>(work: () => Promise<Result>, isDurable = true): Promise<Result> {
    return database.transact(() => work().finally(() => database.afterCommit(notify)), { isDurable });
  }

  async function edit<Result>(world: World, work: (editor: Editor) => Promise<Result>, isDurable = true) {
    const account = accounts.get(world.owner) ?? (await options.accountOf?.(world.owner)) ?? world.owner;
    accounts.set(world.owner, account);
    return transact(async () => {
      const editor = await beginEdit(db, world, account, now());
      const result = await work(editor);
      await editor.finish();
      return result;
    }, isDurable);
  }

  /**
   * Ends once the recorded facts are committed, so that whoever reads next sees them. A reader that `reads` none of
   * their predicates does not wait. It never rejects.
   */
  function flushRecords(reads?: ReadonlySet<string>): Promise<unknown> | undefined {
    if (database.isInTransaction() || reads?.isDisjointFrom(recordedPredicates)) return undefined;
    if (records.size === 0) return recording;
    clearTimeout(recordTimer);
    const commits = records.values().map(({ world, keep, drafts }) => {
      async function append(editor: Editor): Promise<void> {
        await editor.add(drafts);
        await editor.finish();
        for (const predicate of new Set(drafts.map((draft) => draft.predicate))) {
          const limit = (await countRows(db, world, { predicate })) - keep;
          if (limit > 0)
            await editor.remove(await editor.select({ predicate }, { isOldestFirst: true, limit }));
        }
      }
      return edit(world, append, false).catch((error: unknown) =>
        log(`${drafts.length} facts were not recorded: ${messageOf(error)}`),
      );
    });
    recording = Promise.all([recording, ...commits]).then(() => {});
    records.clear();
    return recording;
  }

  /** Makes a query that sees the facts recorded so far. */
  const reading =
    <Values extends unknown[], Result>(read: (db: FactTables, ...values: Values) => Promise<Result>) =>
    async (...values: Values): Promise<Result> => {
      await flushRecords();
      return read(db, ...values);
    };

  return {
    /** Governance keeps its tables here, so that they can change in the same commit as the facts. */
    database,
    db,
    transact,
    edit,
    flushRecords,

    async write(world: World, write: Write): Promise<Written> {
      const drafts = draftsOf(world, write, reserved);
      await flushRecords();
      return edit(world, async (editor) => {
        const removed = write.remove ? await editor.select(write.remove) : [];
        await editor.remove(removed);
        const added = await editor.add(drafts, write.status);
        await editor.finish();
        if (added.some(({ isNew }) => isNew)) await editor.checkLimits(limits);
        return {
          entries: added.map(({ row, isNew }) => ({ ...entryOf(world, row), isNew })),
          removed: removed.map(({ handle }) => handle),
        };
      });
    },

    /**
     * Buffers frequent facts. They may use reserved predicates and may repeat. Only the newest `keep` of each predicate
     * are kept. This process reads them at once, but a crash loses the last 250 ms.
     */
    record(world: World, facts: readonly Fact[], keep = RECORDS_KEPT): void {
      const drafts = facts.map((fact) => factDraft(fact));
      if (records.size === 0) recordTimer = setTimeout(() => void flushRecords(), RECORD_DELAY_MS);
      const key = worldKey(world) + keep;
      const waiting = records.get(key) ?? { world, keep, drafts: [] };
      records.set(key, waiting);
      waiting.drafts.push(...drafts);
      for (const { predicate } of drafts) recordedPredicates.add(predicate);
      if (waiting.drafts.length >= MAX_RECORDS_WAITING) void flushRecords();
    },

    /** Sets who else may read a world, in place of those who could. */
    share: (named: World, readers: readonly string[]) =>
      edit(named, async ({ world }) => {
        await db.deleteFrom('shares').where('world', '=', world).execute();
        for (const reader of new Set(readers))
          await db.insertInto('shares').values({ reader, world }).execute();
      }),

    /** Rows oldest first, for a walk over a whole world. */
    async *pages(world: World, filter: Filter, range: Pick<Page, 'after' | 'before'> = {}, size?: number) {
      await flushRecords();
      yield* pagesOf(db, world, filter, { ...range, isOldestFirst: true }, size);
    },
    findWorld: reading(findWorld),
    list: reading(listEntries),
    // A recorded fact is never in quarantine.
    count: (world: World, filter?: Filter) =>
      filter?.status === 'quarantined' ? countRows(db, world, filter) : reading(countRows)(world, filter),
    worlds: reading(summarize),
    predicates: reading(predicatesOf),
    readersOf: reading(readersOf),
    sharedWith: reading(worldsSharedWith),
    /** Recorded facts are among these once they are committed, which subscribers hear of. */
    changesSince: (cursor: number, only?: World) => changesAfter(db, cursor, only),

    /** Calls back after each change that this process commits, and soon after another's. */
    subscribe(listener: () => void): () => void {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },

    async close(): Promise<void> {
      await flushRecords();
      await database.close();
    },
  };
}

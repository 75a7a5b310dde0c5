// Facts and rules in SQLite. The file is opened on first use, and only a write creates it.
import { existsSync } from 'node:fs';
import { messageOf, shuttingDown } from '../../../../shared/errors.ts';
import { storageError } from '../../../platform/storage/database.ts';
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';
import { groupCommits } from '../../../platform/storage/group-commit.ts';
import type { Entry, Fact, Filter, Status, World, Write, Written } from '../types.ts';
import { beginEdit, checkLimits, LIMITS, type Editor, type Limits } from './edit.ts';
import { FACTS_FORMAT, factsPath } from './format.ts';
import {
  changesAfter,
  countRows,
  predicatesOf,
  readersOf,
  selectRows,
  stepBack,
  summarize,
  worldsSharedWith,
  type Page,
} from './reads.ts';
import { draftsOf, entryOf, factDraft, type Draft } from './rows.ts';
import { findWorld, statementsOf, worldKey, type Statements } from './statements.ts';

const RECORDS_KEPT = 10_000;
/** Recorded facts wait this long to share a commit, so that they do not cost each purchase a sync. */
const RECORD_DELAY_MS = 250;
const MAX_RECORDS_WAITING = 2000;

export interface StoreOptions {
  featureStorage: FeatureStorage;
  now: () => number;
  log: (message: string) => void;
  /** Predicates, such as "tool_executed/4", that `write` refuses and that count as defined while empty. */
  reserved?: readonly string[];
  limits?: Partial<Limits>;
}

function dropOldest(sql: Statements, editor: Editor, predicate: string, keep: number): void {
  const excess = countRows(sql, editor.world, { predicate }) - keep;
  if (excess <= 0) return;
  for (const row of selectRows(sql, editor.world, { predicate }, { after: 0, limit: excess }))
    editor.remove(row);
}

export function createStore({ featureStorage, now, log, ...options }: StoreOptions) {
  const path = factsPath(featureStorage.directory);
  const reserved = new Set(options.reserved);
  const limits = { ...LIMITS, ...options.limits };
  const listeners = new Set<() => void>();
  const records = new Map<string, { world: World; keep: number; drafts: Draft[] }>();
  let recordTimer: NodeJS.Timeout | undefined;
  let connection: ReturnType<typeof connect> | undefined;
  let closed = false;

  function connect() {
    if (closed) throw shuttingDown();
    const database = featureStorage.openDatabase(path, FACTS_FORMAT);
    return { database, sql: statementsOf(database), ...groupCommits(database) };
  }

  async function change<Result>(
    world: World,
    work: (editor: Editor, sql: Statements) => Result,
  ): Promise<Result> {
    const { sql, commit } = (connection ??= connect());
    const result = await commit(() => {
      const editor = beginEdit(sql, world, now());
      const done = work(editor, sql);
      editor.finish();
      return done;
    }).catch((error: unknown) => {
      throw storageError(error, path, FACTS_FORMAT);
    });
    for (const listener of listeners) listener();
    return result;
  }

  /** Commits the recorded facts that wait, so that whoever reads next sees them. */
  function flushRecords(): void {
    if (records.size === 0) return;
    clearTimeout(recordTimer);
    // Nobody waits for these to be durable, so they go in a commit of their own, which is not synced.
    connection?.flush();
    connection?.database.exec('PRAGMA synchronous = NORMAL');
    for (const { world, keep, drafts } of records.values()) {
      change(world, (editor, sql) => {
        for (const draft of drafts) editor.add(draft);
        editor.finish();
        for (const predicate of new Set(drafts.map((draft) => draft.predicate)))
          dropOldest(sql, editor, predicate, keep);
      }).catch((error: unknown) => log(`${drafts.length} facts were not recorded: ${messageOf(error)}`));
    }
    records.clear();
    connection?.flush();
    connection?.database.exec('PRAGMA synchronous = FULL');
  }

  function read<Result>(otherwise: Result, work: (sql: Statements) => Result): Result {
    flushRecords();
    if (!connection && !existsSync(path)) return otherwise;
    try {
      return work((connection ??= connect()).sql);
    } catch (error) {
      throw storageError(error, path, FACTS_FORMAT);
    }
  }

  function readWorld<Result>(
    world: World,
    otherwise: Result,
    work: (sql: Statements, id: number) => Result,
  ): Result {
    return read(otherwise, (sql) => {
      const found = findWorld(sql, world);
      return found ? work(sql, found.id) : otherwise;
    });
  }

  return {
    /** Runs a read, or returns `otherwise` if the store does not exist yet. */
    read,
    /** Runs `work` in a transaction, so that governance's tables can change in the same commit as the facts. */
    edit: change,

    async write(world: World, write: Write): Promise<Written> {
      const drafts = draftsOf(world, write, reserved);
      flushRecords();
      return change(world, (editor, sql) => {
        const removed = write.remove ? selectRows(sql, editor.world, write.remove) : [];
        for (const row of removed) editor.remove(row);
        const added = drafts.map((draft) => editor.add(draft));
        editor.finish();
        if (added.some(({ isNew }) => isNew)) checkLimits(sql, world.owner, limits);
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
      const drafts = facts.map((fact) => factDraft(fact, new Set()));
      if (records.size === 0) recordTimer = setTimeout(flushRecords, RECORD_DELAY_MS);
      const key = worldKey(world) + keep;
      const waiting = records.get(key) ?? { world, keep, drafts: [] };
      records.set(key, waiting);
      for (const draft of drafts) waiting.drafts.push(draft);
      if (waiting.drafts.length >= MAX_RECORDS_WAITING) flushRecords();
    },

    /** Queries do not see what is quarantined. Gives the handles whose status changed. */
    setStatus(world: World, handles: readonly string[], status: Status): Promise<string[]> {
      return change(world, (editor, sql) => {
        const rows = selectRows(sql, editor.world, { handles })
          .filter((row) => row.status !== status)
          .reverse();
        for (const row of rows) editor.setStatus(row, status);
        return rows.map(({ handle }) => handle);
      });
    },

    /** Sets who else may read a world, in place of those who could. */
    share(world: World, readers: readonly string[]): Promise<void> {
      return change(world, (editor, sql) => {
        sql.run('DELETE FROM shares WHERE world = ?', editor.world);
        for (const reader of new Set(readers))
          sql.run('INSERT INTO shares VALUES (?, ?)', reader, editor.world);
      });
    },

    /** Newest first, and 100 unless the page says otherwise. */
    list(world: World, filter: Filter = {}, { limit = 100, ...edge }: Page = {}): Entry[] {
      return readWorld(world, [], (sql, id) =>
        selectRows(sql, id, filter, { ...edge, limit }).map((row) => entryOf(world, row)),
      );
    },
    count: (world: World, filter: Filter = {}) =>
      readWorld(world, 0, (sql, id) => countRows(sql, id, filter)),
    stepBack: (world: World, before: number) =>
      readWorld(world, undefined, (sql, id) => stepBack(sql, id, before)),
    /** Lists the worlds that are not empty. */
    worlds: (owner?: string) => read([], (sql) => summarize(sql, owner ?? null)),
    predicates: (world: World) => readWorld(world, [], predicatesOf),
    readersOf: (world: World) => readWorld(world, [], readersOf),
    sharedWith: (agent: string) => read([], (sql) => worldsSharedWith(sql, agent)),

    /** The predicates that any process has changed since `cursor`. The first cursor is 0. */
    changesSince: (cursor: number) => read({ cursor, changes: [] }, (sql) => changesAfter(sql, cursor)),

    /** Calls back after each change that this process commits. */
    subscribe(listener: () => void): () => void {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },

    close(): void {
      flushRecords();
      connection?.flush();
      connection?.database.close();
      connection = undefined;
      closed = true;
    },
  };
}

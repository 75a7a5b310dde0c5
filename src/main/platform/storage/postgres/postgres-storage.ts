// Feature storage that instances share through PostgreSQL. Its directory holds only copies, and may be deleted.
import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { type Format, openDatabase } from '../database.ts';
import { diskStorage, type FeatureStorage } from '../feature-storage.ts';
import { openLargeFiles } from './large-files.ts';
import { createLocks } from './locks.ts';
import type { Position } from './replica-rows.ts';
import { startReplicaThread } from './replica-thread.ts';
import type { Replicated } from './replica-worker.ts';
import { type Address, placeOf, unavailable } from './server.ts';
import { FILES_FORMAT, filesOn } from './shared-files.ts';
import { writeThrough } from './write-through.ts';

export const FILES_STORE = 'files';

/** How often an idle instance looks for changes that other instances made. */
const POLL_MS = 500;

export interface PostgresStorageOptions {
  address: Address;
  directory: string;
  databases: readonly Replicated[];
  /** Resolves once the server is known to hold tables that this version understands. */
  ready: () => Promise<void>;
}

export function openPostgresStorage({ address, directory, databases, ready }: PostgresStorageOptions) {
  const files = { store: FILES_STORE, path: join(directory, 'files.sqlite3'), format: FILES_FORMAT };
  const copies = [...databases, files];
  const changes = new EventEmitter<{ changes: [] }>();
  const known = new Map<string, string>();
  /** While this is set, a write fails at once, instead of blocking the thread on a server that is down. */
  let failure: Error | null = null;
  let [current, next]: (Promise<void> | undefined)[] = [];

  function open(path: string, format: Format) {
    const { store } = copies.find((copy) => copy.path === path) ?? {};
    if (store === undefined) throw new Error(`${path} is not replicated.`);
    const database = openDatabase(path, format);
    database.pragma('synchronous = NORMAL');
    return writeThrough(database, {
      begin() {
        if (failure) throw failure;
        notePositions([store], thread.block({ kind: 'begin', store }));
      },
      commit(to, rows) {
        thread.block({ kind: 'commit', store, to, rows });
        known.set(store, to.id);
      },
      rollBack: () => void thread.ask({ kind: 'roll back' }).catch(() => {}),
    });
  }

  function notePositions(stores: readonly string[], positions: readonly Position[]): void {
    const changed = stores.filter((store, index) => known.get(store) !== positions[index]?.id);
    for (const [index, store] of stores.entries()) known.set(store, positions[index]?.id ?? '');
    if (changed.length > 0) setImmediate(() => changes.emit('changes'));
  }

  async function poll(): Promise<void> {
    try {
      await ready();
      const stores = copies.map(({ store }) => store);
      notePositions(stores, await thread.ask({ kind: 'catch up' }));
      failure = null;
    } catch (error) {
      failure = unavailable(address.url, error);
      throw failure;
    }
  }

  /** A poll that is under way may have missed the latest commit, so callers share the next one. */
  function catchUp(): Promise<void> {
    return (next ??= Promise.allSettled([current]).then(() => {
      next = undefined;
      return (current = poll());
    }));
  }

  const filesDatabase = open(files.path, files.format);
  const thread = startReplicaThread(address, copies);
  const locks = createLocks(address);
  const largeFiles = openLargeFiles(address);
  const polling = setInterval(() => void catchUp().catch(() => {}), POLL_MS).unref();

  const featureStorage: FeatureStorage = {
    directory,
    openDatabase: open,
    open: diskStorage(directory).open,
    ...filesOn(filesDatabase, placeOf(address.url)),
    async tryLock(name) {
      const lock = await locks.tryLock(name);
      try {
        // The new holder must see everything that the previous holder wrote.
        if (lock) await catchUp();
        if (!lock?.lost.aborted) return lock;
        lock.release();
        return null;
      } catch (error) {
        lock?.release();
        throw error;
      }
    },
    onRemoteChange: (listener) => void changes.on('changes', listener),
  };

  return {
    featureStorage,
    largeFiles,
    catchUp,
    async close(): Promise<void> {
      clearInterval(polling);
      changes.removeAllListeners();
      await Promise.all([locks.close(), largeFiles.close(), thread.close()]);
      filesDatabase.close();
    },
  };
}

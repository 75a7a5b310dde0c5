// The thread that keeps this machine's copies current, and sends their changes to PostgreSQL.
import { setTimeout as sleep } from 'node:timers/promises';
import { type MessagePort, workerData } from 'node:worker_threads';
import { GovernorError } from '../../../../shared/errors.ts';
import { type Format, openDatabase, openScratchDatabase, storageError } from '../database.ts';
import { type Position, positionIn, rowsIn, type SharedRow } from './replica-rows.ts';
import {
  ABANDONED_AFTER,
  type Address,
  BEGIN_READING,
  BEGIN_WRITING,
  type Connection,
  createConnector,
  isRefusal,
  lockNamed,
  type Query,
  together,
  unavailable,
} from './server.ts';
import { changesAfter, isInHistory, latestOf, storeChanges } from './shared-rows.ts';

export interface Replicated {
  store: string;
  path: string;
  format: Format;
}

export interface WorkerSettings {
  address: Address;
  copies: Replicated[];
  /** Takes the answers that the main thread blocks for. `answered` counts them. */
  blockingPort: MessagePort;
  port: MessagePort;
  answered: Int32Array;
}

export type Request =
  | { kind: 'catch up' }
  | { kind: 'begin'; store: string }
  | { kind: 'commit'; store: string; to: Position; rows: SharedRow[] }
  | { kind: 'roll back' }
  | { kind: 'close' };

export type Failure = Pick<GovernorError, 'code' | 'message'>;
export type Answer = { id: number } & ({ positions: Position[] } | Failure);

const LOOK_UP_TRIES = 4;
const LOOK_UP_PAUSE_MS = 600;
/** The main thread is blocked during the look-up, so there is no further try after this long. */
const LOOK_UP_MS = 10_000;

// oxlint-disable-next-line typescript/no-unsafe-type-assertion -- replicas.ts starts this thread
const { address, copies: wanted, blockingPort, port, answered } = workerData as WorkerSettings;
const connector = createConnector(address, [ABANDONED_AFTER]);
const copies = new Map<string, ReturnType<typeof openCopy>>();
let writing: Connection | null = null;

function openCopy({ path, format }: Replicated) {
  const database = openDatabase(path, format);
  // PostgreSQL stores every change durably. If a power cut loses rows here, it loses their position too, so they
  // are fetched again.
  database.pragma('synchronous = NORMAL');
  // Rows come in any order, with those that a cascade removed among them. Replacing a parent must not cascade again.
  database.pragma('foreign_keys = OFF');
  return { database, format, rows: rowsIn(database), position: positionIn(database) };
}

function copyOf(store: string) {
  const replicated = wanted.find((one) => one.store === store);
  if (!replicated) throw new Error(`${store} is not replicated.`);
  const copy = copies.get(store) ?? openCopy(replicated);
  copies.set(store, copy);
  return copy;
}

/** Call this in a transaction that sees a fixed state of the store. Readers see the whole update at once. */
async function updateCopy(query: Query, store: string, latest: Position): Promise<void> {
  const { database, format, rows, position } = copyOf(store);
  if (position.get().id === latest.id) return;
  try {
    database.exec('BEGIN IMMEDIATE');
    const from = position.get();
    const canFollow = await isInHistory(query, store, from);
    if (!canFollow) {
      rows.clear();
      const blank = openScratchDatabase(format);
      for (const row of rowsIn(blank).all()) rows.write(row);
      blank.close();
    }
    for await (const page of changesAfter(query, store, canFollow ? from.version : 0))
      page.forEach(rows.write);
    position.set(latest);
    database.exec('COMMIT');
  } catch (error) {
    if (database.inTransaction) database.exec('ROLLBACK');
    throw storageError(error, database.name, format);
  }
}

/** Opens a transaction that holds the store's lock, with the copy current. */
async function begin({ query }: Connection, store: string): Promise<Position[]> {
  const [, , latest] = await together(
    query(BEGIN_WRITING),
    query(lockNamed(store)),
    latestOf(query, [store]),
  );
  for (const position of latest) await updateCopy(query, store, position);
  return latest;
}

async function catchUp(connection: Connection): Promise<Position[]> {
  const { query } = connection;
  const stores = wanted.map(({ store }) => store);
  const latest = await latestOf(query, stores);
  for (const [index, store] of stores.entries()) {
    const { position } = copyOf(store);
    if (position.get().id === latest[index]?.id) continue;
    const [, [seen]] = await together(query(BEGIN_READING), latestOf(query, [store]));
    // A copy that seems ahead was written by another process on this machine, or its history is gone.
    const isBehind = seen !== undefined && position.get().version < seen.version;
    if (isBehind) await updateCopy(query, store, seen);
    await query('COMMIT');
    if (isBehind) continue;
    await begin(connection, store);
    await query('COMMIT');
  }
  return latest;
}

async function commit({ query, drop }: Connection, store: string, to: Position, rows: SharedRow[]) {
  await storeChanges(query, store, to, rows);
  const deadline = performance.now() + LOOK_UP_MS;
  try {
    await query('COMMIT');
  } catch (error) {
    drop();
    if (isRefusal(error) || !(await hasLanded(store, to, deadline))) throw error;
  }
}

/** Finds out whether a commit with a lost reply took effect. Taking the lock waits until that transaction has ended. */
async function hasLanded(store: string, position: Position, deadline: number): Promise<boolean> {
  for (let tries = 1; ; tries++) {
    try {
      return await withConnection(async ({ query }) => {
        const lookUp = [query(BEGIN_WRITING), query(lockNamed(store))] as const;
        const [, , isThere] = await together(...lookUp, isInHistory(query, store, position), query('COMMIT'));
        return isThere;
      });
    } catch (error) {
      if (tries === LOOK_UP_TRIES || performance.now() > deadline) {
        const { code, message } = unavailable(address.url, error);
        throw new GovernorError(code, `${message} The last change may have been stored.`);
      }
      await sleep(LOOK_UP_PAUSE_MS);
    }
  }
}

/** A failure leaves no transaction open. */
async function withConnection<Result>(work: (connection: Connection) => Promise<Result>, given?: Connection) {
  const connection = given ?? (await connector.open());
  try {
    return await work(connection);
  } catch (error) {
    connection.drop();
    throw error;
  }
}

async function handle(request: Request): Promise<Position[]> {
  const open = writing;
  writing = null;
  if (request.kind === 'commit') {
    if (!open) throw new Error('No transaction is open.');
    await withConnection((connection) => commit(connection, request.store, request.to, request.rows), open);
    return [request.to];
  }
  await open?.query('ROLLBACK').catch(open.drop);
  if (request.kind === 'catch up') return withConnection(catchUp);
  if (request.kind === 'begin')
    return withConnection((connection) => begin((writing = connection), request.store));
  if (request.kind === 'close') {
    await connector.close();
    for (const { database } of copies.values()) database.close();
  }
  return [];
}

async function answer(id: number, request: Request, isBlocking: boolean): Promise<void> {
  const reply: Answer = await handle(request).then(
    (positions) => ({ id, positions }),
    (error: unknown) => {
      const { code, message } = unavailable(address.url, error);
      return { id, code, message };
    },
  );
  (isBlocking ? blockingPort : port).postMessage(reply);
  if (!isBlocking) return;
  Atomics.add(answered, 0, 1);
  Atomics.notify(answered, 0);
}

let queue = Promise.resolve();
port.on('message', ([id, request, isBlocking]: [number, Request, boolean]) => {
  queue = queue.then(() => answer(id, request, isBlocking));
});

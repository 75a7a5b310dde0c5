// The ledger on PostgreSQL. One lock orders the commits of all instances, as SQLite's does those of all processes.
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { GovernorError } from '../../../../shared/errors.ts';
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';
import {
  ABANDONED_AFTER,
  type Address,
  BEGIN_READING,
  BEGIN_WRITING,
  type Connection,
  createConnector,
  createPool,
  isRefusal,
  lockNamed,
  type Query,
  queryOn,
  together,
  unavailable,
} from '../../../platform/storage/postgres/server.ts';
import type { Head } from '../journal.ts';
import type { RowSource, Writes } from '../rules/draft.ts';
import { listsOf } from '../sql/lists.ts';
import type { Snapshot, Store } from '../store.ts';
import { createKnownRows, type KnownRows } from './known-rows.ts';
import { postgresReader } from './reader.ts';
import { ensureSchema, type SchemaOptions } from './schema.ts';
import { load, write } from './statements.ts';

/** Rows are reached by key, and a plan that was made while a table was small must not scan it once it is large. */
const BY_KEY = ['enable_seqscan=off', 'plan_cache_mode=force_generic_plan'];
const MOST_READERS = 4;
/** For how long a commit whose answer was lost is looked for. A restart of the server takes less. */
const LOOK_UP_MS = 20_000;
const LOOK_UP_PAUSE_MS = 250;

export interface PostgresStore extends Store {
  /** The database's clock, as nearly as this instance knows it. */
  now: () => number;
  /** Resolves once the server is known to hold tables that this version understands. */
  ready: () => Promise<void>;
}

type Work<Result> = (source: RowSource) => Result;

/** For a transaction in which the ledger stands still. Gives a function that returns or throws what `work` did. */
async function runUntilCurrent<Result>(known: KnownRows, query: Query, work: Work<Result>, at?: number) {
  for (;;) {
    const { unconfirmed, outcome } = known.guess(work, at);
    if (unconfirmed.size === 0 || known.learn(await load(query, unconfirmed), unconfirmed)) return outcome;
  }
}

export function openPostgresStore(address: Address, options: SchemaOptions): PostgresStore {
  const { projections } = options;
  const connector = createConnector(address, [ABANDONED_AFTER, ...BY_KEY], (query) =>
    ensureSchema(query, address, options),
  );
  const readers = createPool(address, MOST_READERS);
  const known = createKnownRows();
  const serially = oneAtATime();
  let views: Work<() => void>[] = [];
  let viewing: Promise<void> | undefined;

  /** One job at a time has the connection and the known rows. A failure leaves no transaction open. */
  async function onConnection<Result>(job: (connection: Connection) => Promise<Result>): Promise<Result> {
    const connection = await connector.open();
    known.trim();
    try {
      return await job(connection);
    } catch (error) {
      connection.drop();
      throw error;
    }
  }

  /** Every view makes a trip, so it sees all that any instance committed before it was asked for. */
  async function viewTogether({ query, drop }: Connection, work: Work<void>): Promise<void> {
    const first = known.guess(work);
    if (known.learn(await load(query, first.unconfirmed), first.unconfirmed)) return;
    const second = known.guess(work);
    if (second.unconfirmed.size === 0) return;

    const [, loaded] = await together(query(BEGIN_READING), load(query, second.all));
    known.learn(loaded, second.all);
    await runUntilCurrent(known, query, work);
    query('COMMIT').catch(drop);
  }

  async function answerViews(): Promise<void> {
    const batch = views;
    [views, viewing] = [[], undefined];
    let answers: (() => void)[] = [];
    await onConnection((connection) =>
      viewTogether(connection, (source) => void (answers = batch.map((one) => one(source)))),
    );
    for (const answer of answers) answer();
  }

  function view<Result>(work: Work<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      views.push((source) => {
        try {
          const result = work(source);
          return () => resolve(result);
        } catch (error) {
          return () => reject(error);
        }
      });
      // Lets everything that is ready in this turn of the event loop share the trip.
      (viewing ??= setImmediate().then(() => serially(answerViews))).catch(reject);
    });
  }

  /** `onSending` is told which entry will show that the commit landed. */
  async function commit(
    { query }: Connection,
    work: Work<Writes>,
    onSending: (last: Head | undefined) => void,
  ) {
    const [, , position] = await together(
      query(BEGIN_WRITING),
      query(lockNamed(address.schema)),
      load(query),
    );
    known.learn(position);
    const writes = (await runUntilCurrent(known, query, work, position.now))();
    const last = writes.entries.at(-1);
    if (!last && writes.rows.length === 0) {
      await query('COMMIT');
      return;
    }
    onSending(last);
    const [version] = await together(write(query, writes, last ?? position.head), query('COMMIT'));
    known.committed(writes, version);
  }

  /** The lock is free only once the transaction whose answer was lost has ended, one way or the other. */
  async function hasLanded({ seq, hash }: Head): Promise<boolean> {
    const lookUp = ({ query }: Connection) =>
      together(
        query(BEGIN_WRITING),
        query(lockNamed(address.schema)),
        query({ text: 'SELECT FROM journal WHERE seq = $1 AND hash = $2', values: [seq, hash] }),
        query('COMMIT'),
      );
    for (const deadline = performance.now() + LOOK_UP_MS; ; await sleep(LOOK_UP_PAUSE_MS)) {
      try {
        return (await onConnection(lookUp))[2].length > 0;
      } catch (error) {
        const { code, message } = unavailable(address.url, error);
        if (performance.now() < deadline && code === 'STORAGE_UNAVAILABLE') continue;
        throw new GovernorError('STORAGE_UNAVAILABLE', `${message} The last change may have been stored.`);
      }
    }
  }

  async function transact(work: Work<Writes>, mayRepeat = true): Promise<void> {
    let sent: Head | undefined;
    try {
      await onConnection((connection) => commit(connection, work, (last) => (sent = last)));
    } catch (error) {
      if (!sent || isRefusal(error)) throw error;
      if (await hasLanded(sent)) return;
      // It is known not to have landed, so the rules run afresh on the ledger as it now is.
      if (mayRepeat) return transact(work, false);
      throw error;
    }
  }

  const ready = async () => {
    await connector.open();
  };
  const read: Query = (statement) => ready().then(() => queryOn(readers, address.url)(statement));

  return {
    view,
    transact: (work) => serially(() => transact(work)),
    projections,
    lists: listsOf(postgresReader(read)),
    snapshot: () => snapshotAt(address),
    // Its pages are the server's to check.
    checkIntegrity: ready,
    now: known.now,
    ready,
    async close() {
      await serially(() => connector.close());
      await readers.end();
    },
  };

  async function snapshotAt(at: Address): Promise<Snapshot> {
    await ready();
    const own = createConnector(at, ['idle_in_transaction_session_timeout=10min']);
    const { query } = await own.open();
    const [rows, inSnapshotTurn] = [createKnownRows(), oneAtATime()];
    try {
      rows.learn((await together(query(BEGIN_READING), load(query)))[1]);
    } catch (error) {
      await own.close();
      throw error;
    }
    return {
      view: (work) =>
        inSnapshotTurn(async () => {
          rows.trim();
          return (await runUntilCurrent(rows, query, work))();
        }),
      projections,
      lists: listsOf(postgresReader(query)),
      close: () => own.close(),
    };
  }
}

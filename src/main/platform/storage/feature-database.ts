// A feature's tables, which its stores query in the same way on SQLite and on PostgreSQL.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';
import { type DatabaseConnection, type Dialect, DummyDriver, Kysely, type QueryResult } from 'kysely';
import { shuttingDown } from '../../../shared/errors.ts';

export type Execute = <Row>(sql: string, values?: readonly unknown[]) => Promise<QueryResult<Row>>;

/** What differs between the two databases. */
export interface Backend {
  dialect: Omit<Dialect, 'createDriver'>;
  /** Sees what is committed, and waits for no writer. */
  read: Execute;
  /** One transaction, during which no other process or instance writes these tables. */
  write(work: (execute: Execute) => Promise<void>, isDurable: boolean): Promise<void>;
  onRemoteChange(listener: () => void): void;
  close(): Promise<void> | void;
}

interface Transaction {
  execute: Execute;
  isOpen: boolean;
  /** PostgreSQL cannot go on after a statement fails, so a failure that the work catches still undoes it. */
  failure?: unknown;
  onCommit: (() => void)[];
}

interface Waiting {
  isDurable: boolean;
  /** Gives a function that delivers the result. */
  run(execute: Execute): Promise<() => void>;
  reject(error: unknown): void;
}

export type FeatureDatabase = ReturnType<typeof createFeatureDatabase>;

export function createFeatureDatabase(backend: Backend) {
  const context = new AsyncLocalStorage<Transaction>();
  const waiting: Waiting[] = [];
  let writing: Promise<void> | undefined;
  let isClosed = false;

  /** A timer that was set in a transaction still has its context after it has ended. */
  const current = () => (context.getStore()?.isOpen ? context.getStore() : undefined);

  /** Transactions that wait together share one commit. One that throws is undone alone. */
  async function commit(batch: Waiting[]): Promise<void> {
    const answers: (() => void)[] = [];
    async function runAll(execute: Execute): Promise<void> {
      if (batch.length === 1 && batch[0]) return void answers.push(await batch[0].run(execute));
      for (const one of batch) {
        await execute('SAVEPOINT one');
        const answer = await one.run(execute).catch(async (error: unknown) => {
          // A full disk or a lost connection has ended the whole transaction.
          await execute('ROLLBACK TO one').catch(() => Promise.reject(error));
          return () => one.reject(error);
        });
        answers.push(answer);
        await execute('RELEASE one');
      }
    }
    const isDurable = batch.some((one) => one.isDurable);
    await backend.write(runAll, isDurable).then(
      () => answers.forEach((answer) => answer()),
      (error: unknown) => batch.forEach((one) => one.reject(error)),
    );
  }

  async function writeWaiting(): Promise<void> {
    do {
      await setImmediate();
      await commit(waiting.splice(0));
    } while (waiting.length > 0);
    writing = undefined;
  }

  async function transact<Result>(work: () => Promise<Result>, { isDurable = true } = {}): Promise<Result> {
    if (current()) return work();
    if (isClosed) throw shuttingDown();
    const { promise, resolve, reject } = Promise.withResolvers<Result>();
    const run = AsyncLocalStorage.bind(async (execute: Execute) => {
      const transaction: Transaction = { execute, isOpen: true, onCommit: [] };
      const result = await context
        .run(transaction, async () => work())
        .finally(() => (transaction.isOpen = false));
      // oxlint-disable-next-line typescript/only-throw-error -- it is what the statement threw
      if (transaction.failure) throw transaction.failure;
      return () => {
        for (const listener of transaction.onCommit) queueMicrotask(listener);
        resolve(result);
      };
    });
    waiting.push({ isDurable, run, reject });
    writing ??= writeWaiting();
    return promise;
  }

  const route: Execute = async <Row>(sql: string, values?: readonly unknown[]) => {
    const transaction = current();
    if (transaction) {
      return transaction.execute<Row>(sql, values).catch((error: unknown) => {
        throw (transaction.failure ??= error);
      });
    }
    if (isClosed) throw shuttingDown();
    return /^\s*select\b/i.test(sql)
      ? backend.read<Row>(sql, values)
      : transact(() => route<Row>(sql, values));
  };

  const connection: DatabaseConnection = {
    executeQuery: ({ sql, parameters }) =>
      route(
        sql,
        parameters.map((value) => (typeof value === 'boolean' ? Number(value) : value)),
      ),
    streamQuery() {
      throw new Error('Read a page at a time.');
    },
  };
  const createDriver = () =>
    Object.assign(new DummyDriver(), {
      acquireConnection: async () => connection,
      beginTransaction: () => Promise.reject(new Error('Use transact.')),
    });
  const kysely = new Kysely<never>({
    dialect: {
      createDriver,
      createQueryCompiler: () => backend.dialect.createQueryCompiler(),
      createIntrospector: (db) => backend.dialect.createIntrospector(db),
      // Otherwise Kysely would queue every query behind the one that waits for a transaction.
      createAdapter: () =>
        Object.defineProperty(backend.dialect.createAdapter(), 'supportsMultipleConnections', {
          value: true,
        }),
    },
  });

  return {
    /** A query builder for the tables that `Schema` describes. A write outside `transact` is a transaction itself. */
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- each store describes its own tables
    tables: <Schema>() => kysely as unknown as Kysely<Schema>,

    /**
     * Every query that `work` makes, through any store, is part of one transaction, and a call within it joins it. All
     * writers wait for it, in every instance, so it must wait for nothing but its queries. It ends once it is on disk.
     */
    transact,
    isInTransaction: () => current() !== undefined,

    /** Calls back once the present transaction has committed, or now if there is none. */
    afterCommit(listener: () => void): void {
      if (!current()?.onCommit.push(listener)) listener();
    },

    /** Calls back within about half a second when another process or instance has changed these tables. */
    onRemoteChange: (listener: () => void) => backend.onRemoteChange(listener),

    /** Finishes the writes that wait. */
    async close(): Promise<void> {
      isClosed = true;
      await writing;
      await backend.close();
    },
  };
}

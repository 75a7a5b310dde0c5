// The features' tables in PostgreSQL. One connection reads and one writes, for all of them.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler } from 'kysely';
import { type CustomTypesConfig, types } from 'pg';
import { GovernorError } from '../../../../shared/errors.ts';
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';
import type { Backend, Execute } from '../feature-database.ts';
import {
  ABANDONED_AFTER,
  type Address,
  BEGIN_WRITING,
  type Connection,
  createConnector,
  isRefusal,
  lockNamed,
  together,
  unavailable,
} from './server.ts';
import { loadedValue, storedValue } from './text.ts';

/** Each process's last commit to each feature's tables. Others hear of changes by it. */
export const COMMITS_TABLE = `CREATE TABLE last_commits (
  store text, writer uuid, id uuid NOT NULL, at timestamptz NOT NULL DEFAULT clock_timestamp(), PRIMARY KEY (store, writer)
)`;
const NOTE_COMMIT = `
  WITH old AS (DELETE FROM last_commits WHERE store = $1 AND writer <> $2 AND at < now() - interval '1 hour')
  INSERT INTO last_commits VALUES ($1, $2, $3) ON CONFLICT (store, writer) DO UPDATE SET id = $3, at = excluded.at`;

const POLL_MS = 500;
/** For how long a commit whose answer was lost is looked for. */
const LOOK_UP_MS = 2_000;
const LOOK_UP_PAUSE_MS = 500;

/** Values as SQLite would give them. */
export const AS_IN_SQLITE: CustomTypesConfig = {
  getTypeParser(type): unknown {
    if (type === types.builtins.INT8 || type === types.builtins.NUMERIC) return Number;
    if (type === types.builtins.BOOL) return (text: string) => Number(text === 't');
    return type === types.builtins.TEXT ? loadedValue : types.getTypeParser(type);
  },
};

const dialect: Backend['dialect'] = {
  createAdapter: () => new PostgresAdapter(),
  createIntrospector: (db) => new PostgresIntrospector(db),
  createQueryCompiler: () => new PostgresQueryCompiler(),
};

/** PostgreSQL chooses its own index, and its LIKE minds case. Values are bound, so no user's text is changed. */
const forPostgres = (sql: string) =>
  sql.replaceAll(/ indexed by \w+/gi, '').replaceAll(/ like /gi, ' ilike ');

/** `ready` resolves once the server is known to hold tables that this version understands. */
export function openBackends(address: Address, ready: () => Promise<void>) {
  const reader = createConnector(address, [], ready);
  const writer = createConnector(address, [ABANDONED_AFTER], ready);
  const [self, serially] = [randomUUID(), oneAtATime()];
  const watchers: { store: string; listener: () => void; seen?: string }[] = [];
  let polling: Promise<void> | undefined;

  const executeOn =
    ({ client, drop }: Connection): Execute =>
    async (sql, values = []) => {
      try {
        const statement = { text: forPostgres(sql), values: values.map(storedValue), types: AS_IN_SQLITE };
        const { rows, rowCount } = await client.query<never>(statement);
        return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
      } catch (error) {
        if (!isRefusal(error)) drop();
        throw unavailable(address.url, error);
      }
    };
  const read: Execute = async (sql, values) => executeOn(await reader.open())(sql, values);

  /** The lock is free only once the transaction whose answer was lost has ended, one way or the other. */
  async function hasLanded(store: string, id: string): Promise<boolean> {
    for (const deadline = performance.now() + LOOK_UP_MS; ; await sleep(LOOK_UP_PAUSE_MS)) {
      const connection = writer.open();
      try {
        const { query } = await connection;
        await query(lockNamed(store));
        return (await query({ text: 'SELECT FROM last_commits WHERE id = $1', values: [id] })).length > 0;
      } catch (error) {
        connection.then(({ drop }) => drop()).catch(() => {});
        const { code, message } = unavailable(address.url, error);
        if (performance.now() > deadline)
          throw new GovernorError(code, `${message} The last change may have been stored.`);
      }
    }
  }

  async function write(store: string, work: (execute: Execute) => Promise<void>, isDurable: boolean) {
    const connection = await writer.open();
    const [{ query, drop }, execute] = [connection, executeOn(connection)];
    let sent: string | undefined;
    let hasChanged = false;
    try {
      const begin = isDurable ? BEGIN_WRITING : `${BEGIN_WRITING}; SET LOCAL synchronous_commit = off`;
      await together(execute(begin), query(lockNamed(store)));
      await work(async <Row>(sql: string, values?: readonly unknown[]) => {
        const result = await execute<Row>(sql, values);
        hasChanged ||= Boolean(result.numAffectedRows) && !/^\s*select\b/i.test(sql);
        return result;
      });
      sent = hasChanged ? randomUUID() : undefined;
      await together(...(sent ? [execute(NOTE_COMMIT, [store, self, sent])] : []), execute('COMMIT'));
    } catch (error) {
      const isLost = error instanceof GovernorError && error.code === 'STORAGE_UNAVAILABLE';
      await (isLost ? drop() : query('ROLLBACK').catch(drop));
      if (!sent || isRefusal(error) || !(await hasLanded(store, sent))) throw error;
    }
  }

  async function poll(): Promise<void> {
    const { rows } = await read<{ store: string; at: string }>(
      'SELECT store, max(at)::text AS at FROM last_commits WHERE writer <> $1 GROUP BY store',
      [self],
    );
    for (const watcher of watchers) {
      const at = rows.find(({ store }) => store === watcher.store)?.at;
      if (at !== undefined && at !== watcher.seen) queueMicrotask(watcher.listener);
      watcher.seen = at;
    }
  }
  const timer = setInterval(() => {
    polling ??= poll()
      .catch(() => {})
      .finally(() => (polling = undefined));
  }, POLL_MS).unref();

  return {
    of: (store: string): Backend => ({
      dialect,
      read,
      write: (work, isDurable) => serially(() => write(store, work, isDurable)),
      onRemoteChange: (listener) => void watchers.push({ store, listener }),
      close() {},
    }),
    async close(): Promise<void> {
      clearInterval(timer);
      watchers.length = 0;
      await Promise.all([reader.close(), writer.close()]);
    },
  };
}

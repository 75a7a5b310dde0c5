// How a PostgreSQL server is reached, and how its failures are worded. No message holds the URL's password.
import { Client, type ClientConfig, DatabaseError, Pool, type QueryConfig } from 'pg';
import { parseIntoClientConfig } from 'pg-connection-string';
import { plainCause } from '../../../../shared/connection-causes.ts';
import { badSetting, GovernorError, messageOf, shuttingDown } from '../../../../shared/errors.ts';
import { assertOwnSession } from './pooler.ts';

const CONNECT_TIMEOUT_MS = 5_000;
/** After a failure to connect, callers are refused at once for this long. */
const RETRY_AFTER_MS = 500;

/** The server times out before the client, so that a slow statement can be told from a silent network. */
const STATEMENT_TIMEOUT = 'statement_timeout=12s';
const SILENCE_TIMEOUT_MS = 15_000;
/** An instance that vanishes while it holds a lock stops the others for this long. */
export const ABANDONED_AFTER = 'idle_in_transaction_session_timeout=10s';

export const SCHEMA = 'governor';

export interface Address {
  url: string;
  schema: string;
}

/** Rows come as lists, or by their columns' names if `rowMode` is given as undefined. */
type Statement = string | (QueryConfig & { rowMode?: undefined });

export type Query = <Row = unknown[]>(statement: Statement) => Promise<Row[]>;

function parse(url: string): ClientConfig {
  try {
    if (/^postgres(ql)?:\/\//i.test(url)) return parseIntoClientConfig(url);
  } catch (error) {
    // An error with a path is about a certificate file. Any other error would quote the URL, and so the password.
    if (error instanceof Error && 'path' in error) throw badSetting(error.message);
  }
  throw badSetting(
    'The database URL must look like postgres://USER:PASSWORD@HOST:5432/DATABASE, with any special character of the password percent-encoded.',
  );
}

/** Names the database without its credentials, as in "db.example:5432/governor". */
export function placeOf(url: string): string {
  const { host, port, database, user } = parse(url);
  return `${host || 'localhost'}:${port ?? 5432}/${database ?? user ?? ''}`;
}

function configOf(url: string): ClientConfig {
  const given = parse(url);
  const isOnThisMachine = /^(|\/.*|localhost|127(\.\d+){3}|\[?::1\]?)$/.test(given.host ?? '');
  return {
    application_name: 'governor',
    ...given,
    ssl: given.ssl ?? !isOnThisMachine,
    keepAlive: true,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    statement_timeout: undefined,
    query_timeout: SILENCE_TIMEOUT_MS,
  };
}

/**
 * This uses SET statements, because a pooler refuses or drops start-up parameters. It first resets the session,
 * which a pooler may have reused.
 */
async function setUp(client: Pick<Client, 'query'>, { schema }: Address, settings: readonly string[]) {
  const all = [`search_path=${schema}`, 'synchronous_commit=on', 'jit=off', STATEMENT_TIMEOUT, ...settings];
  const statements = all.map((setting) => `SET ${setting.replace(/=(.*)/, " = '$1'")}`);
  await client.query(['DEALLOCATE ALL', 'SELECT pg_advisory_unlock_all()', ...statements].join('; '));
}

/** A pool for reads that need no transaction. Open a single connection first, because that checks the pooler's mode. */
export function createPool(address: Address, max: number): Pool {
  // oxlint-disable-next-line typescript/no-misused-promises -- the pool waits for it, whatever its type says
  const pool = new Pool({ ...configOf(address.url), max, onConnect: (client) => setUp(client, address, []) });
  return pool.on('error', () => {});
}

export function unavailable(url: string, error: unknown): GovernorError {
  if (error instanceof GovernorError) return error;
  const first: unknown = error instanceof AggregateError ? error.errors[0] : error;
  const cause = plainCause(first) ?? messageOf(first);
  const advice = /does not support SSL/.test(cause)
    ? 'On a network that you trust, add ?sslmode=disable to its URL.'
    : 'Nothing is paid until it is back.';
  return new GovernorError(
    'STORAGE_UNAVAILABLE',
    `The database at ${placeOf(url)} cannot be used: ${cause.replace(/\.$/, '')}. ${advice}`,
    { cause: error },
  );
}

/** Whether the server rejected just one statement, which then did nothing and left the connection usable. */
export function isRefusal(error: unknown): boolean {
  const cause = error instanceof GovernorError ? error.cause : error;
  return cause instanceof DatabaseError && !/^(08|57P|25P03)/.test(cause.code ?? '');
}

export function queryOn(client: Pick<Client, 'query'>, url: string): Query {
  return async <Row>(statement: Statement) => {
    try {
      const config = typeof statement === 'string' ? { text: statement } : statement;
      const { rows } = await client.query({ rowMode: 'array', ...config });
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the caller wrote the statement
      return rows as Row[];
    } catch (error) {
      throw unavailable(url, error);
    }
  };
}

export interface Connection {
  /** Statements are sent without waiting for each other, and answered in order. */
  query: Query;
  client: Pick<Client, 'query'>;
  /** Ends it at once. The server undoes its transaction and frees its locks. */
  drop: () => void;
  ended: AbortSignal;
}

/** One connection, made when it is needed and made again when it has ended. */
export function createConnector(
  address: Address,
  settings: readonly string[],
  check?: (query: Query) => Promise<void>,
) {
  let current: Promise<Connection> | undefined;
  let closed = false;

  async function connect(): Promise<Connection> {
    const config = configOf(address.url);
    const client = new Client({ ...config, pipeline: true });
    const ending = new AbortController();
    let isOpen = false;
    function drop(): void {
      if (ending.signal.aborted) return;
      if (isOpen) current = undefined;
      client.connection.stream.destroy();
      ending.abort();
    }
    client.on('error', drop).on('end', drop);
    try {
      await client.connect();
      await assertOwnSession(client, config, placeOf(address.url));
      await setUp(client, address, settings);
      const query = queryOn(client, address.url);
      await check?.(query);
      ending.signal.throwIfAborted();
      isOpen = true;
      return { query, client, drop, ended: ending.signal };
    } catch (error) {
      drop();
      setTimeout(() => (current = undefined), RETRY_AFTER_MS).unref();
      throw unavailable(address.url, error);
    }
  }

  return {
    async open(): Promise<Connection> {
      if (closed) throw shuttingDown();
      return (current ??= connect());
    },
    async close(): Promise<void> {
      closed = true;
      (await current?.catch(() => null))?.drop();
    },
  };
}

/** Waits for pipelined statements. All of them finish before any error is thrown, so no rejection goes unhandled. */
export async function together<const All extends readonly Promise<unknown>[]>(...statements: All) {
  await Promise.allSettled(statements);
  return Promise.all(statements);
}

/** Held until the transaction ends. Waiters are served in order. */
export const lockNamed = (name: string): QueryConfig => ({
  name: 'lock',
  text: 'SELECT pg_advisory_xact_lock(hashtextextended($1, 0))',
  values: [`governor ${name}`],
});

/** The level is explicit, because a stricter default would take its snapshot before the lock is held. */
export const BEGIN_WRITING = 'BEGIN ISOLATION LEVEL READ COMMITTED';
export const BEGIN_READING = 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY';

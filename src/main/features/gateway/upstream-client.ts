// Keeps one registered server connected: it is started when needed, and again after it breaks.
import { setTimeout as sleep } from 'node:timers/promises';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import type { ToolReply } from '../../payments/x402/tool-call.ts';
import { type Connection, createConnection, SessionEnded, type ToolCall } from './connection.ts';
import type { ListedTool } from './store.ts';
import type { Upstream } from './upstreams.ts';

const SHORTEST_PAUSE_MS = 1_000;
const LONGEST_PAUSE_MS = 300_000;
/** After a connection has lasted this long, the backoff starts again from its shortest pause. */
const STABLE_MS = 60_000;
const RELIST_MS = 250;

export interface Health {
  state: 'idle' | 'starting' | 'connected' | 'down';
  problem: string | null;
  stderr: string;
}

export interface UpstreamClientParts {
  /** Returns the registration from the verified journal, and its secrets. */
  launch: () => Promise<[Upstream, Record<string, string>]>;
  /** Whether to reconnect without waiting for a call. */
  isDaemon: boolean;
  onTools: (upstream: Upstream, tools: ListedTool[]) => Promise<void>;
  onHealth: (health: Health) => void;
}

export type UpstreamClient = ReturnType<typeof createUpstreamClient>;

export function createUpstreamClient({ launch, isDaemon, onTools, onHealth }: UpstreamClientParts) {
  let state: Health['state'] = 'idle';
  let current: Connection | undefined;
  let opening: Promise<Connection> | undefined;
  let failure: GovernorError | undefined;
  let [failures, startedAt, refusingUntil] = [0, 0, 0];
  let retry: NodeJS.Timeout | undefined;
  let isClosed = false;
  let allClosed: Promise<unknown> = Promise.resolve();

  const health = (): Health => ({
    state,
    problem: failure?.message ?? null,
    stderr: state === 'down' ? (current?.stderrTail() ?? '') : '',
  });

  function setState(next: Health['state'], cause?: GovernorError): void {
    [state, failure] = [next, cause];
    onHealth(health());
  }

  function disconnect(): void {
    clearTimeout(retry);
    opening = undefined;
    const closing = current?.close().catch(() => {});
    allClosed = allClosed.then(() => closing);
  }

  function fail(cause: GovernorError): void {
    if (state === 'down' || isClosed) return;
    failures = performance.now() - startedAt > STABLE_MS && state === 'connected' ? 0 : failures + 1;
    // A caller in a loop must not keep restarting a broken program. A locked vault starts nothing, so it needs no
    // pause.
    const neverStarted = state === 'starting' && cause.code === 'UPSTREAM_UNAVAILABLE';
    refusingUntil = neverStarted ? performance.now() + SHORTEST_PAUSE_MS : 0;
    disconnect();
    setState('down', cause);
    const pauseMs = Math.min(SHORTEST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
    if (isDaemon) retry = setTimeout(() => void connected().catch(() => {}), pauseMs).unref();
  }

  async function open(): Promise<Connection> {
    const [upstream, secrets] = await launch();
    if (isClosed) throw stopped();
    let relisting: Promise<unknown> = Promise.resolve();
    let isRelistDue = false;
    const list = async () => {
      const tools = await connection.list();
      if (!isClosed) await onTools(upstream, tools);
    };
    const connection = createConnection(upstream, secrets, {
      onBroken: (cause) => current === connection && fail(cause),
      onListChanged() {
        if (isRelistDue) return;
        isRelistDue = true;
        relisting = relisting
          .then(() => sleep(RELIST_MS, null, { ref: false }))
          .then(() => {
            isRelistDue = false;
            return list();
          })
          .catch(() => {});
      },
    });
    current = connection;
    await connection.start();
    await list();
    return connection;
  }

  function connected(): Promise<Connection> {
    if (isClosed) return Promise.reject(stopped());
    if (opening) return opening;
    if (failure && performance.now() < refusingUntil) return Promise.reject(failure);
    clearTimeout(retry);
    [current, startedAt] = [undefined, performance.now()];
    setState('starting');
    const attempt: Promise<Connection> = open().then(
      (connection) => {
        if (opening === attempt) setState('connected');
        return connection;
      },
      (error: unknown) => {
        const cause =
          error instanceof GovernorError
            ? error
            : new GovernorError('UPSTREAM_UNAVAILABLE', messageOf(error));
        if (opening === attempt) fail(cause);
        throw cause;
      },
    );
    return (opening = attempt);
  }

  return {
    health,
    failure: () => failure,
    connected,
    async call(this: void, call: ToolCall): Promise<ToolReply> {
      const send = async () => (await connected()).call(call);
      // A paid call is never retried here. Only the gate may send a payment again.
      return send().catch((error: unknown) => {
        if (error instanceof SessionEnded && !call.payment) return send();
        throw error;
      });
    },
    /** Closes a live connection and clears the backoff, so that the next call reconnects at once. */
    reset(): void {
      [failures, refusingUntil] = [0, 0];
      if (state !== 'connected') return;
      disconnect();
      setState('idle');
    },
    async close(): Promise<void> {
      isClosed = true;
      disconnect();
      await allClosed;
    },
  };
}

const stopped = () => new GovernorError('UPSTREAM_UNAVAILABLE', 'The MCP server was stopped. Try again.');

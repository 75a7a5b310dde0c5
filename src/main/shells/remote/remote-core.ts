// Gives the desktop app the interface of its local core, backed by a remote server.
import { setMaxListeners } from 'node:events';
import { pause } from '../../../client/calls.ts';
import { messagesIn, openStream } from '../../../client/events.ts';
import { Refusal } from '../../../client/refusal.ts';
import type { ServerState } from '../../../shared/bridge.ts';
import { messageOf } from '../../../shared/errors.ts';
import { refused } from '../../../shared/reply.ts';
import type { PaidOrder } from '../../features/vendor/views.ts';
import type { Side } from '../../governor.ts';
import type { Dispatch } from '../../platform/operations/dispatch.ts';
import { createPassphraseCache } from './passphrase-cache.ts';
import { callRemote } from './calls.ts';
import { forRole, type RemoteConfig, readRemoteConfig } from './config.ts';
import { PATHS } from './protocol.ts';
import { addressOf } from './sign-in.ts';

const OPENING_MS = 15_000;

interface Listeners {
  onChange: (side: Side) => void;
  onOrder: (order: PaidOrder) => void;
  /** The isolated service has been removed, and the data is this user's again. */
  onUndone: () => void;
}

export type RemoteCore = ReturnType<typeof openRemoteCore>;

/** Opens at once, whether or not the server can be reached, and keeps trying. */
export function openRemoteCore(first: RemoteConfig, dataDir: string, listeners: Listeners) {
  const onChange = () => listeners.onChange('buyer');
  const isIsolated = first.socketPath !== undefined;
  let remoteConfig = first;
  let state: ServerState = { url: remoteConfig.url, isIsolated, status: 'connecting', problem: null };
  let isClosed = false;
  /** Aborts the current stream, or the wait before the next one. */
  let attempt = new AbortController();
  /** Aborts the calls in flight when the server becomes unreachable. */
  let reachable = new AbortController();
  const passphraseCache = createPassphraseCache(onChange);

  function setStatus(status: ServerState['status'], problem: string | null = null): void {
    if (status === state.status && problem === state.problem) return;
    state = { ...state, status, problem };
    if (status === 'signed-out') passphraseCache.forget();
    onChange();
  }

  function onEvent(event: string): void {
    if (event === 'changed') onChange();
    else if (event === 'vendor-changed') listeners.onChange('vendor');
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- our own service's event
    else if (isIsolated) listeners.onOrder(JSON.parse(event) as PaidOrder);
  }

  /** Returns whether the stream opened. Proxies and deployments end streams routinely, so an end is not an error. */
  async function listen({ signal }: AbortController): Promise<boolean> {
    const slow = new AbortController();
    const deadline = setTimeout(() => slow.abort(), OPENING_MS);
    let hasOpened = false;
    try {
      // The CLI may have signed in again. Only the token is reloaded, so that editing the file cannot redirect the
      // passphrase.
      const saved = readRemoteConfig(dataDir);
      if (isIsolated && !saved?.socketPath) listeners.onUndone();
      if (isIsolated && saved?.socketPath) state = { ...state, url: (remoteConfig = saved).url };
      else if (saved?.url === remoteConfig.url) remoteConfig = { ...remoteConfig, token: saved.token };
      const stream = await openStream(
        addressOf(remoteConfig),
        PATHS.changes,
        AbortSignal.any([signal, slow.signal]),
      );
      clearTimeout(deadline);
      hasOpened = true;
      setStatus('connected');
      for await (const { data } of messagesIn(stream)) onEvent(data);
    } catch (error) {
      clearTimeout(deadline);
      if (hasOpened || signal.aborted) return hasOpened;
      if (error instanceof Refusal && error.code === 'UNAUTHENTICATED') setStatus('signed-out');
      else {
        setStatus('unreachable', slow.signal.aborted ? 'it did not answer in time' : messageOf(error));
        reachable.abort();
        reachable = new AbortController();
      }
    }
    return hasOpened;
  }

  async function keepListening(): Promise<void> {
    for (let failures = 0; ; failures++) {
      if (isClosed) return;
      attempt = new AbortController();
      if (await listen(attempt)) failures = 0;
      await pause(failures, attempt.signal).catch(() => {});
    }
  }
  const listening = keepListening();

  const dispatch: Dispatch = async (name, input, { caller, attended }) => {
    if (caller.role !== 'operator' && !(isIsolated && caller.role === 'vendor'))
      return refused(
        'FORBIDDEN',
        `This computer operates ${remoteConfig.url}, whose vendor is run at the server.`,
      );
    if (typeof input !== 'object' || input === null)
      return refused('INVALID_ARGUMENTS', 'The input must be an object.');

    const { signal } = reachable;
    setMaxListeners(0, signal);
    const ask = (operation: string, given: object, passphrase?: string) =>
      callRemote({ remoteConfig: forRole(remoteConfig, caller.role), dataDir }, operation, given, {
        passphrase,
        signal,
      }).catch((error: unknown) => {
        if (!signal.aborted) throw error;
        return refused(
          'APP_UNREACHABLE',
          `Governor at ${remoteConfig.url} cannot be reached. It may have acted: check what it did.`,
        );
      });
    const reply = await (attended ? passphraseCache.call(ask, name, input) : ask(name, input));
    if (state.status === 'connected' && ['APP_UNREACHABLE', 'UNAUTHENTICATED'].includes(reply.code))
      attempt.abort();
    return reply;
  };

  return {
    dispatch,
    state: () => state,
    /** Connects afresh, as after the machine has slept. */
    wake: () => attempt.abort(),
    async close(): Promise<void> {
      isClosed = true;
      passphraseCache.forget();
      attempt.abort();
      reachable.abort();
      await listening;
    },
  };
}

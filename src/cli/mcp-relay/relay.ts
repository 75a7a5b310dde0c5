// The running app's tools, reached with an agent's token. The relay never opens the ledger.
import { setMaxListeners } from 'node:events';
import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { messagesIn } from '../../client/events.ts';
import { waitAtMost } from '../../main/platform/timing/waiting.ts';
import { resultOf } from '../../main/shells/server/mcp/result.ts';
import type { ToolSource } from '../../main/shells/server/mcp/server.ts';
import { GovernorError, hasCode, messageOf } from '../../shared/errors.ts';
import { refused } from '../../shared/reply.ts';
import type { Address } from '../agent-address.ts';
import { openChanges, request } from './http.ts';

const RECONNECT_MS = 2_000;
/** A proxy may hold back the stream of changes, and calls must work all the same. */
const SUBSCRIBE_WAIT_MS = 2_000;
const TEMPORARY = ['APP_UNREACHABLE', 'RATE_LIMITED', 'SHUTTING_DOWN', 'STORAGE_UNAVAILABLE'];

/** It is called for each connection, because the app may come back on another port. */
export type FindAddress = () => Address | Promise<Address>;

export function relayedTools(
  findAddress: FindAddress,
  { log = (_message: string) => {}, onListChanged = () => {} } = {},
): ToolSource & { close(): void } {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  let connection: Promise<Address> | undefined;
  let retry: NodeJS.Timeout | undefined;
  let lastList = { tools: [] as Tool[], version: '' };
  let place = '';
  let wasDisconnected = false;

  /** Reconnects by itself, so that a client which started before the app is told of its tools. */
  function onDisconnected(error?: unknown): void {
    connection = undefined;
    wasDisconnected = true;
    clearTimeout(retry);
    // A token that was refused will be refused again, so only the client's next request tries it.
    const isRefused = error instanceof GovernorError && !TEMPORARY.includes(error.code);
    if (isRefused || closing.signal.aborted) return;
    retry = setTimeout(() => void connected().catch(() => {}), RECONNECT_MS).unref();
  }

  /** Subscribes to changes before the first request, so that no change after that request is missed. */
  async function connect(): Promise<Address> {
    const address = await findAddress();
    place = ` at ${address.url.origin}`;
    const opening = openChanges(address, closing.signal);
    void opening
      .then(async (stream) => {
        if (wasDisconnected) onListChanged();
        for await (const { data } of messagesIn(stream)) if (data.includes('list_changed')) onListChanged();
      })
      .then(onDisconnected, onDisconnected);
    await waitAtMost(
      SUBSCRIBE_WAIT_MS,
      opening.catch(() => {}),
    );
    return address;
  }

  const connected = () =>
    (connection ??= connect().catch((error: unknown) => {
      onDisconnected(error);
      throw error;
    }));

  function explain(error: unknown): GovernorError {
    const unreachable =
      `Governor did not answer${place} (${messageOf(error)}). Start the app (\`npm start\` in its folder) ` +
      'or `governor serve`, or correct GOVERNOR_URL. Then repeat the call: the same purchase never pays twice.';
    const failure =
      error instanceof GovernorError ? error : new GovernorError('APP_UNREACHABLE', unreachable);
    log(`${failure.code}: ${failure.message}`);
    return failure;
  }

  return {
    async list() {
      try {
        const { tools, version: knownVersion } = lastList;
        const answer = await request<Partial<typeof lastList>>(
          await connected(),
          'tools/list',
          { knownVersion },
          { signal: closing.signal },
        );
        // The app leaves the tools out if they have not changed.
        lastList = { tools, version: '', ...answer };
        return lastList.tools;
      } catch (error) {
        const failure = explain(error);
        if (hasCode(failure, 'UNAUTHENTICATED') || hasCode(failure, 'FORBIDDEN')) throw failure;
        return defaultTools();
      }
    },
    async call(name, input, watch) {
      try {
        const options = { ...watch, signal: watch?.signal ?? closing.signal };
        return await request<CallToolResult>(
          await connected(),
          'tools/call',
          { name, arguments: input, isRelayed: true },
          options,
        );
      } catch (error) {
        watch?.signal?.throwIfAborted();
        const { code, message } = explain(error);
        return resultOf(name, refused(code, message));
      }
    },
    read: async (uri) => request(await connected(), 'resources/read', { uri }, { signal: closing.signal }),
    close() {
      closing.abort();
      clearTimeout(retry);
    },
  };
}

/** Many clients list tools only once, so they get these while the app is down. A call then says what is wrong. */
async function defaultTools() {
  const [{ operations }, { ownTools }] = await Promise.all([
    import('../../main/api.ts'),
    import('../../main/shells/server/mcp/tools.ts'),
  ]);
  return ownTools(operations, { tools: [], mayGovern: false });
}

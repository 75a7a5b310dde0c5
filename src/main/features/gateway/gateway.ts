// Offers the tools of the registered MCP servers as operations. The ledger says what is registered and granted, and
// each server's last list is stored, so listing tools never waits for a server.
import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { messageOf, shuttingDown } from '../../../shared/errors.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { parseExact } from '../../../shared/json.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import type { Feed } from '../../core/ledger/feed.ts';
import { toJson } from '../../core/ledger/journal.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { stateIn } from '../../core/ledger/projection.ts';
import type { Queries } from '../../core/ledger/queries.ts';
import type { ApprovedService } from '../../core/ledger/records.ts';
import { refusalError } from '../../core/ledger/refusal.ts';
import type { CallTool } from '../../payments/x402/tool-call.ts';
import { toolAt, toolUrl } from '../../payments/x402/tool-url.ts';
import type { Caller } from '../../platform/operations/operation.ts';
import { withoutRepeats } from '../../platform/without-repeats.ts';
import { toolNames } from './names.ts';
import { createSecrets, type SecretsParts } from './secrets.ts';
import { isUpstreamTool, SEPARATOR } from './separator.ts';
import { createGatewayStore, type Price } from './store.ts';
import type { OfferedTool, ToolOperation } from './tool-operation.ts';
import type { UpstreamClient } from './upstream-client.ts';
import {
  refusalOfTool,
  toolNotGranted,
  toolsGranted,
  type Upstream,
  upstreamNamed,
  upstreamProjection,
  upstreamsIn,
} from './upstreams.ts';

const REFRESH_DELAY_MS = 200;
const POLL_MS = 5_000;

export interface GatewayParts extends SecretsParts {
  ledger: Ledger;
  /** Reads from the verified journal, so that an edited database row cannot start a program or grant a tool. */
  verified: Queries;
  feed: Feed;
  onChange: () => void;
  log: (message: string) => void;
}

export interface Server {
  upstream: Upstream;
  client: UpstreamClient;
  /** Undefined until the server has listed its tools once. */
  tools: (OfferedTool & { operation: ToolOperation })[] | undefined;
  /** The inputs that `tools` was built from. It is rebuilt when they change. */
  toolsKey: string;
}

export type Gateway = ReturnType<typeof createGateway>;

export function createGateway(parts: GatewayParts) {
  const { ledger, verified, keyring, isDaemon, onChange, log } = parts;
  const store = createGatewayStore(parts.database);
  const secrets = createSecrets(parts, "An MCP server's secrets are");
  const servers = new Map<string, Server>();
  const changes = new EventEmitter<{ change: [] }>().setMaxListeners(0);
  let allClosed: Promise<unknown> = Promise.resolve();
  let known: readonly Upstream[] = [];
  const enqueue = oneAtATime();
  let isClosed = false;

  /** The SDK and the schema checker are loaded only once a server is registered. */
  const load = () => Promise.all([import('./upstream-client.ts'), import('./tool-operation.ts')]);
  type Loaded = Awaited<ReturnType<typeof load>>;

  function createClientFor([{ createUpstreamClient }]: Loaded, name: string): UpstreamClient {
    let lastProblem: string | null = null;
    return createUpstreamClient({
      isDaemon,
      async launch() {
        const upstream = upstreamNamed(await upstreamsIn(verified), name);
        return [upstream, await secrets.read(upstream.secrets_digest)];
      },
      async onTools(upstream, tools) {
        await store.putTools(upstream, tools);
        return refresh();
      },
      onHealth({ state, problem }) {
        if (isDaemon && problem !== null && problem !== lastProblem) log(problem);
        if (state !== 'starting') lastProblem = problem;
        onChange();
      },
    });
  }

  async function toolsOf(
    [, { toolOperation }]: Loaded,
    { upstream, client }: Server,
    approved: ApprovedService[],
  ) {
    const server = upstream.name;
    const listed = await store.tools(upstream);
    const names = toolNames(server, listed?.map(({ name }) => name) ?? []);
    async function onPrices(tool: string, prices: Price[]): Promise<void> {
      await store.putPrices(server, tool, prices);
      onChange();
    }
    return listed?.flatMap((tool) => {
      const offeredAs = names.get(tool.name);
      if (offeredAs === undefined) return [];
      const url = toolUrl({ server, tool: tool.name });
      const approvals = approved.filter((service) => service.service_id === offeredAs && service.url === url);
      const offered = { ...tool, server, offeredAs, approvals };
      return { ...offered, operation: toolOperation(offered, { ...parts, call: client.call, onPrices }) };
    });
  }

  function drop(name: string): void {
    const closing = servers.get(name)?.client.close();
    allClosed = allClosed.then(() => closing);
    servers.delete(name);
  }

  async function reload(): Promise<void> {
    if (isClosed) return;
    const upstreams = await upstreamsIn(ledger);
    if (upstreams.length === 0 && known.length === 0) return;
    const [loaded, services, digests] = await Promise.all([
      load(),
      ledger.lists.services(),
      store.listDigests(),
    ]);
    if (isClosed) return;
    let hasChanged = !isDeepStrictEqual(upstreams, known);
    known = upstreams;

    for (const [name, { upstream }] of servers)
      if (!upstreams.some(({ seq }) => seq === upstream.seq)) drop(name);
    for (const upstream of upstreams) {
      const { name, secrets_digest } = upstream;
      const server = servers.get(name) ?? {
        upstream,
        client: createClientFor(loaded, name),
        tools: undefined,
        toolsKey: '',
      };
      servers.set(name, Object.assign(server, { upstream }));
      if (secrets_digest !== null) await secrets.moveToVault(secrets_digest);
      const wasUnlocked = server.client.failure()?.code === 'VAULT_LOCKED' && keyring.isUnlocked();
      if (isDaemon && (server.toolsKey === '' || wasUnlocked)) server.client.connected().catch(() => {});

      const approved = services.filter(({ url }) => toolAt(url)?.server === name);
      const toolsKey = toJson({ approved, listed: digests.find((row) => row.server === name) });
      if (toolsKey === server.toolsKey) continue;
      Object.assign(server, { toolsKey, tools: await toolsOf(loaded, server, approved) });
      hasChanged = true;
    }
    if (!hasChanged) return;
    changes.emit('change');
    onChange();
  }

  /** Reloads the ledger's registrations and the stored tool lists, which another process may have changed. */
  const refresh = (): Promise<void> => enqueue(reload);

  const allTools = () => [...servers.values()].flatMap(({ tools = [] }) => tools);

  async function serverNamed(name: string): Promise<Server> {
    await refresh();
    const server = servers.get(name);
    if (server) return server;
    upstreamNamed(await upstreamsIn(ledger), name);
    throw shuttingDown();
  }

  /** Throws unless the caller may use it. */
  async function findTool(name: string, caller: Caller) {
    if (!isUpstreamTool(name)) return undefined;
    await refresh();
    const server = servers.get(name.slice(0, name.indexOf(SEPARATOR)));
    if (!server || caller.role === 'vendor') return undefined;
    const prefix = server.upstream.name;
    const agent = caller.role === 'agent' ? await verified.projectionStatesFor(caller.agentId) : null;
    const granted = agent && toolsGranted(stateIn(upstreamProjection, agent.states), prefix, agent.root);

    if (!server.tools && granted?.length !== 0) await server.client.connected();
    const tool = server.tools?.find(({ offeredAs }) => offeredAs === name);
    if (agent && granted && !(tool && granted.includes(tool.name)))
      throw refusalError(toolNotGranted(prefix, agent.root, name));
    return tool;
  }

  const callTool: CallTool = async (url, input, payment) => {
    const { server = '', tool = '' } = toolAt(url) ?? {};
    const { client } = await serverNamed(server);
    return client.call({ tool, input: jsonObject.parse(parseExact(input)), payment });
  };

  const logOnce = withoutRepeats(log);
  const refreshInBackground = () =>
    void refresh().then(
      () => logOnce.forget(),
      (error: unknown) => logOnce(`The MCP servers could not be read: ${messageOf(error)}`),
    );
  let refreshTimer: NodeJS.Timeout | undefined;
  const pollTimer = isDaemon ? setInterval(refreshInBackground, POLL_MS).unref() : undefined;
  function scheduleRefresh(): void {
    refreshTimer ??= setTimeout(() => {
      refreshTimer = undefined;
      refreshInBackground();
    }, REFRESH_DELAY_MS).unref();
  }
  const unsubscribe = isDaemon ? parts.feed.subscribe(scheduleRefresh) : ledger.onCommit(scheduleRefresh);

  return {
    store,
    secrets,
    isDaemon,
    refresh,
    serverNamed,
    findTool,
    callTool,
    operations: () => allTools().map(({ operation }) => operation),
    servers: () => known.flatMap(({ name }) => servers.get(name) ?? []),

    async toolsFor(this: void, agentId: string): Promise<ToolOperation[]> {
      await refresh();
      const root = (await ledger.findAgent(agentId))?.root ?? agentId;
      return allTools()
        .filter(({ server, name }) => !refusalOfTool(known, root, { server, tool: name }))
        .map(({ operation }) => operation);
    },

    /** Calls back when a tool or a grant may have changed. */
    subscribe(this: void, listener: () => void): () => void {
      changes.on('change', listener);
      return () => changes.off('change', listener);
    },

    async close(): Promise<void> {
      isClosed = true;
      unsubscribe();
      clearInterval(pollTimer);
      clearTimeout(refreshTimer);
      // After closing, this only waits for a refresh that is under way.
      await refresh();
      for (const name of servers.keys()) drop(name);
      await allClosed;
    },
  };
}

// Offers the tools of the registered MCP servers as operations. The ledger says what is registered and granted, and
// each server's last list is stored, so listing tools never waits for a server.
import { EventEmitter } from 'node:events';
import { z } from 'zod';
import { messageOf, shuttingDown } from '../../../shared/errors.ts';
import { parseExact } from '../../../shared/json.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import type { Keyring } from '../../authority/custody/keyring.ts';
import type { Feed } from '../../ledger/feed.ts';
import type { Ledger, Read } from '../../ledger/ledger.ts';
import { agentNamed, dismissalOf } from '../../ledger/rules/agents.ts';
import { toJson } from '../../ledger/rules/journal.ts';
import type { ApprovedService } from '../../ledger/rules/records.ts';
import { refusalError } from '../../ledger/rules/refusal.ts';
import {
  barToTool,
  toolAt,
  toolNotGranted,
  toolsGranted,
  toolUrl,
  type Upstream,
  upstreamNamed,
  upstreamsOf,
} from '../../ledger/rules/upstreams.ts';
import type { Caller, Operation } from '../../plumbing/operations/operation.ts';
import type { LoopDatabase } from '../../reasoning/loop/database.ts';
import type { Gate } from '../../spending/gate/gate.ts';
import type { CallTool } from '../../spending/rails/x402/tool-call.ts';
import type { Link } from './link/link.ts';
import { toolNames } from './names.ts';
import { createSecrets } from './secrets.ts';
import { isToolName, SEPARATOR } from './separator.ts';
import { createGatewayStore } from './store.ts';
import type { OfferedTool } from './tool-operation.ts';

const FOLLOW_MS = 200;
const LOOK_MS = 5_000;

export interface GatewayParts {
  ledger: Ledger;
  /** From the journal, so that an edited row starts no program and grants no tool. */
  replayed: Read;
  feed: Feed;
  database: LoopDatabase;
  keyring: Keyring;
  gate: Gate;
  lasting: boolean;
  /** Told all of the tools, whenever they change. */
  onTools: (tools: Operation<unknown>[]) => void;
  onChange: () => void;
  log: (message: string) => void;
}

export interface Server {
  upstream: Upstream;
  link: Link;
  /** Undefined until it has answered once. */
  tools: (OfferedTool & { operation: Operation<unknown> })[] | undefined;
  /** All that `tools` was made from. */
  basis: string;
}

export type Gateway = ReturnType<typeof createGateway>;

export function createGateway(parts: GatewayParts) {
  const { ledger, replayed, keyring, lasting, onChange, log } = parts;
  const store = createGatewayStore(parts.database);
  const secrets = createSecrets(store, keyring, lasting);
  const servers = new Map<string, Server>();
  const changes = new EventEmitter<{ change: [] }>().setMaxListeners(0);
  const ending = new Set<Promise<void>>();
  let known: readonly Upstream[] = [];
  const inTurn = oneAtATime();
  let isClosed = false;

  /** The SDK and the schema checker are loaded only once a server is registered. */
  const load = () => Promise.all([import('./link/link.ts'), import('./tool-operation.ts')]);
  type Loaded = Awaited<ReturnType<typeof load>>;

  function linkTo([{ createLink }]: Loaded, name: string): Link {
    let lastProblem: string | null = null;
    return createLink({
      lasting,
      async launch() {
        const upstream = await replayed((books) => upstreamNamed(books, name));
        return [upstream, secrets.read(upstream.secrets_digest)];
      },
      onTools(upstream, tools) {
        store.putTools(upstream, tools);
        return refresh();
      },
      onHealth({ state, problem }) {
        if (lasting && problem !== null && problem !== lastProblem) log(problem);
        if (state !== 'starting') lastProblem = problem;
        onChange();
      },
    });
  }

  function toolsOf([, { toolOperation }]: Loaded, { upstream, link }: Server, approved: ApprovedService[]) {
    const server = upstream.name;
    const listed = store.tools(upstream);
    const names = toolNames(server, listed?.map(({ name }) => name) ?? []);
    function onPrices(tool: string, prices: Parameters<typeof store.putPrices>[2]): void {
      store.putPrices(server, tool, prices);
      onChange();
    }
    return listed?.flatMap((tool) => {
      const offeredAs = names.get(tool.name);
      if (offeredAs === undefined) return [];
      const url = toolUrl({ server, tool: tool.name });
      const approvals = approved.filter((service) => service.service_id === offeredAs && service.url === url);
      const offered = { ...tool, server, offeredAs, approvals };
      return { ...offered, operation: toolOperation(offered, { ...parts, call: link.call, onPrices }) };
    });
  }

  function drop(name: string): void {
    const end = servers.get(name)?.link.close();
    if (end) ending.add(end);
    void end?.then(() => ending.delete(end));
    servers.delete(name);
  }

  async function catchUp(): Promise<void> {
    if (isClosed) return;
    const upstreams = await ledger.read(upstreamsOf);
    if (upstreams.length === 0 && known.length === 0) return;
    const [loaded, services] = await Promise.all([load(), ledger.lists.services()]);
    if (isClosed) return;
    const digests = store.listDigests();
    let hasChanged = upstreams !== known;
    known = upstreams;

    for (const [name, { upstream }] of servers)
      if (!upstreams.some(({ seq }) => seq === upstream.seq)) drop(name);
    for (const upstream of upstreams) {
      const { name, secrets_digest } = upstream;
      const server = servers.get(name) ?? {
        upstream,
        link: linkTo(loaded, name),
        tools: undefined,
        basis: '',
      };
      servers.set(name, Object.assign(server, { upstream }));
      if (secrets_digest !== null) secrets.moveToVault(secrets_digest);
      const wasUnlocked = server.link.failure()?.code === 'VAULT_LOCKED' && keyring.isUnlocked();
      if (lasting && (server.basis === '' || wasUnlocked)) server.link.connected().catch(() => {});

      const approved = services.filter(({ url }) => toolAt(url)?.server === name);
      const basis = toJson({ approved, listed: digests.find((row) => row.server === name) });
      if (basis === server.basis) continue;
      Object.assign(server, { basis, tools: toolsOf(loaded, server, approved) });
      hasChanged = true;
    }
    if (!hasChanged) return;
    parts.onTools(allTools().map(({ operation }) => operation));
    changes.emit('change');
    onChange();
  }

  /** Catches up with the ledger and the stored lists, which another process may have changed. */
  function refresh(): Promise<void> {
    return inTurn(catchUp);
  }

  const allTools = () => [...servers.values()].flatMap(({ tools = [] }) => tools);

  async function serverNamed(name: string): Promise<Server> {
    await refresh();
    const server = servers.get(name);
    if (server) return server;
    await ledger.read((books) => upstreamNamed(books, name));
    throw shuttingDown();
  }

  /** Throws unless the caller may use it. */
  async function findTool(name: string, caller: Caller) {
    if (!isToolName(name)) return undefined;
    await refresh();
    const server = servers.get(name.slice(0, name.indexOf(SEPARATOR)));
    if (!server || caller.role === 'vendor') return undefined;
    const prefix = server.upstream.name;
    const granted =
      caller.role === 'agent'
        ? await replayed((books) => {
            const dismissal = dismissalOf(agentNamed(books, caller.agentId), books.now);
            if (dismissal) throw refusalError(dismissal);
            return toolsGranted(books, prefix, caller.agentId);
          })
        : null;

    if (!server.tools && granted?.length !== 0) await server.link.connected();
    const tool = server.tools?.find(({ offeredAs }) => offeredAs === name);
    if (caller.role === 'agent' && granted && !(tool && granted.includes(tool.name)))
      throw refusalError(toolNotGranted(prefix, caller.agentId));
    return tool;
  }

  const callTool: CallTool = async (url, input, payment) => {
    const { server = '', tool = '' } = toolAt(url) ?? {};
    const { link } = await serverNamed(server);
    return link.call({ tool, input: z.record(z.string(), z.unknown()).parse(parseExact(input)), payment });
  };

  const follow = () =>
    void refresh().catch((error: unknown) => log(`The MCP servers could not be read: ${messageOf(error)}`));
  let following: NodeJS.Timeout | undefined;
  const looking = lasting ? setInterval(follow, LOOK_MS).unref() : undefined;
  function followSoon(): void {
    following ??= setTimeout(() => {
      following = undefined;
      follow();
    }, FOLLOW_MS).unref();
  }
  const stopFollowing = lasting ? parts.feed.subscribe(followSoon) : ledger.onCommit(followSoon);

  return {
    store,
    secrets,
    lasting,
    refresh,
    serverNamed,
    findTool,
    callTool,
    servers: () => known.flatMap(({ name }) => servers.get(name) ?? []),

    /** The tools that this agent has been granted. */
    async toolsFor(this: void, agentId: string): Promise<Operation<unknown>[]> {
      await refresh();
      return ledger.read((books) =>
        allTools()
          .filter(({ server, name }) => !barToTool(books, agentId, { server, tool: name }))
          .map(({ operation }) => operation),
      );
    },

    /** Calls back when a tool or a grant may have changed. */
    subscribe(this: void, listener: () => void): () => void {
      changes.on('change', listener);
      return () => changes.off('change', listener);
    },

    async close(): Promise<void> {
      isClosed = true;
      stopFollowing();
      clearInterval(looking);
      clearTimeout(following);
      // Once closed, a refresh only waits for the one before it.
      await refresh();
      for (const name of servers.keys()) drop(name);
      await Promise.all(ending);
    },
  };
}

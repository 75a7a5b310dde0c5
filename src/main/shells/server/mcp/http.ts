import { randomUUID } from 'node:crypto';
import {
  type AuthInfo,
  createMcpHandler,
  type McpHttpHandler,
  type McpRequestContext,
} from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { isObject } from '../../../../shared/json.ts';
import { isUpstreamTool } from '../../../features/gateway/separator.ts';
import type { Governor } from '../../../governor.ts';
import type { AgentCaller, Slot, Watch } from '../../../platform/operations/operation.ts';
import { type EventStream, writeOnChange } from '../event-stream.ts';
import { createAgentTools } from './agent-tools.ts';
import { readGoods } from './goods.ts';
import { resultOf } from './result.ts';
import { createMcpServer } from './server.ts';

const MOST_CANCELLABLE = 4_096;
const SESSION_HEADER = 'mcp-session-id';

const messageSchema = z.object({
  method: z.string(),
  id: z.unknown().optional(),
  params: z
    .object({
      name: z.string().optional(),
      requestId: z.unknown().optional(),
      knownVersion: z.string().optional(),
      isRelayed: z.boolean().optional(),
      arguments: z.custom<Record<string, unknown>>(isObject).optional(),
    })
    .optional(),
});

const LIST_CHANGED = JSON.stringify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });

/** The relay's own MCP server has spoken to the client, so a second one would only cost time. */
const answerRelay = (id: unknown, result: object) =>
  new Response(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`, {
    headers: { 'content-type': 'text/event-stream' },
  });

export type McpEndpoint = ReturnType<typeof createMcpEndpoint>;

/** The endpoint is stateless. Each request carries its token, so a revocation or a new grant applies at once. */
export function createMcpEndpoint(governor: Governor, closing: AbortSignal) {
  const tools = createAgentTools(governor);
  // Closing a handler also aborts its calls. Subscriptions must be closed at shutdown, so they have separate
  // handlers.
  const [forCalls, forSubscriptions] = [new Map<string, McpHttpHandler>(), new Map<string, McpHttpHandler>()];
  const cancellable = new LRUCache<string, AbortController>({ max: MOST_CANCELLABLE });
  /** The SDK hands a request's `authInfo` to its server untouched, so that leads to the request's slot. */
  const slots = new WeakMap<AuthInfo, Slot>();
  closing.addEventListener('abort', () => {
    for (const handler of forSubscriptions.values()) void handler.close();
    forSubscriptions.clear();
  });

  async function callTool(
    caller: AgentCaller,
    slot: Slot,
    name: string,
    input: Record<string, unknown> = {},
    watch?: Watch,
  ) {
    const result = resultOf(name, await slot.keep(tools.call(caller, name, input, { ...watch, slot })));
    // The text is sent twice, since it is also the structured content.
    for (const block of result.content) if (block.type === 'text') slot.hold(4 * block.text.length);
    return result;
  }

  /** Each agent has its own handler, so that it is never notified about another agent's tools. */
  function handlerFor(caller: AgentCaller, handlers: typeof forCalls): McpHttpHandler {
    const { agentId } = caller;
    // An agent's token can be replaced, and the handler keeps its caller.
    const key = caller.token?.() ?? agentId;
    const known = handlers.get(key);
    if (known) return known;
    function server({ authInfo }: McpRequestContext) {
      const slot = authInfo && slots.get(authInfo);
      if (!slot) throw new Error('An MCP request has no slot.');
      return createMcpServer({
        list: async () => (await tools.list(agentId)).tools,
        call: (name, input, watch) => callTool(caller, slot, name, input, watch),
        read: (uri) =>
          slot.keep(slot.oneAtATime('goods', () => readGoods(governor.requests, agentId, uri, slot))),
      });
    }
    const handler = createMcpHandler(server, {
      // Each takes a slot of its agent's share.
      maxSubscriptions: Infinity,
      bus: {
        publish() {},
        subscribe: (listener) => tools.watch(agentId, () => listener({ kind: 'tools_list_changed' })),
      },
    });
    handlers.set(key, handler);
    return handler;
  }

  /** The relay says which list it has. The list is large, so it is sent only if it has changed. */
  async function listForRelay(agentId: string, id: unknown, knownVersion: string): Promise<Response> {
    const list = await tools.list(agentId);
    return answerRelay(id, list.version === knownVersion ? { version: knownVersion } : list);
  }

  /** A client of the 2025 protocol cancels with a separate request, and its session id identifies the call. */
  async function answer(
    request: Request,
    caller: AgentCaller,
    parsedBody: unknown,
    slot: Slot,
  ): Promise<Response> {
    const { agentId } = caller;
    const authInfo = { token: '', clientId: agentId, scopes: [] };
    slots.set(authInfo, slot);
    const { method, id, params } = messageSchema.safeParse(parsedBody).data ?? {};
    if (method === 'tools/list' && params?.knownVersion !== undefined)
      return listForRelay(agentId, id, params.knownVersion);
    // Another server's tool needs the SDK, for its progress and its cancellation.
    if (method === 'tools/call' && params?.isRelayed && params.name && !isUpstreamTool(params.name))
      return answerRelay(id, await callTool(caller, slot, params.name, params.arguments));
    const handlers = method === 'subscriptions/listen' ? forSubscriptions : forCalls;
    const handler = handlerFor(caller, handlers);
    const session = request.headers.get(SESSION_HEADER);
    const keyOf = (call: unknown) => JSON.stringify([agentId, session, call]);
    if (method === 'notifications/cancelled') cancellable.get(keyOf(params?.requestId))?.abort();

    if (method === 'tools/call' && session !== null && isUpstreamTool(params?.name ?? '')) {
      const call = new AbortController();
      cancellable.set(keyOf(id), call);
      const signal = AbortSignal.any([request.signal, call.signal]);
      const stoppable = new Request(request.url, { method: 'POST', headers: request.headers, signal });
      return handler.fetch(stoppable, { parsedBody, authInfo });
    }
    const response = await handler.fetch(request, { parsedBody, authInfo });
    if (method === 'initialize') response.headers.set(SESSION_HEADER, randomUUID());
    return response;
  }

  return {
    answer,

    /** The notification stream that the relay and clients of the 2025 protocol open with GET. */
    streamToolChanges: (events: EventStream, agentId: string) =>
      writeOnChange(
        events,
        (onChange) => tools.watch(agentId, onChange),
        async (cause) => {
          if (cause === 'start') await events.stream.write(': listening\n\n');
          if (cause === 'change') await events.stream.writeSSE({ data: LIST_CHANGED });
        },
      ),
  };
}

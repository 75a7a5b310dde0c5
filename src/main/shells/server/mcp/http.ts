import { randomUUID } from 'node:crypto';
import { finished } from 'node:stream';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { isObject } from '../../../../shared/json.ts';
import { isUpstreamTool } from '../../../features/gateway/separator.ts';
import type { Governor } from '../../../governor.ts';
import type { AgentCaller, Slot, Watch } from '../../../platform/operations/operation.ts';
import type { RequestContext } from '../credentials.ts';
import { type EventStream, writeOnChange } from '../event-stream.ts';
import { HEADERS } from '../respond.ts';
import { createAgentTools } from './agent-tools.ts';
import { readGoods } from './goods.ts';
import { resultOf } from './result.ts';
import { createMcpServer, type ToolSource } from './server.ts';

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
  new Response(JSON.stringify({ jsonrpc: '2.0', id, result }), { headers: { ...HEADERS } });

export type McpEndpoint = ReturnType<typeof createMcpEndpoint>;

/** The endpoint is stateless. Each request carries its token, so a revocation or a new grant applies at once. */
export function createMcpEndpoint(governor: Governor, closing: AbortSignal) {
  const tools = createAgentTools(governor);
  const cancellable = new LRUCache<string, AbortController>({ max: MOST_CANCELLABLE });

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

  /** A handler is cheap, and serves one request. So it knows its caller, and nothing is kept for a token. */
  function handlerFor(caller: AgentCaller, slot: Slot) {
    const { agentId } = caller;
    const source: ToolSource = {
      list: async () => (await tools.list(agentId)).tools,
      call: (name, input, watch) => callTool(caller, slot, name, input, watch),
      read: (uri) =>
        slot.keep(slot.oneAtATime('goods', () => readGoods(governor.requests, agentId, uri, slot))),
    };
    return createMcpHandler(() => createMcpServer(source), {
      bus: {
        publish() {},
        subscribe: (listener) => tools.watch(agentId, () => listener({ kind: 'tools_list_changed' })),
      },
    });
  }

  /** The relay says which list it has. The list is large, so it is sent only if it has changed. */
  async function listForRelay(agentId: string, id: unknown, knownVersion: string): Promise<Response> {
    const list = await tools.list(agentId);
    return answerRelay(id, list.version === knownVersion ? { version: knownVersion } : list);
  }

  async function answer(
    { env, req: { raw: request } }: RequestContext,
    caller: AgentCaller,
    parsedBody: unknown,
    slot: Slot,
  ): Promise<Response> {
    const { agentId } = caller;
    const { method, id, params } = messageSchema.safeParse(parsedBody).data ?? {};
    if (method === 'tools/list' && params?.knownVersion !== undefined)
      return listForRelay(agentId, id, params.knownVersion);
    // Another server's tool needs the SDK, for its progress and its cancellation.
    if (method === 'tools/call' && params?.isRelayed && params.name && !isUpstreamTool(params.name))
      return answerRelay(id, await callTool(caller, slot, params.name, params.arguments));

    const handler = handlerFor(caller, slot);
    // A subscription never ends by itself. A call is left to finish at shutdown.
    if (method === 'subscriptions/listen') {
      const close = () => void handler.close();
      closing.addEventListener('abort', close);
      finished(env.outgoing, () => closing.removeEventListener('abort', close));
    }

    // A client of the 2025 protocol cancels with a separate request, and its session id identifies the call.
    const session = request.headers.get(SESSION_HEADER);
    const keyOf = (call: unknown) => JSON.stringify([agentId, session, call]);
    if (method === 'notifications/cancelled') cancellable.get(keyOf(params?.requestId))?.abort();
    if (method === 'tools/call' && session !== null && isUpstreamTool(params?.name ?? '')) {
      const call = new AbortController();
      cancellable.set(keyOf(id), call);
      const signal = AbortSignal.any([request.signal, call.signal]);
      const stoppable = new Request(request.url, { method: 'POST', headers: request.headers, signal });
      return handler.fetch(stoppable, { parsedBody });
    }
    const response = await handler.fetch(request, { parsedBody });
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

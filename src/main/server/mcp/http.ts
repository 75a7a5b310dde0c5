import { randomUUID } from 'node:crypto';
import { createMcpHandler, type McpHttpHandler } from '@modelcontextprotocol/server';
import type { SSEStreamingApi } from 'hono/streaming';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { isToolName } from '../../agents/gateway/separator.ts';
import type { Governor } from '../../governor.ts';
import { createAgentTools } from './agent-tools.ts';
import { resultOf } from './result.ts';
import { createMcpServer } from './server.ts';

const MOST_SUBSCRIPTIONS_PER_AGENT = 64;
/** Proxies close a stream that has been silent for a minute or so. */
const KEEP_ALIVE_MS = 15_000;
const MOST_CANCELLABLE = 4_096;
const SESSION_HEADER = 'mcp-session-id';

const messageSchema = z.object({
  method: z.string(),
  id: z.unknown().optional(),
  params: z.object({ name: z.string().optional(), requestId: z.unknown().optional() }).optional(),
});

const LIST_CHANGED = JSON.stringify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });

export type McpEndpoint = ReturnType<typeof createMcpEndpoint>;

/** Keeps nothing of a session: each request brings its token, so a revocation or a new grant binds at once. */
export function createMcpEndpoint(governor: Governor, closing: AbortSignal) {
  const tools = createAgentTools(governor);
  // Closing a handler cuts off its calls too, so subscriptions, which must be closed, have their own.
  const [forCalls, forSubscriptions] = [new Map<string, McpHttpHandler>(), new Map<string, McpHttpHandler>()];
  const cancellable = new LRUCache<string, AbortController>({ max: MOST_CANCELLABLE });
  closing.addEventListener('abort', () => {
    for (const handler of forSubscriptions.values()) void handler.close();
    forSubscriptions.clear();
  });

  /** One for each agent, so that none hears of another's tools. */
  function handlerFor(agentId: string, handlers: typeof forCalls): McpHttpHandler {
    const server = () =>
      createMcpServer({
        list: () => tools.list(agentId),
        call: async (name, input, watch) => resultOf(name, await tools.call(agentId, name, input, watch)),
      });
    const handler = createMcpHandler(server, {
      maxSubscriptions: MOST_SUBSCRIPTIONS_PER_AGENT,
      bus: {
        publish() {},
        subscribe: (listener) => tools.watch(agentId, () => listener({ kind: 'tools_list_changed' })),
      },
    });
    handlers.set(agentId, handler);
    return handler;
  }

  /** A client of the 2025 protocol cancels in a request of its own. The session's id says whose call it means. */
  async function answer(request: Request, agentId: string, parsedBody: unknown): Promise<Response> {
    const { method, id, params } = messageSchema.safeParse(parsedBody).data ?? {};
    const handlers = method === 'subscriptions/listen' ? forSubscriptions : forCalls;
    const handler = handlers.get(agentId) ?? handlerFor(agentId, handlers);
    const session = request.headers.get(SESSION_HEADER);
    const keyOf = (call: unknown) => JSON.stringify([agentId, session, call]);
    if (method === 'notifications/cancelled') cancellable.get(keyOf(params?.requestId))?.abort();

    if (method === 'tools/call' && session !== null && isToolName(params?.name ?? '')) {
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

    /** The stream that a client of the 2025 protocol opens with GET. A later one subscribes instead. */
    async announce(
      stream: SSEStreamingApi,
      agentId: string,
      isStillAllowed: () => Promise<boolean>,
    ): Promise<void> {
      const ended = Promise.withResolvers<void>();
      const end = () => ended.resolve();
      const keepAlive = () => void stream.write(': listening\n\n');
      const stop = tools.watch(agentId, () => void stream.writeSSE({ data: LIST_CHANGED }));
      const timer = setInterval(
        () => void isStillAllowed().then((may) => (may ? keepAlive() : end())),
        KEEP_ALIVE_MS,
      );
      stream.onAbort(end);
      closing.addEventListener('abort', end);
      keepAlive();
      if (!closing.aborted && !stream.aborted) await ended.promise;
      closing.removeEventListener('abort', end);
      clearInterval(timer);
      stop();
    },
  };
}

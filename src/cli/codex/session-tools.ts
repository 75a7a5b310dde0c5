// The MCP server that Codex uses: Governor's tools, limited to one session. Codex gets a temporary key to this
// server, and never the agent's token.
import { randomBytes } from 'node:crypto';
import { createMcpHandler, type Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { TOOL_NAMES } from '../../main/features/agents/agent/tools.ts';
import { isUpstreamTool } from '../../main/features/gateway/separator.ts';
import { digestOf } from '../../main/platform/digest.ts';
import { listenOnLoopback } from '../../main/platform/http/listen.ts';
import { resultOf } from '../../main/shells/server/mcp/result.ts';
import { createMcpServer, type ToolSource } from '../../main/shells/server/mcp/server.ts';
import { parseExact } from '../../shared/json.ts';
import { refused } from '../../shared/reply.ts';
import type { Address } from '../agent-address.ts';
import { relayedTools } from '../mcp-relay/relay.ts';

export const SERVER_NAME = 'governor_session';

const callSchema = z.object({ params: z.object({ _meta: z.object({ threadId: z.string() }) }) });

/** No tool that opens another session or spends later is offered, so the budget on screen is all that Codex has. */
const isOffered = ({ name }: Tool) =>
  isUpstreamTool(name) ||
  [...TOOL_NAMES, 'get_session', 'reconcile_receipt'].includes(name) ||
  name.startsWith('logic_');

/**
 * A model that chose its own idempotency key would pay twice when it retried. A trigger would buy in another
 * session.
 */
function without<Value>(tool: string, fields: Record<string, Value> = {}) {
  const withheld = ['session_id', 'idempotency_key', ...(isUpstreamTool(tool) ? [] : ['trigger'])];
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !withheld.includes(name)));
}

function limitedToSession(session_id: string, source: ToolSource): ToolSource {
  let offered: Tool[] = [];
  return {
    read: (uri) => source.read(uri),
    async list() {
      offered = (await source.list()).filter(isOffered);
      return offered.map((tool) => ({
        ...tool,
        inputSchema: { ...tool.inputSchema, properties: without(tool.name, tool.inputSchema.properties) },
      }));
    },
    async call(name, input, watch) {
      const tool = offered.find((one) => one.name === name);
      if (!tool) return resultOf(name, refused('UNKNOWN_TOOL', 'This session does not offer that tool.'));
      const takesSession = tool.inputSchema.properties?.session_id !== undefined;
      return source.call(name, { ...without(name, input), ...(takesSession && { session_id }) }, watch);
    },
  };
}

export async function serveSessionTools(address: Address, sessionId: string) {
  const app = relayedTools(() => address);
  const tools = limitedToSession(sessionId, app);
  const handler = createMcpHandler(() => createMcpServer(tools));
  const key = randomBytes(32).toString('base64url');
  let firstCaller: string | undefined;
  async function fetch(request: Request) {
    if (digestOf(request.headers.get('authorization') ?? '') !== digestOf(`Bearer ${key}`))
      return new Response(null, { status: 403 });
    const parsedBody = await request
      .clone()
      .text()
      .then(parseExact)
      .catch(() => undefined);
    firstCaller ??= callSchema.safeParse(parsedBody).data?.params._meta.threadId;
    return handler.fetch(request, { parsedBody });
  }
  const listener = await listenOnLoopback({ fetch }, { port: 0 });
  return {
    url: `${listener.url}/mcp`,
    key,
    /** The Codex thread that first called a tool. */
    firstCaller: () => firstCaller,
    async close(): Promise<void> {
      await handler.close();
      await listener.close();
      app.close();
    },
  };
}

import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { IDENTITY } from '../../main/agents/gateway/identity.ts';
import { createConnections, fetchOn } from '../../main/plumbing/http/client.ts';
import { unmarking, withMarkedBody } from '../../main/plumbing/mcp-numbers.ts';
import { LONGEST_WAIT_SECONDS } from '../../shared/commerce.ts';
import { errorOf } from '../../shared/errors.ts';
import type { App, AppEvents } from './relay.ts';

/** Longer than any purchase takes. The MCP client has a patience of its own. */
const CALL_TIMEOUT_MS = (LONGEST_WAIT_SECONDS + 60) * 1000;

const send = fetchOn(createConnections());

const refusalSchema = z.object({
  ok: z.literal(false),
  code: z.string(),
  message: z.string(),
});

/** Keeps Governor's own words for a request that it turned away, such as one with a revoked token. */
async function fetchOrRefuse(url: string | URL, request?: RequestInit): Promise<Response> {
  const response = await send(url, { ...request, redirect: 'error' });
  if (response.ok) return withMarkedBody(response, response.body);
  const body: unknown = await response
    .clone()
    .json()
    .catch(() => null);
  const refusal = refusalSchema.safeParse(body).data;
  if (refusal) throw errorOf(refusal);
  return response;
}

/** As any MCP client would. */
export async function connectByHttp(url: URL, token: string, events: AppEvents): Promise<App> {
  const client = new Client(IDENTITY);
  client.setNotificationHandler('notifications/tools/list_changed', events.onListChanged);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(
    unmarking(new StreamableHTTPClientTransport(url, { requestInit, fetch: fetchOrRefuse })),
  );
  return {
    list: async () => (await client.request({ method: 'tools/list' })).tools,
    call: (name, input, { signal, onProgress } = {}) =>
      client.request(
        { method: 'tools/call', params: { name, arguments: input } },
        { timeout: CALL_TIMEOUT_MS, signal, onprogress: onProgress },
      ),
    close: () => void client.close(),
  };
}

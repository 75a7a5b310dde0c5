import { request } from 'node:http';
import { pipeline } from 'node:stream';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/client/validators/ajv';
import { expect, onTestFinished } from 'vitest';
import { serve } from '../../src/main/shells/server/serve.ts';
import { MAIN } from './cli.ts';
import { openTestGovernor } from './governor.ts';
import { serveOnLoopback } from './official-facilitator.ts';
import { scratchDirectory } from './scratch.ts';

const TRANSPORTS = {
  http: (url: string, token: string) =>
    new StreamableHTTPClientTransport(new URL('/mcp', url), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
  stdio: (url: string, token: string) =>
    new StdioClientTransport({
      command: process.execPath,
      args: [MAIN, 'mcp'],
      cwd: scratchDirectory(),
      env: { GOVERNOR_URL: url, GOVERNOR_TOKEN: token },
      stderr: 'ignore',
    }),
};

export interface Route {
  transport?: keyof typeof TRANSPORTS;
  /** Speaks the 2026 protocol, which has no handshake. */
  modern?: boolean;
  /** Goes through a reverse proxy. */
  proxied?: boolean;
}

export async function connectMcp(url: string, token: string, { transport = 'http', modern }: Route = {}) {
  const options = modern ? { versionNegotiation: { mode: { pin: '2026-07-28' } } } : {};
  const notices = { count: 0 };
  const listChanged = { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => (notices.count += 1) } };
  const client = new Client({ name: 'test', version: '1' }, { ...options, listChanged });
  await client.connect(TRANSPORTS[transport](url, token));
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  const validators = new AjvJsonSchemaValidator();

  /** Gives the reply. The client checks a success against the tool's output schema, and this a refusal too. */
  async function call(name: string, input = {}): Promise<any> {
    const { structuredContent, content, isError } = await client.callTool({ name, arguments: input });
    expect(content).toEqual([{ type: 'text', text: expect.any(String) }]);
    expect(structuredContent).toEqual({ ...JSON.parse((content[0] as any).text), ok: !isError });
    const schema: any = tools.find((tool) => tool.name === name)?.outputSchema;
    if (schema && isError)
      expect(validators.getValidator(schema)(structuredContent).errorMessage).toBeUndefined();
    return structuredContent;
  }
  const buy = (text: string, service_id = 'summary') => call('purchase_service', { service_id, text });
  return { client, tools, call, buy, notices };
}

/** Passes requests on to a server, with these headers added. A Host or Origin that is not its own goes on unchanged. */
export async function startProxy(target: string, added = {}) {
  const { host } = new URL(target);
  const proxy = await serveOnLoopback((incoming, outgoing) => {
    const { connection, upgrade, ...given } = incoming.headers;
    const headers = JSON.parse(
      JSON.stringify({ ...given, ...added }).replaceAll(new URL(proxy.url).host, host),
    );
    const passed = request(target + incoming.url, { method: incoming.method, headers }, (reply) => {
      // The client may have left meanwhile, and `pipeline` would then throw.
      if (outgoing.destroyed) reply.destroy();
      else pipeline(reply, outgoing.writeHead(reply.statusCode!, reply.headers), () => {});
    });
    incoming.pipe(passed).on('error', () => outgoing.destroy());
  });
  onTestFinished(() => proxy.close());
  return proxy.url;
}

/** A served core with one agent, which is shown every tool unless its grant says otherwise. */
export async function serveMcp(route: Route = {}, options = {}, grant: object = { tools: null }) {
  const governor = await openTestGovernor();
  const server = await serve(governor, { port: 0, ...options });
  onTestFinished(() => server.close());
  const agent = await governor.addAgent('buyer', grant);
  const url = route.proxied ? await startProxy(server.url) : server.url;
  return {
    governor,
    server,
    agent,
    connect: (token = agent.token) => connectMcp(url, token, route),
    sessions: async () => (await governor.must('list_sessions')).sessions,
  };
}

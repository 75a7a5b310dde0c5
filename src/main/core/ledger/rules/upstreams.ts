// The MCP servers that the operator has registered, and which agent may call which of their tools.
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { type Appliers, type Books, type BooksView, invariant, type Sheet } from './books.ts';
import { marks } from './keys.ts';
import type { Refusal } from './refusal.ts';

const MOST_UPSTREAMS = 50;

export const registrationSchema = z.object({
  name: z.string(),
  /** The program or the origin: all of `launch` that is published, since an argument or a URL can hold a key. */
  target: z.string(),
  launch: z.union([
    z.object({ command: z.string(), args: z.array(z.string()), cwd: z.string().nullable() }),
    z.object({ url: z.string() }),
  ]),
  /** The names of its environment variables or headers. Their values are kept elsewhere, under this digest. */
  secret_names: z.array(z.string()),
  secrets_digest: z.string().nullable(),
  timeout_seconds: z.int(),
});
export type Registration = z.output<typeof registrationSchema>;

/** By the server's own names. Null is all of its tools, future ones included. */
const grantedTools = z.array(z.string()).nullable();
export type GrantedTools = z.output<typeof grantedTools>;

export const toolGrantSchema = z.object({ server: z.string(), agent: z.string(), tools: grantedTools });

const upstreamSchema = registrationSchema.extend({
  seq: z.int(),
  grants: z.array(toolGrantSchema.omit({ server: true })),
});
export type Upstream = z.output<typeof upstreamSchema>;

type Rows = Pick<BooksView, 'get'>;

const parsed = new LRUCache<string, readonly Upstream[]>({
  max: 4,
  memoMethod: (text) => z.array(upstreamSchema).parse(JSON.parse(text)),
});

export function upstreamsOf(rows: Rows): readonly Upstream[] {
  return parsed.memo(rows.get('marks', marks.upstreams)?.value ?? '[]');
}

const find = (rows: Rows, name: string) => upstreamsOf(rows).find((upstream) => upstream.name === name);

export function upstreamNamed(rows: Rows, name: string): Upstream {
  const upstream = find(rows, name);
  if (upstream) return upstream;
  throw new GovernorError(
    'UNKNOWN_UPSTREAM',
    `There is no MCP server "${name}". See \`governor gateway list\`.`,
  );
}

export function toolsGranted(rows: Rows, server: string, agentId: string): GrantedTools {
  const grant = find(rows, server)?.grants.find(({ agent }) => agent === agentId);
  return grant ? grant.tools : [];
}

export interface ToolAddress {
  server: string;
  tool: string;
}

/** Why this agent may not call this tool, if that is so. */
export function barToTool(rows: Rows, agentId: string, { server, tool }: ToolAddress): Refusal | null {
  return (toolsGranted(rows, server, agentId)?.includes(tool) ?? true)
    ? null
    : toolNotGranted(server, agentId);
}

export const toolNotGranted = (server: string, agentId: string): Refusal => ({
  code: 'FORBIDDEN',
  reason: `This tool needs the operator's grant: governor gateway grant ${server} ${agentId}`,
});

/** A paid tool is an approved service, and this is its URL. */
export const toolUrl = ({ server, tool }: ToolAddress) => `mcp://${server}/${encodeURIComponent(tool)}`;

/** Null for an HTTP seller. */
export function toolAt(url = ''): ToolAddress | null {
  const [, server, tool] = /^mcp:\/\/(\w+)\/(.+)$/.exec(url) ?? [];
  return server && tool ? { server, tool: decodeURIComponent(tool) } : null;
}

/** Buying a tool as a service takes the same grant as calling it. */
export function barToToolAt(rows: Rows, agentId: string, url: string | undefined): Refusal | null {
  const address = toolAt(url);
  return address && barToTool(rows, agentId, address);
}

/** Replaces a server of the same name, and keeps its grants. */
export function register(books: Books, data: Registration): void {
  if (!find(books, data.name) && upstreamsOf(books).length >= MOST_UPSTREAMS) {
    throw new GovernorError(
      'LIMIT_REACHED',
      `There may be ${MOST_UPSTREAMS} MCP servers at most. Remove one first.`,
    );
  }
  books.record({ kind: 'UPSTREAM_SET', data });
}

export const upstreamAppliers = {
  UPSTREAM_SET(sheet, registration, { seq }) {
    const grants = find(sheet, registration.name)?.grants ?? [];
    replace(sheet, registration.name, { ...registration, seq, grants });
  },
  UPSTREAM_REMOVED: (sheet, { name }) => replace(sheet, name),
  TOOLS_GRANTED(sheet, { server, agent, tools }) {
    const upstream = find(sheet, server);
    invariant(upstream !== undefined, 'tools were granted of a server that is not registered');
    const others = upstream.grants.filter((grant) => grant.agent !== agent);
    replace(sheet, server, {
      ...upstream,
      grants: tools?.length === 0 ? others : [...others, { agent, tools }],
    });
  },
} satisfies Partial<Appliers>;

function replace(sheet: Sheet, name: string, ...next: Upstream[]): void {
  const others = upstreamsOf(sheet).filter((upstream) => upstream.name !== name);
  // Parsing fixes the order of the fields, so that a replay gives the very same text.
  const all = [...others, ...next.map((upstream) => upstreamSchema.parse(upstream))];
  const value = JSON.stringify(all.sort((one, other) => (one.name < other.name ? -1 : 1)));
  sheet.put('marks', marks.upstreams, { value });
}

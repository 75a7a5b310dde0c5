// The MCP servers that the operator has registered, and which agent may call which of their tools.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { aboutAgent, NOBODY } from '../../core/ledger/journal.ts';
import { common, listsMore } from '../../core/ledger/predicates.ts';
import { type EntryOf, type Projection, stateIn } from '../../core/ledger/projection.ts';
import type { Queries } from '../../core/ledger/queries.ts';
import type { Refusal } from '../../core/ledger/refusal.ts';
import { type ToolAddress, toolAt } from '../../payments/x402/tool-url.ts';

const MOST_UPSTREAMS = 50;

const registrationSchema = z.object({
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
type GrantedTools = z.output<typeof grantedTools>;

const toolGrantSchema = z.object({ server: z.string(), agent: z.string(), tools: grantedTools });

export interface Upstream extends Registration {
  seq: number;
  grants: { agent: string; tools: GrantedTools }[];
}

/** In the order of their names. */
type Upstreams = readonly Upstream[];

export async function upstreamsIn(queries: Queries): Promise<Upstreams> {
  return stateIn(upstreamProjection, (await queries.projectionStates('global')).states);
}

const find = (upstreams: Upstreams, name: string) => upstreams.find((upstream) => upstream.name === name);

export function upstreamNamed(upstreams: Upstreams, name: string): Upstream {
  const upstream = find(upstreams, name);
  if (upstream) return upstream;
  throw new GovernorError(
    'UNKNOWN_UPSTREAM',
    `There is no MCP server "${name}". See \`governor gateway list\`.`,
  );
}

export function toolsGranted(upstreams: Upstreams, server: string, agentId: string): GrantedTools {
  const grant = find(upstreams, server)?.grants.find(({ agent }) => agent === agentId);
  return grant ? grant.tools : [];
}

/** Why this agent may not call this tool, if that is so. */
export function refusalOfTool(
  upstreams: Upstreams,
  agentId: string,
  { server, tool }: ToolAddress,
): Refusal | null {
  return (toolsGranted(upstreams, server, agentId)?.includes(tool) ?? true)
    ? null
    : toolNotGranted(server, agentId, tool);
}

/** The operator may paste the command, so it grants only this tool, and holds no text that a shell would act on. */
export const toolNotGranted = (server: string, agentId: string, tool: string): Refusal => ({
  code: 'FORBIDDEN',
  reason: `This tool needs the operator's grant: governor gateway grant ${server} ${agentId} --add --tools ${/^\w[\w.-]{0,127}$/.test(tool) ? tool : 'TOOL'}`,
});

const entries = {
  UPSTREAM_SET: registrationSchema,
  UPSTREAM_REMOVED: z.object({ name: z.string() }),
  TOOLS_GRANTED: toolGrantSchema,
};

export const upstreamProjection: Projection<Upstreams, EntryOf<typeof entries>> = {
  name: 'upstreams',
  scope: 'global',
  entries,
  initial: [],

  reduce(upstreams, { kind, data }, { seq }) {
    if (kind === 'UPSTREAM_REMOVED') return replace(upstreams, data.name);
    if (kind === 'UPSTREAM_SET') {
      // It replaces a server of the same name, and keeps its grants.
      const next = replace(upstreams, data.name, {
        ...data,
        seq,
        grants: find(upstreams, data.name)?.grants ?? [],
      });
      if (next.length <= MOST_UPSTREAMS) return next;
      throw new GovernorError(
        'LIMIT_REACHED',
        `There may be ${MOST_UPSTREAMS} MCP servers at most. Remove one first.`,
      );
    }
    if (kind !== 'TOOLS_GRANTED') return upstreams;
    const { server, agent, tools } = data;
    const upstream = upstreamNamed(upstreams, server);
    const others = upstream.grants.filter((grant) => grant.agent !== agent);
    return replace(upstreams, server, {
      ...upstream,
      grants: tools?.length === 0 ? others : [...others, { agent, tools }],
    });
  },

  loosens: (upstreams, { kind, data }) =>
    kind === 'TOOLS_GRANTED'
      ? listsMore(data.tools, toolsGranted(upstreams, data.server, data.agent))
      : kind === 'UPSTREAM_SET',

  /** Buying a tool as a service takes the same grant as calling it. */
  refuse(upstreams, { agent_id, url }) {
    const address = toolAt(url);
    return address && refusalOfTool(upstreams, agent_id, address);
  },

  *tighten(upstreams, bound) {
    for (const { name: server, grants } of upstreams) {
      if (!find(bound, server)) {
        const sentence = `The MCP server ${server} is not registered.`;
        yield { change: { kind: 'UPSTREAM_REMOVED', data: { name: server } }, subject: NOBODY, sentence };
        continue;
      }
      for (const { agent, tools: granted } of grants) {
        const tools = common(granted, toolsGranted(bound, server, agent));
        if (isDeepStrictEqual(tools, granted)) continue;
        yield {
          change: { kind: 'TOOLS_GRANTED', data: { server, agent, tools } },
          subject: aboutAgent(agent),
          sentence: `Agent ${agent} has fewer tools of ${server}.`,
        };
      }
    }
  },
};

function replace(upstreams: Upstreams, name: string, ...next: Upstream[]): Upstreams {
  const others = upstreams.filter((upstream) => upstream.name !== name);
  return [...others, ...next].sort((one, other) => (one.name < other.name ? -1 : 1));
}

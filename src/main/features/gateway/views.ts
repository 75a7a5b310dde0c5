import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { networkName } from '../../../shared/networks.ts';
import { printable } from '../../../shared/quoted.ts';
import type { Server } from './gateway.ts';
import { type Price, priceView } from './store.ts';

const MOST_SHOWN_CHARACTERS = 256;

export const toolView = z.object({
  name: z.string().describe('As agents call it'),
  original_name: z.string(),
  description: z.string().describe("The server's own words"),
  read_only: z.boolean().describe('By its own account'),
  asks: z.array(priceView).describe('The price that it asked when last called unpaid'),
  approvals: z.array(z.object({ network: networkName, pay_to: z.string(), max_amount: amountText })),
});

export const serverSummary = z.object({
  name: z.string(),
  transport: z.enum(['stdio', 'http']),
  target: z.string().describe('Its program, or the origin of its URL'),
  state: z.enum(['idle', 'starting', 'connected', 'down']),
  problem: z.string().nullable(),
  tool_count: z.int(),
  grants: z.array(z.object({ agent: z.string(), tools: z.union([z.literal('all'), z.array(z.string())]) })),
});

export const serverView = serverSummary.extend({
  secret_names: z.array(z.string()).describe('Its environment variables or headers'),
  timeout_seconds: z.int(),
  stderr: z.string().describe("While it is down: the end of its program's error output"),
  tools: z.array(toolView),
});

export function summarise({ upstream, client, tools = [] }: Server): z.input<typeof serverSummary> {
  const { name, target, launch, grants } = upstream;
  const { state, problem } = client.health();
  const offered = (originals: string[]) =>
    tools.filter((tool) => originals.includes(tool.name)).map(({ offeredAs }) => offeredAs);
  return {
    name,
    transport: 'url' in launch ? 'http' : 'stdio',
    target,
    state,
    problem,
    tool_count: tools.length,
    grants: grants.map((grant) => ({
      agent: grant.agent,
      tools: grant.tools ? offered(grant.tools) : 'all',
    })),
  };
}

export function viewServer(server: Server, prices: Map<string, Price[]>): z.input<typeof serverView> {
  const { secret_names, timeout_seconds } = server.upstream;
  const tools = (server.tools ?? []).map(({ offeredAs, name, description, hints, approvals }) => ({
    name: offeredAs,
    original_name: printable(name, MOST_SHOWN_CHARACTERS),
    description,
    read_only: hints.readOnlyHint === true,
    asks: prices.get(name) ?? [],
    approvals: approvals.map(({ network, pay_to, max_amount }) => ({
      network,
      pay_to,
      max_amount: max_amount.toString(),
    })),
  }));
  return {
    ...summarise(server),
    secret_names,
    timeout_seconds,
    stderr: server.client.health().stderr,
    tools,
  };
}

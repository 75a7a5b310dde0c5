import { z } from 'zod';
import { positiveAmount } from '../../../shared/amount.ts';
import { BUILT_IN_AGENTS } from '../../../shared/built-in-agents.ts';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { boundedText, identifier } from '../../../shared/fields.ts';
import { chainNetworkName } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';
import { ok } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { payeeOn } from '../../payments/families.ts';
import { toolAt, toolUrl } from '../../payments/x402/tool-url.ts';
import { type AuthorizedCall, operationNeeding } from '../../platform/operations/operation.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { assertMaySteer } from '../access/steering.ts';
import type { Gateway, Server } from './gateway.ts';
import { serverName } from './names.ts';
import { describeServer, type ServerInput, serverInput, serversIn } from './registration.ts';
import { toolsGranted, upstreamNamed, upstreamsIn } from './upstreams.ts';
import { serverSummary, serverView, summarise, toolView, viewServer } from './views.ts';

interface Needs {
  ledger: Ledger;
  gateway: Gateway;
}

const operation = operationNeeding<Needs>();

/** A slower server goes on starting in the background. */
const START_WAIT_MS = 10_000;
const MOST_CONFIGURATION_CHARACTERS = 500_000;

const oneServer = z.strictObject({ name: serverName });
const serverList = z.object({ servers: z.array(serverSummary) });

const view = async (gateway: Gateway, server: Server) =>
  viewServer(server, await gateway.store.prices(server.upstream.name));

/** A server that fails to start does not fail the call. Its state gives the reason. */
async function started(gateway: Gateway, name: string): Promise<Server> {
  const server = await gateway.serverNamed(name);
  const start = server.client.connected().catch(() => {});
  await (gateway.isDaemon ? waitAtMost(START_WAIT_MS, start) : start);
  const failure = server.client.failure();
  if (failure?.code === 'PASSPHRASE_REQUIRED') throw failure;
  return server;
}

/** Registers all of the servers, or none of them. */
async function addServers({ ledger, gateway }: Needs, inputs: ServerInput[], call: AuthorizedCall) {
  const described = await Promise.all(inputs.map(describeServer));
  await assertMaySteer(ledger, call);
  const hasVault = (await ledger.sealKey()) !== undefined;
  const registrations = await Promise.all(
    described.map(async ({ secrets, ...rest }) => ({
      ...rest,
      secret_names: Object.keys(secrets),
      secrets_digest: await gateway.secrets.save(secrets, hasVault),
    })),
  );
  const replaced = (await upstreamsIn(ledger)).filter(({ name }) =>
    inputs.some((input) => input.name === name),
  );
  await ledger.record({ entries: registrations.map((data) => ({ kind: 'UPSTREAM_SET', data })) }, call.seal);
  for (const { secrets_digest } of replaced) await gateway.secrets.drop(secrets_digest);
  return Promise.all(inputs.map(({ name }) => started(gateway, name)));
}

/** Accepts the tool's prefixed name or its original name. */
function toolOf({ upstream, tools = [] }: Server, name: string) {
  const tool =
    tools.find(({ offeredAs }) => offeredAs === name) ?? tools.find((listed) => listed.name === name);
  if (tool) return tool;
  throw new GovernorError(
    'UNKNOWN_OPERATION',
    `"${upstream.name}" has no tool ${quoted(name)}. See \`governor gateway show ${upstream.name}\`.`,
  );
}

async function setGrant(
  { ledger, gateway }: Needs,
  data: { server: string; agent: string; tools: string[] | null },
  { seal }: AuthorizedCall,
) {
  upstreamNamed(await upstreamsIn(ledger), data.server);
  // A built-in agent is created on its first run, so it may not exist yet.
  const root = BUILT_IN_AGENTS.includes(data.agent) ? null : (await ledger.agent(data.agent)).root;
  if (root) throw invalid(`"${data.agent}" is a child, and has the tools of "${root}". Name that agent.`);
  await ledger.record({ entries: [{ kind: 'TOOLS_GRANTED', data }] }, seal);
  return ok(summarise(await gateway.serverNamed(data.server)));
}

export const gatewayOperations = [
  operation({
    name: 'add_upstream',
    description:
      'Registers another MCP server, and starts it. A stdio server runs as you, with all your rights. ' +
      'It replaces a server of the same name, and keeps its grants. No agent has its tools until they are granted.',
    roles: ['operator'],
    effect: 'write',
    input: serverInput,
    output: serverView,
    async run(input, needs, call) {
      await addServers(needs, [input], call);
      return ok(await view(needs.gateway, await needs.gateway.serverNamed(input.name)));
    },
  }),

  operation({
    name: 'import_upstreams',
    description: "Registers each server in another client's `mcpServers` JSON, as add_upstream does.",
    roles: ['operator'],
    effect: 'write',
    input: z.strictObject({ content: boundedText(MOST_CONFIGURATION_CHARACTERS).describe('The JSON') }),
    output: serverList,
    run: async ({ content }, needs, call) =>
      ok({ servers: (await addServers(needs, serversIn(content), call)).map(summarise) }),
  }),

  operation({
    name: 'list_upstreams',
    description: 'Lists the registered MCP servers, with their health and grants.',
    roles: ['operator'],
    effect: 'read',
    command: 'gateway list',
    input: z.strictObject({}),
    output: serverList,
    async run(_input, { gateway }) {
      await gateway.refresh();
      return ok({ servers: gateway.servers().map(summarise) });
    },
  }),

  operation({
    name: 'get_upstream',
    description: "Gives an MCP server's health, and its tools with their prices.",
    roles: ['operator'],
    effect: 'read',
    command: 'gateway show <name>',
    input: oneServer,
    output: serverView,
    run: async ({ name }, { gateway }) => ok(await view(gateway, await gateway.serverNamed(name))),
  }),

  operation({
    name: 'restart_upstream',
    description:
      'Connects to an MCP server afresh, and reads its tools again. Calls to it that are under way fail.',
    roles: ['operator'],
    effect: 'write',
    command: 'gateway restart <name>',
    input: oneServer,
    output: serverView,
    async run({ name }, { gateway }) {
      (await gateway.serverNamed(name)).client.reset();
      return ok(await view(gateway, await started(gateway, name)));
    },
  }),

  operation({
    name: 'remove_upstream',
    description: 'Stops an MCP server, and forgets it with its secrets, grants and approvals.',
    roles: ['operator'],
    effect: 'write',
    command: 'gateway remove <name>',
    input: oneServer,
    output: z.object({ name: z.string() }),
    async run({ name }, { ledger, gateway }, { seal }) {
      const paid = (await ledger.lists.services()).filter(({ url }) => toolAt(url)?.server === name);
      const { secrets_digest } = upstreamNamed(await upstreamsIn(ledger), name);
      const removal = { kind: 'UPSTREAM_REMOVED', data: { name } } as const;
      await ledger.removeServices({ services: paid, entries: [removal] }, seal);
      await gateway.refresh();
      await gateway.store.forget(name);
      await gateway.secrets.drop(secrets_digest);
      return ok({ name });
    },
  }),

  operation({
    name: 'grant_tools',
    description:
      "Lets an agent call an MCP server's tools. It replaces what the agent had of that server, unless add is set.",
    roles: ['operator'],
    effect: 'write',
    command: 'gateway grant <name> <agent>',
    input: z.strictObject({
      name: serverName,
      agent: identifier,
      tools: z
        .array(boundedText(256))
        .max(500)
        .optional()
        .describe('Only these. Without it, all that the server has now or later'),
      add: z.boolean().default(false).describe('Keep the tools that the agent has, and add those in tools'),
    }),
    output: serverSummary,
    async run({ name, agent, tools, add }, needs, call) {
      const server = await needs.gateway.serverNamed(name);
      if (add && !tools) throw invalid('Name the tools to add.');
      const named = tools?.map((tool) => toolOf(server, tool).name);
      const kept = add ? toolsGranted(await upstreamsIn(needs.ledger), name, agent) : [];
      const originals = named && kept ? [...new Set([...kept, ...named])] : null;
      return setGrant(needs, { server: name, agent, tools: originals }, call);
    },
  }),

  operation({
    name: 'revoke_tools',
    description: "Takes all of an MCP server's tools from an agent.",
    roles: ['operator'],
    effect: 'write',
    command: 'gateway revoke <name> <agent>',
    input: z.strictObject({ name: serverName, agent: identifier }),
    output: serverSummary,
    run: ({ name, agent }, needs, call) => setGrant(needs, { server: name, agent, tools: [] }, call),
  }),

  operation({
    name: 'approve_tool',
    description:
      'Lets the agents that have a paid tool buy it, paying this payee, up to this price. ' +
      '`gateway show` gives what it asks, and `service remove` withdraws the approval.',
    roles: ['operator'],
    effect: 'write',
    command: 'gateway approve <network> <tool>',
    input: z.strictObject({
      network: chainNetworkName,
      tool: identifier.describe('With its prefix'),
      pay_to: z.string().trim().max(64).describe('The only address that may be paid'),
      max_amount: positiveAmount.describe('The most that one call may cost, in atomic USDC'),
    }),
    output: toolView,
    async run({ network, tool: service_id, max_amount, ...input }, { ledger, gateway }, { caller, seal }) {
      const pay_to = payeeOn(network, input.pay_to);
      const tool = await gateway.findTool(service_id, caller);
      const unknown = new GovernorError(
        'UNKNOWN_OPERATION',
        `There is no tool "${service_id}". \`governor gateway show NAME\` lists a server's.`,
      );
      if (!tool) throw unknown;

      const url = toolUrl({ server: tool.server, tool: tool.name });
      const description = `A tool of the MCP server "${tool.server}". Call it by this name.`;
      const terms = { service_id, network, pay_to, other_payees: [], max_amount, description };
      const request = { url, method: 'POST', allow_private: false, input_schema: null } as const;
      await ledger.approveService({ ...terms, ...request }, seal);
      const { tools } = await view(gateway, await gateway.serverNamed(tool.server));
      const approved = tools.find(({ name }) => name === service_id);
      if (!approved) throw unknown;
      return ok(approved);
    },
  }),
];

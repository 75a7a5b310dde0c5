import { z } from 'zod';
import { positiveAmount } from '../../../shared/amount.ts';
import { BUILT_IN_AGENTS } from '../../../shared/built-in-agents.ts';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { duration, identifier, nextPage, pageFields } from '../../../shared/fields.ts';
import { NETWORKS } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';
import { ok } from '../../../shared/reply.ts';
import { TOOL_SETS } from '../../../shared/tool-sets.ts';
import type { Auditor } from '../../core/audit/auditor.ts';
import { freeExpiredHolds } from '../../core/gate/reconciler.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { agentKind } from '../../core/ledger/records.ts';
import { identityOf } from '../../core/ledger/token-keys.ts';
import { defined } from '../../platform/operations/defined.ts';
import { type Operation, operationNeeding } from '../../platform/operations/operation.ts';
import { agentView, capsMessage, grantFields, termsView } from './agent-views.ts';
import { newToken } from './tokens.ts';

const operation = operationNeeding<{ ledger: Ledger; auditor: Auditor; offered: Iterable<Operation> }>();

const nameInput = z.strictObject({ name: identifier });
const newAgentInput = nameInput.extend({
  ...z.object(grantFields).partial().shape,
  for: duration.optional().describe('It expires this long from now, such as 12h or 30d'),
  raise_policy: z.boolean().optional().describe("Also raises the policy's caps that would stop it first"),
});
const changeInput = newAgentInput.extend({
  top_up: positiveAmount.optional().describe('Adds this to its budget'),
});

function termsOf({ name: _name, for: forMs, top_up, raise_policy, ...grant }: z.output<typeof changeInput>) {
  if (forMs !== undefined && grant.expires_at !== undefined)
    throw invalid('Give for or expires_at, not both.');
  if (top_up !== undefined && grant.budget !== undefined) throw invalid('Give top_up or budget, not both.');
  return { grant: defined(grant), forMs, topUp: top_up, raisePolicy: raise_policy };
}

function assertKnownTools({ tools }: z.output<typeof changeInput>, offered: Iterable<Operation>): void {
  const own = [...offered].filter(({ roles, upstream }) => roles.includes('agent') && !upstream);
  const unknown = tools?.find((tool) => ![...TOOL_SETS, ...own.map(({ name }) => name)].includes(tool));
  if (unknown !== undefined)
    throw invalid(`${quoted(unknown)} is not one of an agent's tools, nor a set: ${TOOL_SETS.join(', ')}.`);
}

/** What a sealed entry carries over must not come from an edited row. */
async function verifyRows({ verified }: Auditor, { name, raise_policy }: z.output<typeof changeInput>) {
  await verified.findAgent(name);
  if (raise_policy) for (const network of NETWORKS) await verified.agentLimits(network, name);
}

export const agentOperations = [
  operation({
    name: 'add_agent',
    description:
      "Adds an agent and gives its token, this once. It may use play money only, unless it is granted more. A budget takes the place of the policy's session and agent caps, with a per-call cap of its own: 1 USDC, unless you give one.",
    roles: ['operator'],
    effect: 'write',
    command: 'agent add <name>',
    input: newAgentInput,
    output: termsView.extend({ token: z.string() }),
    async run(input, { ledger, auditor, offered }, { seal }) {
      assertKnownTools(input, offered);
      const { name } = input;
      if (BUILT_IN_AGENTS.includes(name)) {
        throw new GovernorError('AGENT_EXISTS', `"${name}" is the name of a built-in agent. Choose another.`);
      }
      if (seal && input.raise_policy) await verifyRows(auditor, input);
      const token = newToken();
      const identity = { name, kind: 'external', ...identityOf(token) } as const;
      const agent = await ledger.openAgent({ identity, ...termsOf(input) }, seal);
      return {
        // The token is last, so that a terminal does not scroll it away.
        ...ok({ ...termsView.encode(agent), token }),
        ...defined({ message: capsMessage(name, agent) }),
      };
    },
  }),

  operation({
    name: 'list_agents',
    description: 'Lists agents with what each has spent and has left, newest first.',
    roles: ['operator'],
    effect: 'read',
    command: 'agent list',
    input: z.strictObject({
      kind: agentKind.optional(),
      root: identifier
        .nullable()
        .optional()
        .describe('Only the descendants of this agent, which you added; null for none'),
      ...pageFields,
    }),
    output: z.object({ agents: z.array(agentView), next: z.int().nullable() }),
    async run({ before, limit, ...filter }, { ledger }) {
      const rows = await ledger.lists.agents(filter, { before, limit });
      const agents = await ledger.agentStates(rows.map(({ name }) => name));
      return ok({ agents: agents.map((agent) => agentView.encode(agent)), next: nextPage(rows, limit) });
    },
  }),

  operation({
    name: 'get_agent',
    description: 'Gives an agent with what it has spent and has left.',
    roles: ['operator'],
    effect: 'read',
    command: 'agent show <name>',
    input: nameInput,
    output: agentView,
    run: async ({ name }, { ledger }) => ok(agentView.encode(await ledger.agentState(name))),
  }),

  operation({
    name: 'set_agent',
    description:
      "Changes an agent's budget, expiry, caps, networks, services, providers or tools. Its descendants are bound at once. Without a budget, its caps can only be tighter than the policy's.",
    roles: ['operator'],
    effect: 'write',
    command: 'agent set <name>',
    input: changeInput,
    output: termsView,
    async run(input, { ledger, auditor, offered }, { seal }) {
      assertKnownTools(input, offered);
      if (seal) await verifyRows(auditor, input);
      const agent = await ledger.changeAgent({ name: input.name, ...termsOf(input) }, seal);
      return { ...ok(termsView.encode(agent)), ...defined({ message: capsMessage(input.name, agent) }) };
    },
  }),

  operation({
    name: 'replace_agent_token',
    description:
      'Gives an agent a new token, this once, and ends its old one and its children. Its budget and sessions stay.',
    roles: ['operator'],
    effect: 'write',
    command: 'agent new-token <name>',
    input: nameInput,
    output: z.object({ token: z.string(), ...agentView.shape }),
    async run({ name }, { ledger }, { seal }) {
      const token = newToken();
      await ledger.replaceToken({ name, ...identityOf(token) }, seal);
      await freeExpiredHolds(ledger);
      return ok({ token, ...agentView.encode(await ledger.agentState(name)) });
    },
  }),

  operation({
    name: 'revoke_agent',
    description:
      'Ends an agent and its descendants for good: their tokens stop working and nothing more is signed for them.',
    roles: ['operator'],
    effect: 'write',
    command: 'agent revoke <name>',
    input: nameInput,
    output: agentView,
    async run({ name }, { ledger }, { seal }) {
      await ledger.revokeAgent(name, seal);
      // The agent is revoked even if a full disk stops this. Reconciliation does it later.
      await freeExpiredHolds(ledger).catch(() => {});
      const message = `"${name}" is revoked, with any agents below it.`;
      return { ...ok(agentView.encode(await ledger.agentState(name))), message };
    },
  }),

  operation({
    name: 'confirm_agent',
    description:
      'Lets an agent act again that a restore suspended. Check its grant first: the backup may not know that it was tightened or revoked.',
    roles: ['operator'],
    effect: 'write',
    command: 'agent confirm <name>',
    input: nameInput,
    output: agentView,
    async run({ name }, { ledger }, { seal }) {
      await ledger.confirmAgent(name, seal);
      return ok(agentView.encode(await ledger.agentState(name)));
    },
  }),

  operation({
    name: 'end_sign_ins',
    description: 'Signs out every remote operator, as when a laptop is lost.',
    roles: ['operator'],
    effect: 'write',
    command: 'remote sign-out-all',
    input: z.strictObject({}),
    output: z.object({}),
    async run(_input, { ledger }, { seal }) {
      await ledger.endSignIns({}, seal);
      return ok({});
    },
  }),
];

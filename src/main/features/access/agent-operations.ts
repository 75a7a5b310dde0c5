import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { identifier, instant, nextPage, pageFields } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { digestOf } from '../../platform/digest.ts';
import { agentKind, grantSchema } from '../../core/ledger/records.ts';
import type { Auditor } from '../../core/audit/auditor.ts';
import { defined } from '../../platform/operations/defined.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { freeExpiredHolds } from '../../core/gate/reconciler.ts';
import { BUILT_IN_AGENTS } from '../../../shared/built-in-agents.ts';
import { newToken } from './tokens.ts';

const operation = operationNeeding<{ ledger: Ledger; auditor: Auditor }>();

const grantFields = {
  ...grantSchema.shape,
  services: z
    .array(identifier)
    .max(1000)
    .nullable()
    .describe('The only services that it may buy; null for all'),
  expires_at: instant.nullable().describe('When its token stops working; null for never'),
};
const agentInput = z.strictObject({ name: identifier, ...z.object(grantFields).partial().shape });

const agentView = z.object({
  name: z.string(),
  kind: agentKind,
  ...grantFields,
  created_at: instant,
  revoked_at: instant.nullable(),
  suspended_at: instant.nullable().describe('Since a restore, until the operator confirms it'),
});

export const accessOperations = [
  operation({
    name: 'add_agent',
    description:
      'Adds an agent and gives its token, this once. It may use play money only, unless it is granted more.',
    roles: ['operator'],
    effect: 'write',
    command: 'agent add <name>',
    input: agentInput,
    output: z.object({ token: z.string(), ...agentView.shape }),
    async run({ name, ...grant }, { ledger }, { seal }) {
      if (BUILT_IN_AGENTS.includes(name)) {
        throw new GovernorError('AGENT_EXISTS', `"${name}" is the name of a built-in agent. Choose another.`);
      }
      const token = newToken();
      const identity = { name, kind: 'external', token_digest: digestOf(token) } as const;
      const agent = await ledger.addAgent({ ...identity, grant: defined(grant) }, seal);
      return ok({ token, ...agentView.encode(agent) });
    },
  }),

  operation({
    name: 'list_agents',
    description: 'Lists agents, newest first.',
    roles: ['operator'],
    effect: 'read',
    command: 'agent list',
    input: z.strictObject({ kind: agentKind.optional(), ...pageFields }),
    output: z.object({ agents: z.array(agentView), next: z.int().nullable() }),
    async run({ kind, before, limit }, { ledger }) {
      const agents = await ledger.lists.agents({ kind }, { before, limit });
      return ok({ agents: agents.map((agent) => agentView.encode(agent)), next: nextPage(agents, limit) });
    },
  }),

  operation({
    name: 'set_agent',
    description:
      "Changes an agent's networks, services, expiry, own caps or governance tools. Its caps can only be tighter than the policy's.",
    roles: ['operator'],
    effect: 'write',
    command: 'agent set <name>',
    input: agentInput,
    output: agentView,
    async run({ name, ...grant }, { ledger, auditor }, { seal }) {
      // The fields left out are carried over, and must not be carried from an edited row into a sealed entry.
      if (seal) await auditor.verified.findAgent(name);
      return ok(agentView.encode(await ledger.changeGrant({ name, ...defined(grant) }, seal)));
    },
  }),

  operation({
    name: 'revoke_agent',
    description: 'Ends an agent for good: its token stops working and nothing more is signed for it.',
    roles: ['operator'],
    effect: 'write',
    command: 'agent revoke <name>',
    input: z.strictObject({ name: identifier }),
    output: agentView,
    async run({ name }, { ledger }) {
      const agent = await ledger.revokeAgent(name);
      await freeExpiredHolds(ledger);
      return ok(agentView.encode(agent));
    },
  }),

  operation({
    name: 'confirm_agent',
    description:
      'Lets an agent act again that a restore suspended. Check its grant first: the backup may not know that it was tightened or revoked.',
    roles: ['operator'],
    effect: 'write',
    command: 'agent confirm <name>',
    input: z.strictObject({ name: identifier }),
    output: agentView,
    run: async ({ name }, { ledger }, { seal }) =>
      ok(agentView.encode(await ledger.confirmAgent(name, seal))),
  }),

  operation({
    name: 'end_sign_ins',
    description: 'Signs out every remote operator, as when a laptop is lost.',
    roles: ['operator'],
    effect: 'write',
    command: 'remote sign-out-all',
    input: z.strictObject({}),
    output: z.object({}),
    async run(_input, { ledger }) {
      await ledger.endSignIns({});
      return ok({});
    },
  }),
];

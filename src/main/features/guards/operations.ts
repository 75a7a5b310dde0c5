import { z } from 'zod';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { boundedText, identifier, nextPage, pageFields } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import type { LongJobs } from '../../platform/operations/long-jobs.ts';
import { defined } from '../../platform/operations/defined.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { attemptView, viewAttempt } from '../spending/purchase-views.ts';
import { mistakeView, viewMistake } from '../logic/language/prolog-error.ts';
import { factText } from '../logic/language/write.ts';
import { backtest } from './backtest.ts';
import { factsOf } from './guard-facts.ts';
import {
  deleteGuard,
  type GuardNeeds,
  guardView,
  saveGuard,
  trialWarning,
  validatedEvaluator,
  viewGuard,
} from './manage.ts';
import { lookBackMinutes, templateName, TEMPLATES, timeZone } from './templates.ts';
import { GUARD_DEFAULTS, GUARD_READS } from './vocabulary.ts';
import { agentCalling } from '../access/ownership.ts';

const operation = operationNeeding<GuardNeeds & { longJobs: LongJobs }>();

const guardFields = z.strictObject({
  rule: boundedText(20_000)
    .optional()
    .describe(
      "Prolog, such as: deny('Too dear') :- proposed(_, _, _, _, _, Amount, _), Amount > 2500. Give this or template",
    ),
  template: templateName.optional().describe('One of list_guard_templates'),
  parameters: z.record(z.string(), z.unknown()).optional().describe("The template's parameters"),
  time_zone: timeZone.optional().describe('The zone of local_time/3; UTC unless given'),
  look_back_minutes: lookBackMinutes
    .optional()
    .describe('Hides older purchases, payments, failures and refusals from the rule, which keeps it quick'),
});

function termsOf({ rule, template, parameters, time_zone, look_back_minutes }: z.output<typeof guardFields>) {
  const given = defined({ time_zone, look_back_minutes });
  if (rule !== undefined && !template && !parameters) return { ...GUARD_DEFAULTS, ...given, rule };
  if (template && rule === undefined && Object.keys(given).length === 0) {
    return { ...GUARD_DEFAULTS, ...TEMPLATES[template].fill(parameters ?? {}) };
  }
  throw invalid(
    'Give either rule, with time_zone and look_back_minutes if need be, or template with its parameters.',
  );
}

const warningField = z.string().nullable().describe('Set if it failed on a trial purchase');

export const guardOperations = [
  operation({
    name: 'set_guard',
    description:
      "Adds a guard: a rule that denies a purchase or has it wait for approval. An agent's guards apply to its own " +
      "purchases, and the operator's to everyone's. A guard of the same name is replaced.",
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'guard set <name>',
    input: guardFields.extend({ name: identifier, description: boundedText(500).optional() }),
    output: guardView.extend({ warning: warningField }),
    async run({ name, description, ...fields }, needs, call) {
      return ok(await saveGuard(needs, call, { name, ...termsOf(fields), ...defined({ description }) }));
    },
  }),

  operation({
    name: 'remove_guard',
    description: "Removes one of your own guards. The operator may also remove an agent's.",
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'guard remove <name>',
    input: z.strictObject({
      name: identifier,
      agent_id: identifier.optional().describe('For the operator: the agent whose guard it is'),
    }),
    output: z.object({ removed: z.string() }),
    async run({ name, agent_id }, needs, call) {
      await deleteGuard(needs, call, agent_id ?? agentCalling(call), name);
      return ok({ removed: name });
    },
  }),

  operation({
    name: 'list_guards',
    description:
      "Lists guards. An agent gets its own. The operator gets theirs with the facts that those read, or an agent's.",
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'guard list [agent_id]',
    input: z.strictObject({
      agent_id: identifier.optional().describe("For the operator: an agent's own guards"),
    }),
    output: z.object({ guards: z.array(guardView), facts: z.array(z.string()) }),
    async run({ agent_id = null }, { ledger }, call) {
      const ownerId = agentCalling(call) ?? agent_id;
      if (agent_id !== null && agent_id !== ownerId) {
        throw new GovernorError('FORBIDDEN', 'An agent sees its own guards only. Leave out agent_id.');
      }
      const set = await ledger.guards(ownerId);
      return ok({
        guards: set.guards.map((guard) => viewGuard(guard, ownerId)),
        facts: factsOf(set).map(factText),
      });
    },
  }),

  operation({
    name: 'list_guard_templates',
    description:
      'Lists the ready-made guards with their parameters, and the predicates that a rule can read.',
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'guard templates',
    input: z.strictObject({}),
    output: z.object({
      templates: z.array(
        z.object({
          template: templateName,
          title: z.string(),
          parameters: z.record(z.string(), z.unknown()),
        }),
      ),
      predicates: z.array(z.object({ form: z.string(), meaning: z.string() })),
    }),
    run: async () =>
      ok({
        templates: templateName.options.map((template) => ({
          template,
          title: TEMPLATES[template].title,
          parameters: { ...z.toJSONSchema(TEMPLATES[template].parameters, { io: 'input' }) },
        })),
        predicates: [...GUARD_READS.values()].map(({ form, meaning }) => ({ form, meaning })),
      }),
  }),

  operation({
    name: 'check_guard',
    description: 'Checks a guard without setting it. Gives its rule, and the line and column of a mistake.',
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'guard check',
    input: guardFields,
    output: z.object({
      valid: z.boolean(),
      rule: z.string(),
      description: z.string(),
      time_zone: z.string(),
      look_back_minutes: z.int().nullable(),
      error: mistakeView.nullable(),
      warning: warningField,
    }),
    async run(fields, needs, call) {
      const [terms, ownerId] = [termsOf(fields), agentCalling(call)];
      try {
        const evaluator = await validatedEvaluator(needs, ownerId, terms);
        const warning = await trialWarning(evaluator, ownerId, await needs.ledger.now());
        return ok({ valid: true, ...terms, error: null, warning });
      } catch (error) {
        return ok({ valid: false, ...terms, error: viewMistake(error), warning: null });
      }
    },
  }),

  operation({
    name: 'backtest_guard',
    description:
      'Shows which past purchases a guard would have stopped. Each is judged by the ledger as it stood just before.',
    roles: ['operator'],
    effect: 'read',
    command: 'guard backtest',
    input: guardFields.extend({ network: networkName.optional(), ...pageFields }),
    output: z.object({
      checked: z
        .int()
        .describe('The purchases that were judged: those of this page that got as far as a hold'),
      complete: z.boolean().describe('False if it stopped early, because the guard kept failing'),
      findings: z.array(
        z.object({
          verdict: z.enum(['deny', 'require_approval', 'error']),
          reason: z.string(),
          facts: z.array(z.string()),
          attempt: attemptView,
        }),
      ),
      next: z.int().nullable(),
    }),
    async run({ network, before, limit, ...fields }, needs, { signal }) {
      const evaluator = await validatedEvaluator(needs, null, termsOf(fields));
      const attempts = await needs.ledger.lists.purchases({ network }, { before, limit });
      const held = attempts.filter(({ status, code }) => status !== 'DENIED' && code !== 'PRICE_CHANGED');
      const { checked, findings } = await needs.longJobs.run('backtest_guard', { signal }, (reportProgress) =>
        backtest(needs, evaluator, held.toReversed(), reportProgress),
      );
      return ok({
        checked,
        complete: checked === held.length,
        findings: findings.toReversed().map(({ purchase, facts, ...finding }) => ({
          ...finding,
          facts: facts.map(factText),
          attempt: viewAttempt(purchase),
        })),
        next: nextPage(attempts, limit),
      });
    },
  }),
];

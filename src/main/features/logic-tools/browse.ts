import { z } from 'zod';
import {
  boundedInteger,
  boundedText,
  identifier,
  nextPage,
  pageFields,
  timeText,
} from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import { counted } from '../../../shared/words.ts';
import { guardView, viewGuard } from '../guards/manage.ts';
import { triggerView } from '../automation/loop/views.ts';
import {
  guardOwnerOf,
  isOwnerOrOperator,
  ownerName,
  ownerNamed,
  ownerOf,
  worldFields,
} from '../logic/owners.ts';
import { EVERY_AGENT } from '../logic/types.ts';
import { keywordsOf, relevantTo } from './relevance.ts';
import { entryView, label, viewEntry } from '../logic/typed-facts.ts';
import { entriesOf, operation, worldToChange, worldToRead } from './access.ts';
import { agentCalling } from '../access/ownership.ts';

const CHARACTERS_PER_TOKEN = 4;
const MOST_RULES_LISTED = 2000;

const withHandle = { handle: z.string() };

export const browseOperations = [
  operation({
    name: 'logic_reflect',
    description:
      'Shows what a namespace holds: counts, facts newest first, rules, triggers and your guards, each with its handle.',
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'logic show [entity]',
    input: z.strictObject({
      entity: boundedText(1000).optional().describe('Only facts whose first argument is this'),
      summary_only: z.boolean().default(false).describe('Only the counts'),
      predicate: boundedText(100).optional().describe('Only this predicate, such as attribute/3'),
      tag: label.optional().describe('Only what has this tag'),
      containing: boundedText(200).optional().describe('Only what has this text in it'),
      ...pageFields,
      ...worldFields,
    }),
    output: z.object({
      total: z.int().describe('The facts and rules that match'),
      fact_count: z.int(),
      constraint_count: z.int(),
      summary: z.array(z.object({ predicate: z.string(), kind: z.enum(['fact', 'rule']), count: z.int() })),
      entity: z.string().optional(),
      facts: z.array(entryView).optional(),
      constraints: z.array(entryView).optional(),
      triggers: z.array(triggerView.extend(withHandle)).optional(),
      guards: z.array(guardView.extend(withHandle)).optional(),
      next: z.int().nullable(),
      message: z.string(),
    }),
    async run({ entity, summary_only, predicate, tag, containing, before, limit, ...named }, needs, call) {
      const { logic, ledger, triggerHook } = needs;
      const world = await worldToRead(needs, call, named);
      const filter = { subject: entity, predicate, tag, containing };
      const rules = entity
        ? []
        : await entriesOf(logic, world, { ...filter, kind: 'rule' }, MOST_RULES_LISTED);
      const fact_count = await logic.count(world, { ...filter, kind: 'fact' });
      const counts = {
        total: fact_count + rules.length,
        fact_count,
        constraint_count: rules.length,
        summary: await logic.predicates(world),
        ...(entity && { entity }),
        message: `${counted(fact_count, 'fact')} and ${counted(rules.length, 'rule')} in "${world.namespace}".`,
      };
      if (summary_only) return ok({ ...counts, next: null });

      const facts =
        fact_count === 0 ? [] : await logic.list(world, { ...filter, kind: 'fact' }, { before, limit });
      const listed = {
        ...counts,
        facts: facts.map(viewEntry),
        constraints: rules.map(viewEntry),
        next: nextPage(facts, limit),
      };
      if (!isOwnerOrOperator(call, world)) return ok(listed);

      const ownerId = guardOwnerOf(call, world);
      const { guards } = await ledger.guards(ownerId);
      return ok({
        ...listed,
        triggers: (await triggerHook.list(world)).map((trigger) => ({
          ...trigger,
          handle: `trigger:${trigger.name}`,
        })),
        guards: guards.map((guard) => ({ ...viewGuard(guard, ownerId), handle: `guard:${guard.name}` })),
      });
    },
  }),

  operation({
    name: 'logic_hydrate',
    description:
      'Gathers what is known that bears on a goal, the most telling first, as text that fits a budget. No model is asked.',
    roles: ['agent', 'operator'],
    effect: 'read',
    input: z.strictObject({
      goal: boundedText(2000).describe('What you are about to do, in plain words'),
      max_tokens: boundedInteger(10, 50_000)
        .default(1000)
        .describe(`The budget, at ${CHARACTERS_PER_TOKEN} characters a token`),
      ...worldFields,
    }),
    output: z.object({
      context: z.string().describe('One fact or rule to a line'),
      handles: z.array(z.string()),
      parts: z.array(z.string()).describe('The words that were looked for'),
      count: z.int(),
      left_out: z.int(),
    }),
    async run({ goal, max_tokens, ...named }, needs, call) {
      const found = await relevantTo(needs.logic, await worldToRead(needs, call, named), goal);
      let room = max_tokens * CHARACTERS_PER_TOKEN;
      const fitting = found.filter(({ text }) => text.length < room && (room -= text.length + 1) >= 0);
      return ok({
        context: fitting.map(({ text }) => text).join('\n'),
        handles: fitting.map(({ handle }) => handle),
        parts: keywordsOf(goal),
        count: fitting.length,
        left_out: found.length - fitting.length,
      });
    },
  }),

  operation({
    name: 'logic_worlds',
    description:
      "Lists the namespaces that you can read: your own, and those shared with you. The operator gets everyone's.",
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'logic namespaces [agent_id]',
    input: z.strictObject({ agent_id: identifier.optional().describe("Only this owner's") }),
    output: z.object({
      namespaces: z.array(
        z.object({
          name: z.string(),
          agent_id: z.string().describe('Its owner'),
          fact_count: z.int(),
          constraint_count: z.int(),
          quarantined_count: z.int(),
          updated_at: z.iso.datetime(),
          shared_with: z.array(z.string()),
        }),
      ),
    }),
    async run({ agent_id }, { logic }, call) {
      const reader = ownerOf(call);
      const isOperator = agentCalling(call) === null;
      const readable = await logic.worlds(isOperator ? undefined : reader);
      const shared = isOperator ? [] : await logic.sharedWith(reader);
      for (const [owner, worlds] of Map.groupBy(shared, (world) => world.owner)) {
        const all = await logic.worlds(owner);
        readable.push(...all.filter((one) => worlds.some(({ namespace }) => namespace === one.namespace)));
      }
      const namespaces = readable
        .filter(({ owner }) => agent_id === undefined || owner === ownerNamed(agent_id))
        .map(async (world) => ({
          name: world.namespace,
          agent_id: ownerName(world.owner),
          fact_count: world.facts,
          constraint_count: world.rules,
          quarantined_count: world.quarantined,
          updated_at: timeText(world.updated_at),
          shared_with: isOwnerOrOperator(call, world) ? await logic.readersOf(world) : [reader],
        }));
      return ok({ namespaces: await Promise.all(namespaces) });
    },
  }),

  operation({
    name: 'logic_share',
    description:
      'Lets other agents read one of your namespaces, in place of those who could. They cannot change it.',
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'logic share <namespace> <readers>',
    input: z.strictObject({
      readers: z
        .array(z.union([identifier, z.literal(EVERY_AGENT)], `must be an agent's name, or "${EVERY_AGENT}"`))
        .max(100)
        .describe(`Agents by name, or "${EVERY_AGENT}" for all. An empty list ends the sharing`),
      ...worldFields,
    }),
    output: z.object({ namespace: z.string(), shared_with: z.array(z.string()) }),
    async run({ readers, ...named }, needs, call) {
      const world = await worldToChange(needs, call, named);
      for (const name of readers) if (name !== EVERY_AGENT) await needs.ledger.agent(name);
      await needs.logic.share(world, readers);
      return ok({ namespace: world.namespace, shared_with: await needs.logic.readersOf(world) });
    },
  }),
];

import { z } from 'zod';
import { boundedInteger, boundedText } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import { counted } from '../../../shared/words.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { factText, termText } from '../logic/language/write.ts';
import { guardOwnerOf, ownerOf, worldFields } from '../logic/owners.ts';
import type { Compound, Setting, Source, Value, World } from '../logic/types.ts';
import { plainLanguage } from './plain-language.ts';
import { understoodView } from './translator.ts';
import { goalOf, typedFact } from '../logic/typed-facts.ts';
import { entriesOf, operation, type ToolNeeds, worldToRead } from './access.ts';

const MOST_ATTRIBUTES = 100_000;

const query = boundedText(20_000).optional();
const limit = boundedInteger(1, 10_000).describe('How many at most');

/** A query sees only the asker's own ledger facts, even through rules that another agent shared. */
async function solve(
  { logic, ledgerFacts, reserved }: ToolNeeds,
  call: AuthorizedCall,
  world: World,
  request: { goal: string | Compound } & Pick<Setting, 'limit' | 'support'>,
) {
  const asker = ownerOf(call);
  const stored: Source[] = [{ world }];
  const reached = await logic.dependencies(request.goal, stored);
  const fromLedger = await ledgerFacts.sourcesFor(guardOwnerOf(call, world), reached);
  const sources = [...stored, ...fromLedger];
  const answers = await logic.query({ ...request, pool: 'queries', asker, sources, reads: reached });

  const defined = new Set([
    'now/1',
    ...reserved,
    ...(await logic.predicates(world)).map(({ predicate }) => predicate),
  ]);
  return { ...answers, unknown: [...reached].filter((one) => !defined.has(one)) };
}

async function attributeRows({ logic }: ToolNeeds, world: World, types: string[] | undefined) {
  const filter = { predicate: 'attribute/3', kind: 'fact', status: 'active' } as const;
  const attributes = await entriesOf(logic, world, filter, MOST_ATTRIBUTES);
  const textOf = (value: Value = '') => (typeof value === 'string' ? value : termText(value));
  const rows = [...Map.groupBy(attributes, ({ args: [entity = ''] }) => termText(entity)).values()].map(
    (facts) => {
      const cells = [...Map.groupBy(facts, ({ args }) => textOf(args[1]))].map(
        ([name, same]): [string, unknown] => {
          const values = same.map(({ args }) => args[2]);
          return [name === 'entity' ? 'attribute:entity' : name, values.length === 1 ? values[0] : values];
        },
      );
      return Object.fromEntries([['entity', facts[0]?.args[0]], ...cells]);
    },
  );
  return {
    rows: rows.filter((row) => !types || [row.type].flat().some((type) => types.includes(String(type)))),
    truncated: (await logic.count(world, filter)) > MOST_ATTRIBUTES,
  };
}

export const queryOperations = [
  operation({
    name: 'logic_query',
    description:
      'Answers a Prolog goal, patterns or a question from your facts and rules. Your own spending is there too, as ' +
      'payment(Id, Agent, Network, Service, Payee, Amount, Time) and the like: list_guard_templates gives each form.',
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'logic query [query]',
    input: z
      .strictObject({
        query: query.describe('A Prolog goal, such as "attribute(Who, tier, Tier), Tier > 1"'),
        patterns: z
          .array(typedFact)
          .min(1)
          .max(20)
          .optional()
          .describe('Typed facts that must all hold, with "?Name" for a variable'),
        question: boundedText(2000).optional().describe('Plain language, which Gemini turns into a goal'),
        limit: limit.default(50),
        support: z.boolean().default(false).describe('Also give the facts behind each answer'),
        ...worldFields,
      })
      .refine((input) => [input.query, input.patterns, input.question].filter(Boolean).length === 1, {
        error: 'give exactly one of query, patterns and question',
      }),
    output: z.object({
      results: z
        .array(z.record(z.string(), z.unknown()))
        .describe('For each answer, the values of the variables'),
      total: z.int(),
      truncated: z.boolean(),
      support: z.array(z.array(z.object({ handle: z.string().nullable(), text: z.string() }))).optional(),
      description: z.string().describe('The goal that was run'),
      undefined_predicates: z.array(z.string()),
      understood: understoodView,
      message: z.string(),
    }),
    async run(input, needs, call) {
      const world = await worldToRead(needs, call, input);
      const read = input.question ? await plainLanguage(needs, call, world).goal(input.question) : null;
      const goal = read?.result ?? input.query ?? goalOf(input.patterns ?? []);
      const request = { goal, limit: input.limit, support: input.support };
      const { answers, truncated, unknown } = await solve(needs, call, world, request);

      const behind = answers.map(({ support = [] }) =>
        support.map((fact) => ({ handle: fact.handle, text: factText(fact) })),
      );
      const notes = [
        `${counted(answers.length, 'answer')}${truncated ? ', and there are more: raise limit' : ''}.`,
        ...(unknown.length > 0
          ? [`"${world.namespace}" has no fact or rule for ${unknown.join(', ')}.`]
          : []),
      ];
      return ok({
        results: answers.map(({ bindings }) => bindings),
        total: answers.length,
        truncated,
        ...(input.support && { support: behind }),
        description: typeof goal === 'string' ? goal : termText(goal),
        undefined_predicates: unknown,
        understood: read?.understood ?? null,
        message: notes.join(' '),
      });
    },
  }),

  operation({
    name: 'logic_tabulate',
    description:
      'Gives a table: one row for each entity with its attributes as columns, or one for each answer to a goal.',
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'logic table',
    input: z
      .strictObject({
        types: z
          .array(boundedText(200))
          .min(1)
          .max(100)
          .optional()
          .describe('Only entities whose attribute "type" is one of these'),
        query: query.describe('A Prolog goal, whose variables become the columns'),
        columns: z
          .array(boundedText(200))
          .min(1)
          .max(200)
          .optional()
          .describe('Only these attributes or variables'),
        limit: limit.default(1000),
        ...worldFields,
      })
      .refine((input) => !(input.types && input.query), { error: 'give types or query, not both' }),
    output: z.object({
      records: z.array(z.record(z.string(), z.unknown())),
      columns: z.array(z.string()),
      total: z.int(),
      truncated: z.boolean(),
    }),
    async run(input, needs, call) {
      const world = await worldToRead(needs, call, input);
      const solved =
        input.query && (await solve(needs, call, world, { goal: input.query, limit: input.limit }));
      const { rows, truncated } = solved
        ? { ...solved, rows: solved.answers.map(({ bindings }) => bindings) }
        : await attributeRows(needs, world, input.types);

      const shown = rows.slice(0, input.limit).map((row) => new Map(Object.entries(row)));
      const wanted = input.columns ?? shown.flatMap((row) => [...row.keys()]);
      const columns = [...new Set(solved ? wanted : ['entity', ...wanted])];
      // Only named columns are filled with null: entities with few attributes in common would make a vast table.
      const records = shown.map((row) =>
        Object.fromEntries(input.columns ? columns.map((name) => [name, row.get(name) ?? null]) : row),
      );
      return ok({
        records,
        columns,
        total: records.length,
        truncated: truncated || rows.length > shown.length,
      });
    },
  }),
];

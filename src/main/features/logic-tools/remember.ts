import { z } from 'zod';
import { boundedText } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import { counted } from '../../../shared/words.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { worldFields } from '../logic/owners.ts';
import type { Write } from '../logic/types.ts';
import { looksLikeProlog, plainLanguage } from './plain-language.ts';
import { understoodView } from './translator.ts';
import { entryView, label, typedFact, viewEntry, writeOf } from '../logic/typed-facts.ts';
import { change, operation, type ToolNeeds, worldToChange } from './access.ts';

const MOST_FACTS = 10_000;
const listError = `must be a list of 1 to ${MOST_FACTS} facts`;

const facts = z
  .array(z.union([typedFact, boundedText(100_000)], 'must be a JSON object, or Prolog text'), listError)
  .min(1, listError)
  .max(MOST_FACTS, listError)
  .describe(
    'Each has a type and its fields: entity (name, attributes), attribute (entity, attribute, value), relation ' +
      '(subject, relation, object), metric (entity, metric, value), tag (entity, tag), context (key, value), ' +
      'fact (predicate, args) or rule (head, body). Or it is Prolog text',
  );
const statement = boundedText(4000).describe(
  'Plain language, which Gemini turns into facts. Or facts in Prolog',
);

const common = z.strictObject({
  ...worldFields,
  tag: label.default('default').describe('A label by which these can be listed and forgotten together'),
});

const output = z.object({
  handles: z.array(z.string()),
  facts: z.array(entryView),
  count: z.int(),
  added: z.int().describe('Those that were not known already'),
  understood: understoodView,
  message: z.string(),
});

const either = common.extend({ statement: statement.optional(), facts: facts.optional() });

async function remember(input: z.output<typeof either>, needs: ToolNeeds, call: AuthorizedCall) {
  const world = await worldToChange(needs, call, input);
  const { statement: text, tag } = input;
  const read = text && !looksLikeProlog(text) ? await plainLanguage(needs, call, world).facts(text) : null;
  const write: Write = read
    ? { facts: read.result }
    : text
      ? { rules: [{ text }] }
      : writeOf(input.facts ?? []);

  const { entries } = await change(needs, call, world, { ...write, tag });
  const added = entries.filter(({ isNew }) => isNew).length;
  const known = added < entries.length ? ` ${entries.length - added} of them were known already.` : '';
  const quarantined = entries.filter(({ status }) => status === 'quarantined').length;
  const unseen = quarantined > 0 ? ` ${quarantined} stay in quarantine, where no query sees them.` : '';
  return ok({
    handles: entries.map(({ handle }) => handle),
    facts: entries.map(viewEntry),
    count: entries.length,
    added,
    understood: read?.understood ?? null,
    message: `Remembered ${counted(entries.length, 'fact')} in "${world.namespace}".${known}${unseen}`,
  });
}

export const rememberOperations = [
  operation({
    name: 'logic_remember',
    description:
      'Stores facts for later queries. They last, and are private to you. Give facts, or a statement in plain language.',
    roles: ['agent', 'operator'],
    effect: 'write',
    input: either.refine((input) => (input.statement === undefined) !== (input.facts === undefined), {
      error: 'give exactly one of statement and facts',
    }),
    output,
    run: remember,
  }),

  operation({
    name: 'logic_statement',
    description: 'Stores what a statement says as facts. The reply shows what was understood.',
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'logic remember <statement>',
    input: common.extend({ statement }),
    output,
    run: remember,
  }),

  operation({
    name: 'logic_assert',
    description: 'Stores typed facts exactly as they are given, all or none. No model is asked.',
    roles: ['agent', 'operator'],
    effect: 'write',
    input: common.extend({ facts }),
    output,
    run: remember,
  }),
];

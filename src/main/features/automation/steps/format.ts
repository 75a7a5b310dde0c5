// The workflow file. examples/workflow.schema.json is generated from this.
import { z } from 'zod';
import { parseUsdc } from '../../../../shared/amount.ts';
import { messageOf } from '../../../../shared/errors.ts';
import { boundedInteger, boundedText, identifier } from '../../../../shared/fields.ts';
import { networkName } from '../../../../shared/networks.ts';
import { toolArguments, toolName } from './action.ts';
import { reference } from './references.ts';
import { condition } from './conditions.ts';

export const MOST_FILE_CHARACTERS = 1_000_000;
export const MOST_INPUT_CHARACTERS = 16_000_000;
export const MOST_ITEMS = 100_000;
export const MOST_CELLS = 2_000_000;
/** Defaults have a lower limit, because they are parsed on the main thread. */
export const MOST_DEFAULT_CELLS = 100_000;
export const MOST_STEPS = 100;
const MOST_CONCURRENCY = 64;
const MOST_NAMES_LISTED = 20;

const description = boundedText(2000).optional();

export const atomicOf = (budget: string) => (/^\d+$/.test(budget) ? BigInt(budget) : parseUsdc(budget));

const budgetError =
  'must be an amount with its unit, such as "0.01 USDC", or atomic USDC in quotes, such as "10000"';
const budget = z
  .string(budgetError)
  .regex(/^(\d{1,18}|[\d.]+\s*[Uu][Ss][Dd][Cc])$/, { error: budgetError, abort: true })
  .superRefine((typed, context) => {
    try {
      if (atomicOf(typed) === 0n) context.addIssue('must be above zero');
    } catch (error) {
      context.addIssue(messageOf(error).replace(/\.$/, ''));
    }
  });

const oneOf = <const Options extends readonly string[]>(options: Options) =>
  z.enum(options, `must be one of ${options.join(', ')}`);

export const inputType = oneOf(['text', 'number', 'boolean', 'list', 'table', 'object']);
const COLUMN_TYPES = ['text', 'text?', 'number', 'number?', 'boolean'] as const;
const columnType = z.union(
  [
    z.enum(COLUMN_TYPES),
    z.array(boundedText(100)).min(1).max(1000).describe('The only words that it may hold'),
  ],
  `must be one of ${COLUMN_TYPES.join(', ')}, or a list of the words that the column may hold`,
);
export const columns = z.record(boundedText(100), columnType, "must map each column's name to its type");

const input = z.strictObject({
  type: inputType,
  description,
  columns: columns.optional().describe('For a table. A type with "?" may be empty or absent'),
  default: z.unknown().optional().describe('Without one, each run must give the input'),
});

const toolCall = {
  tool: toolName.optional().describe("Any agent's tool"),
  args: toolArguments.optional().describe('Any value in them may be a {"$ref": ...} or a {"$join": [...]}'),
  pick: boundedText(200).optional().describe("The part of the tool's data to keep, such as output.summary"),
};

const call = z.strictObject({
  id: identifier.describe('Unique in the file. Later steps reach its result as steps.ID'),
  description,
  if: condition.optional().describe('The step, or the item, is skipped unless this holds'),
  ...toolCall,
  fallback: z
    .strictObject({ ...toolCall, value: z.unknown().optional().describe('A result, in place of a tool') })
    .optional()
    .describe('What to do for free when the tool is refused and nothing was paid'),
  on_failure: oneOf(['stop', 'continue']).optional().describe('stop, unless given'),
});

const listOf = <Item extends z.ZodType>(item: Item) => {
  const error = `must be a list of 1 to ${MOST_STEPS} steps`;
  return z.array(item, error).min(1, error).max(MOST_STEPS, error);
};

const step = call.extend({
  for_each: z
    .union([reference, z.array(z.unknown())], 'must be a list, or a {"$ref": ...} to one')
    .optional()
    .describe('Runs once for each item, which references reach as item, and its number as index'),
  concurrency: boundedInteger(1, MOST_CONCURRENCY).optional().describe('Items at once; 1 unless given'),
  steps: listOf(call).optional().describe('With for_each, in place of tool: several steps for each item'),
});

export const workflowFile = z
  .strictObject({
    $schema: z.string().optional(),
    name: boundedText(100),
    description,
    network: networkName.optional().describe('sandbox unless given. A run must name a public one again'),
    budget: budget.optional().describe("The most that one run may spend; the policy's session cap otherwise"),
    inputs: z.record(identifier, input, "must map each input's name to its type").optional(),
    steps: listOf(step),
    outputs: z.record(identifier, z.unknown()).optional().describe('What a finished run gives, by name'),
  })
  .meta({ title: 'Governor workflow' });

export const problemView = z.object({
  line: z.int().nullable(),
  step: z.string().nullable(),
  field: z.string().nullable(),
  message: z.string().describe('With the line, step and field in it'),
});

export type Problem = z.infer<typeof problemView>;
export type Workflow = z.infer<typeof workflowFile>;
export type Input = z.infer<typeof input>;
export type Step = z.infer<typeof step>;
export type Call = z.infer<typeof call>;

/** The steps that one item goes through. A step without for_each has one item. */
export const callsOf = (one: Step): Call[] => one.steps ?? [one];

/** An item goes through the call only if all of these hold. */
export const conditionsOf = (one: Step, inner: Call) =>
  [one.steps && one.if, inner.if].flatMap((test) => test ?? []);

export const listed = (names: string[]) =>
  (names.slice(0, MOST_NAMES_LISTED).join(', ') || 'none') +
  (names.length > MOST_NAMES_LISTED ? ' and others' : '');

export const publishedSchema = () => z.toJSONSchema(workflowFile, { io: 'input', target: 'draft-7' });

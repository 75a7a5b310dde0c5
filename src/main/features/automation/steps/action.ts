// What a task or a trigger does when it fires: one tool, or a plan of them.
import { z } from 'zod';
import { boundedText, identifier } from '../../../../shared/fields.ts';
import { networkName } from '../../../../shared/networks.ts';
import { isTooDeep, MAX_NESTING } from '../../../platform/nesting.ts';

const MOST_STEPS = 20;

export const toolName = boundedText(200);
export const toolArguments = z
  .record(z.string(), z.unknown(), { error: 'must be a JSON object' })
  .refine((args) => !isTooDeep(args), { error: `must be nested at most ${MAX_NESTING} deep` });

const planError = `must be a list of 1 to ${MOST_STEPS} steps, each {"tool": ..., "args": ...}`;

/** Spread these into the input of an operation that takes an action, and hand that input to `prepareAction`. */
export const actionFields = {
  tool: toolName.optional().describe('The tool to call. Give this or plan'),
  args: toolArguments
    .optional()
    .describe("The tool's arguments. Leave out session_id to use a session that belongs to this task"),
  plan: z
    .array(
      z.strictObject({ id: identifier.optional(), tool: toolName, args: toolArguments.optional() }),
      planError,
    )
    .min(1, planError)
    .max(MOST_STEPS, planError)
    .optional()
    .describe(
      'Steps to run in order, until one fails. An argument {"$ref": "steps.ID.FIELD"} is a value from the data of an ' +
        'earlier step (ids default to step1, step2, ...), and {"$ref": "match.NAME"} is one from what set this off',
    ),
  network: networkName.optional().describe("The network of the task's own session; sandbox unless given"),
};

export type ActionRequest = z.output<z.ZodObject<typeof actionFields>>;

/** A checked action, as plain JSON to store beside whatever fires it. */
export const actionSchema = z.object({
  /** The task or trigger. Its firings never overlap, and share one history. */
  owner_id: z.string(),
  agent_id: z.string(),
  /** The agent whose quotas it counts against. Without one, that is its own. */
  root_id: z.string().optional(),
  steps: z.array(z.object({ id: z.string(), tool: z.string(), args: toolArguments })),
  /** The session made for it, if a step needs one and names none. */
  session_id: z.string().nullable(),
  /** Present if it spends on a public network. See proof.ts. */
  proof: z.string().nullable(),
});

export type Action = z.infer<typeof actionSchema>;
export type PlanStep = Action['steps'][number];

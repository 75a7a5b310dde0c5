// An event task's condition: what its sensor reads, and which readings fire it.
import { z } from 'zod';
import { boundedInteger, boundedText, identifier } from '../../../../../shared/fields.ts';
import { withFloats } from '../../../../../shared/json.ts';
import { networkName } from '../../../../../shared/networks.ts';
import { toolArguments, toolName } from '../../steps/action.ts';

export const DEFAULT_POLL_SECONDS = 30;

export const sensorInput = z
  .strictObject({
    tool: toolName.optional().describe('A tool that only reads, with args and path'),
    args: toolArguments.optional(),
    path: boundedText(200)
      .optional()
      .describe('Where the number is in the reply, such as "budget.settled". A list reads as its length'),
    facts: z
      .string()
      .regex(/^[a-z]\w{0,63}\/\d\d?$/, { error: 'must be a name and an arity, such as lead/2' })
      .optional()
      .describe('Or count the facts of this predicate, such as lead/2'),
    namespace: identifier.optional().describe('With facts: where they are'),
    wallet_balance: networkName.optional().describe("Or read this network's balance, in atomic USDC"),
    every_seconds: boundedInteger(1, 86_400).optional().describe(`${DEFAULT_POLL_SECONDS} unless given`),
  })
  .refine(({ tool, facts, wallet_balance }) => [tool, facts, wallet_balance].filter(Boolean).length === 1, {
    error: 'must have exactly one of tool, facts and wallet_balance',
  })
  .refine(({ tool, args, path }) => (tool ? path !== undefined : !args && !path), {
    error: 'must have path with tool, and neither path nor args without it',
  });

export type Sensor = z.infer<typeof sensorInput>;

export const watchSchema = z.object({
  sensor: sensorInput,
  test: z.enum(['grows_by', 'falls_by', 'reaches', 'exceeds', 'falls_to', 'falls_below', 'changes']),
  // The sensor's arguments are read exactly, and its readings are floats.
  amount: z.preprocess(withFloats, z.number()),
});

export type Watch = z.infer<typeof watchSchema>;

/**
 * Whether this reading fires the task, and the baseline for the next. A rise counts from the lowest reading since
 * the last firing, so a counter that was reset starts again. A level fires on being crossed, not while it holds.
 */
export function testReading({ test, amount }: Watch, baseline: number, value: number) {
  if (test === 'grows_by' || test === 'falls_by') {
    const progress = test === 'grows_by' ? value - baseline : baseline - value;
    const fires = progress >= amount;
    return { fires, baseline: fires || progress < 0 ? value : baseline };
  }
  const fires =
    test === 'changes' ? value !== baseline : holds(test, amount, value) && !holds(test, amount, baseline);
  return { fires, baseline: value };
}

/** What an event's firing can refer to as `match`. */
export const matchOf = (value: number, previous: number) => ({ value, previous, change: value - previous });

export function checkEventMatch(name?: string): string | null {
  const names = Object.keys(matchOf(0, 0));
  return name === undefined || names.includes(name)
    ? null
    : `names no value of the event. It has: ${names.join(', ')}`;
}

/** Whether a threshold test holds. It is false for tests of change. */
export function holds(test: Watch['test'], amount: number, value: number): boolean {
  if (test === 'reaches') return value >= amount;
  if (test === 'exceeds') return value > amount;
  if (test === 'falls_to') return value <= amount;
  return test === 'falls_below' && value < amount;
}

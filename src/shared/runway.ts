// Budget Runway's forecast as it is published. Its fields are camelCase, unlike Governor's others.
import { z } from 'zod';
import { amountText } from './amount.ts';

export const percentilesSchema = z.object({ p50: amountText, p90: amountText });

const runwayState = z.enum(['UNKNOWN', 'HEALTHY', 'TIGHT', 'SHORTFALL']);

/** The short form, which is included in every reply that involves a session. */
export const runwaySchema = z.object({
  state: runwayState.describe('Advice only: it never permits or blocks a payment'),
  reason: z.enum([
    'INSUFFICIENT_SAMPLES',
    'INSUFFICIENT_TYPE_SAMPLES',
    'TASKS_REMAINING_UNKNOWN',
    'NO_OBSERVED_SPEND',
    'P90_PROJECTION',
    'PLAN_COMPLETE',
    'FORECAST_UNAVAILABLE',
  ]),
  remaining: amountText.describe('The available budget; holds count as gone'),
  sampleCount: z.int(),
  tasksCompleted: z.int(),
  tasksRemaining: z.int().nullable().describe('Null without a task list'),
  burnRate: percentilesSchema.nullable().describe('What one task costs'),
  projected: percentilesSchema.nullable().describe('What the tasks that are still to pay will cost'),
  shortfall: amountText.nullable(),
  runwayTasks: z.int().nullable().describe('How many more tasks the budget pays for, at p90'),
  nextTask: z
    .object({ id: z.string(), route: z.enum(['paid', 'paid_or_local', 'local']) })
    .optional()
    .describe('The first pending task. "local" means that the operator wants summarize_local for it'),
  tasksToPay: z
    .int()
    .optional()
    .describe('Given when some pending tasks are held already, or sent to the free route'),
  tasksDirectedLocal: z.int().optional().describe('Pending tasks that the operator sent to the free route'),
  tasksDropped: z.int().optional().describe('Tasks that the operator no longer wants done'),
});
export type Runway = z.infer<typeof runwaySchema>;

const taskIds = z.array(z.string());
const option = <const Id extends string, Shape extends z.ZodRawShape>(id: Id, shape: Shape) =>
  z.object({ id: z.literal(id), requiresApproval: z.boolean(), ...shape });

const optionSchema = z.discriminatedUnion('id', [
  option('route-local', { taskIds, savings: amountText, qualityDelta: z.null() }),
  option('compare-quotes', { hint: z.string() }),
  option('prioritized-subset', { taskIds, cost: amountText }),
  option('reduce-scope', { taskIds, dropCount: z.int(), savings: amountText }),
  option('raise-cap', { needed: amountText }),
]);

const spreadSchema = percentilesSchema.extend({
  sampleCount: z.int(),
  meanCeil: amountText,
  variance: z.object({ numerator: z.string(), denominator: z.string() }),
  exact: z.boolean().describe('False once there were so many prices that p50 and p90 are rounded up'),
});

export const forecastSchema = runwaySchema.extend({
  minimumSamples: z.int(),
  sampleUnit: z.enum(['paid_caller_task', 'settled_payment']),
  pendingTaskIds: taskIds,
  unknownTaskTypes: z.array(z.string()).describe('Pending types with too few samples'),
  byTaskType: z.record(z.string(), spreadSchema),
  mixedTaskTypes: z.boolean(),
  options: z.array(optionSchema),
  method: z.string(),
  basis: z.string(),
  advisoryOnly: z.literal(true),
});
export type Forecast = z.infer<typeof forecastSchema>;

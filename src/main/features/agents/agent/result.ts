import { z } from 'zod';
import { networkName } from '../../../../shared/networks.ts';
import { budgetSchema, storedBudgetSchema } from '../../../../shared/reply.ts';
import { runwaySchema } from '../../../../shared/runway.ts';
import { usageView } from '../../spending/model-usage.ts';
import { searchView } from '../scout/search.ts';

export const runResultSchema = z.object({
  session_id: z.string(),
  network: networkName,
  status: z.string().describe('COMPLETED, or the limit or failure that ended it'),
  answer: z.string().nullable(),
  problem: z.string().nullable().describe('Why it did not complete, and what to do'),
  model: z.string().nullable().describe('Null for a script'),
  model_turns: z.int(),
  tool_calls: z.int(),
  budget: budgetSchema,
  runway: runwaySchema,
  usage: usageView.describe("This run's tokens, its scout's included"),
  model_usage: usageView.describe("The session's tokens, over all its runs"),
  discovery: searchView.nullable().describe("What this run's scout found"),
  simulated_authorizations_this_run: z.int(),
  chain_authorizations_this_run: z.int(),
  steps: z.array(
    z.object({
      tool: z.string(),
      service_id: z.string().nullable(),
      code: z.string(),
      budget: storedBudgetSchema.nullable(),
    }),
  ),
  audit_path: z.string().describe("The session's JSON report"),
});
export type RunResult = z.input<typeof runResultSchema>;

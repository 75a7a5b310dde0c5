import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';

const cureView = z.object({
  label: z.string(),
  command: z.string().describe('The same cure on the command line'),
  route: z.string().optional().describe('The page of the control room that has it'),
  operation: z.enum(['set_policy', 'set_agent', 'set_session_cap', 'accept_policy']).optional(),
  input: jsonObject.optional().describe("That operation's input"),
  raises: z
    .object({ field: z.string(), cap: amountText, suggested: amountText })
    .optional()
    .describe('The field that the input still needs, its value now, and one that would do'),
});
export type Cure = z.output<typeof cureView>;

export const stoppageView = z.object({
  id: z.string().describe('Names the cause, however many agents and purchases it has stopped'),
  code: z.string(),
  network: networkName.nullable(),
  agents: z.array(z.string()),
  title: z.string(),
  body: z.string(),
  refused_at: z.iso.datetime(),
  attempt_id: z.string().nullable().describe('A purchase that it refused'),
  cure: cureView,
});
export type Stoppage = z.output<typeof stoppageView>;

/** What still stands in the way of something that was refused. */
export type Cause = Pick<Stoppage, 'id' | 'title' | 'body' | 'cure'>;

// A journal entry as agents and operators see it.
import { z } from 'zod';
import { timeText } from '../../../shared/fields.ts';
import type { Entry } from './journal.ts';

export const eventView = z.object({
  seq: z.int(),
  time: z.iso.datetime(),
  kind: z.string(),
  agent_id: z.string().nullable(),
  session_id: z.string().nullable(),
  data: z.record(z.string(), z.unknown()),
});

/** A node's or a facilitator's URL often holds an API key, as may an MCP server's URL or arguments. The rest is of use to the ledger alone. */
const UNPUBLISHED = [
  'rpc_url',
  'facilitator_url',
  'token_digest',
  'delegation',
  'delegation_key',
  'signature',
  'payment',
  'fingerprint',
  'permit_id',
  'payment_id',
  'policy_digest',
  'launch',
  'secrets_digest',
];

/** The one part of a payment that outlasts it. */
const granted = z.object({ allowance: z.object({ amount: z.string() }) });

export function viewEvent({ seq, at, kind, agent_id, session_id, data }: Entry): z.input<typeof eventView> {
  const fields = Object.entries(eventView.shape.data.parse(JSON.parse(data)));
  const published = Object.fromEntries(fields.filter(([name]) => !UNPUBLISHED.includes(name)));
  const allowance = granted.safeParse(Object.fromEntries(fields).payment).data?.allowance.amount;
  if (allowance !== undefined) published.allowance = allowance;
  return { seq, time: timeText(at), kind, agent_id, session_id, data: published };
}

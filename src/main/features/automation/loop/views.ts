import { z } from 'zod';
import { formatUsdc } from '../../../../shared/amount.ts';
import { timeOrNull } from '../../../../shared/fields.ts';
import type { Measured } from '../../models/measured-costs.ts';
import { counted } from '../../../../shared/words.ts';
import type { LoopSession } from '../runtime/sessions.ts';
import type { Trigger } from './trigger-store.ts';

export const CREDITS_PER_HOUR = 5;

const time = z.iso.datetime();
const rounded = (value: number) => Number(value.toFixed(4));

export const sessionView = z.object({
  active: z.boolean(),
  session_id: z.int().nullable(),
  agent_id: z.string(),
  started_at: time.nullable(),
  uptime_hours: z.number().describe('While Governor was running'),
  credits_consumed: z.number().describe('A meter: nothing is charged'),
  billing_rate: z.number(),
  status: z.enum(['active', 'disabled']),
  mode: z.enum(['full', 'light']).nullable().describe('A light session only runs scheduled tasks'),
});

/** The open session, or else the last. */
export function viewSession(agent_id: string, session?: LoopSession): z.input<typeof sessionView> {
  const active = session?.ended_at === null;
  const hours = (session?.running_ms ?? 0) / 3_600_000;
  return {
    active,
    session_id: session?.id ?? null,
    agent_id,
    started_at: timeOrNull(session?.started_at ?? null),
    uptime_hours: rounded(hours),
    credits_consumed: rounded(hours * CREDITS_PER_HOUR),
    billing_rate: CREDITS_PER_HOUR,
    status: active ? 'active' : 'disabled',
    mode: session?.mode ?? null,
  };
}

export const savingsView = z.object({
  reflex_queries: z.int(),
  measured_calls: z
    .int()
    .describe(
      "The agent's model calls whose cost is known. With none there is no estimate, and all else is 0",
    ),
  tokens_saved: z.int(),
  estimated_dollars_saved: z.number(),
  is_estimate: z.literal(true),
  assumptions: z.object({
    tokens_per_query: z.int(),
    dollars_per_million_tokens: z.number(),
    counted: z.string(),
  }),
});

export function viewSavings(
  reflex_queries: number,
  { calls, tokens, cost }: Measured,
): z.input<typeof savingsView> {
  const tokens_per_query = calls === 0 ? 0 : Math.round(tokens / calls);
  const saved = calls === 0 ? 0n : (BigInt(cost) * BigInt(reflex_queries)) / BigInt(calls);
  return {
    reflex_queries,
    measured_calls: calls,
    tokens_saved: reflex_queries * tokens_per_query,
    estimated_dollars_saved: Number(formatUsdc(saved)),
    is_estimate: true,
    assumptions: {
      tokens_per_query,
      dollars_per_million_tokens:
        tokens === 0 ? 0 : Number(formatUsdc((BigInt(cost) * 1_000_000n) / BigInt(tokens))),
      counted:
        'Each logic_query answered without a model, and each check that fired a tool or plan, is taken to replace one model call at the average cost of this agent’s own. Ticks and checks that find nothing do not count.',
    },
  };
}

export const triggerView = z.object({
  name: z.string(),
  namespace: z.string(),
  rule: z.string().describe('The rule that was stored with it'),
  when: z.string(),
  steps: z.array(z.object({ id: z.string(), tool: z.string(), args: z.record(z.string(), z.unknown()) })),
  reflect: z.string().nullable(),
  session_id: z.string().nullable().describe('The session that was opened for its purchases'),
  status: z
    .enum(['active', 'waiting', 'failing', 'paused', 'completed'])
    .describe('It is waiting while the loop is off, and failing while it has failed firings'),
  reason: z.string().nullable().describe('Why it is not active, or is holding matches back'),
  failures: z.int().describe('Failed firings, which governor_resume_trigger retries or dismisses'),
  fire_count: z.int(),
  max_fires: z.int().nullable(),
  last_fired_at: time.nullable(),
});

export function viewTrigger(trigger: Trigger, rule: string, isLoopOn: boolean): z.input<typeof triggerView> {
  const { name, namespace, goal, action, failures, fire_count, max_fires, last_fired_at } = trigger;
  const does =
    'reflect' in action
      ? { steps: [], reflect: action.reflect, session_id: null }
      : { steps: action.steps, reflect: null, session_id: action.session_id };
  const isWaiting = trigger.status === 'active' && !isLoopOn;
  const isFailing = trigger.status !== 'paused' && failures > 0;
  const status = isWaiting ? 'waiting' : isFailing ? 'failing' : trigger.status;
  const reasons = [
    isWaiting ? 'The loop is off. What matches meanwhile fires once it is on.' : trigger.reason,
    failures > 0 && `${counted(failures, 'firing')} failed. ${trigger.last_failure ?? ''}`.trim(),
  ];
  const reason = reasons.filter(Boolean).join(' ') || null;
  const counts = { failures, fire_count, max_fires, last_fired_at: timeOrNull(last_fired_at) };
  return { name, namespace, rule, when: goal, ...does, status, reason, ...counts };
}

// What a session has asked of a model. Its provider bills that apart, so no cap here counts it.
import { z } from 'zod';
import type { BooksView, Sheet, Stamp } from './books.ts';
import { timeAt } from './clock.ts';
import { marks } from './keys.ts';
import type { Time } from './rolling-window.ts';

export const usageSchema = z.object({
  requests: z.int(),
  input_tokens: z.int(),
  output_tokens: z.int(),
  thought_tokens: z.int(),
});
export type Usage = z.output<typeof usageSchema>;

export const NO_USAGE: Usage = { requests: 0, input_tokens: 0, output_tokens: 0, thought_tokens: 0 };

export function addUsage(one: Usage, other: Usage, sign: 1 | -1 = 1): Usage {
  return {
    requests: one.requests + sign * other.requests,
    input_tokens: one.input_tokens + sign * other.input_tokens,
    output_tokens: one.output_tokens + sign * other.output_tokens,
    thought_tokens: one.thought_tokens + sign * other.thought_tokens,
  };
}

export const tokensIn = (usage: Usage) => usage.input_tokens + usage.output_tokens + usage.thought_tokens;

export function usageOf(books: Pick<BooksView, 'get'>, sessionId: string): Usage {
  const kept = books.get('marks', marks.modelUsage(sessionId));
  return kept ? usageSchema.parse(JSON.parse(kept.value)) : NO_USAGE;
}

export function countUsage(sheet: Sheet, sessionId: string, usage: Usage): void {
  const value = JSON.stringify(addUsage(usageOf(sheet, sessionId), usage));
  sheet.put('marks', marks.modelUsage(sessionId), { value });
}

const dayOf = (time: number) => Math.floor(time / 86_400_000);

/** What an agent, or with null the operator, has used on plain language in this day by UTC. */
export function translationUsageOf(books: Pick<BooksView, 'get'>, agentId: string | null, time: Time): Usage {
  const kept = books.get('marks', marks.translationUsage(agentId));
  const last = kept && z.object({ day: z.int(), usage: usageSchema }).parse(JSON.parse(kept.value));
  const today = dayOf(time.now);
  return last && (last.day > today ? dayOf(time.setBackAt) : last.day) >= today ? last.usage : NO_USAGE;
}

export function countTranslation(sheet: Sheet, more: Usage, { agent_id, at }: Stamp): void {
  const usage = addUsage(translationUsageOf(sheet, agent_id, timeAt(sheet, at)), more);
  sheet.put('marks', marks.translationUsage(agent_id), { value: JSON.stringify({ day: dayOf(at), usage }) });
}

export const usageView = usageSchema.extend({
  total_tokens: z.int(),
  outside_allowance: z
    .literal(true)
    .describe("The model's provider bills tokens apart: no USDC cap counts them"),
});

export function viewUsage(usage: Usage): z.input<typeof usageView> {
  return { ...usage, total_tokens: tokensIn(usage), outside_allowance: true };
}

import { z } from 'zod';
import { amountText } from './amount.ts';
import type { Runway } from './runway.ts';

export const budgetSchema = z.object({
  session_cap: amountText,
  per_call_cap: amountText,
  settled: amountText,
  held: amountText,
  available: amountText,
});
export type Budget = z.infer<typeof budgetSchema>;

/** A session's budget and forecast. Every reply that involves a session includes them. */
export interface BudgetStatus {
  budget: Budget;
  runway: Runway;
}

/** What every operation answers, over every interface. A refusal may still carry data, such as the attempt. */
export type Reply<Data = unknown> = Partial<BudgetStatus> & { cache_ref?: string } & (
    | { ok: true; code: string; data: Data; message?: string }
    | { ok: false; code: string; data: Data | null; message: string }
  );

export function ok<Data>(data: Data, status?: BudgetStatus): Reply<Data> {
  return { ok: true, code: 'OK', data, ...status };
}

export function refused(code: string, message: string): Reply<never> {
  return { ok: false, code, data: null, message };
}

import { z } from 'zod';
import { amountText } from './amount.ts';
import type { Runway } from './runway.ts';

/** What can bound spending, in words for a person. */
export const LIMIT_NAMES = {
  session_cap: 'session cap',
  budget: "agent's budget",
  agent_daily_cap: "agent's daily cap",
  monthly_cap: "agent's monthly cap",
  permit_daily_cap: "permit's daily cap",
  payee_daily_cap: "payee's daily cap",
  wallet_daily_cap: "wallet's daily cap",
  wallet_monthly_cap: "wallet's monthly cap",
  wallet_balance: "wallet's balance",
};
export type LimitName = keyof typeof LIMIT_NAMES;
export const limitName = z.enum(
  Object.keys(LIMIT_NAMES).filter((name): name is LimitName => name in LIMIT_NAMES),
);

export const budgetSchema = z.object({
  session_cap: amountText,
  per_call_cap: amountText,
  settled: amountText,
  held: amountText,
  available: amountText,
  spendable: amountText.describe('The least that is left under any cap or budget, or in the wallet'),
  limited_by: limitName,
});
export type Budget = z.infer<typeof budgetSchema>;

/** As a transcript keeps it. An earlier Governor wrote it without the last two fields. */
export const storedBudgetSchema = budgetSchema.partial({ spendable: true, limited_by: true });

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

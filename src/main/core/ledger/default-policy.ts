import type { Policy } from './records.ts';

/** Journals rely on these for a network whose policy was never set, so changing them needs a migration. */
export const DEFAULT_POLICY: Policy = {
  per_call_cap: 3_000n,
  session_cap: 10_000n,
  minute_cap: 500_000n,
  agent_daily_cap: 1_000_000n,
  payee_daily_cap: 1_000_000n,
  wallet_daily_cap: 5_000_000n,
  wallet_monthly_cap: null,
  approval_above: null,
  time_zone: 'UTC',
};

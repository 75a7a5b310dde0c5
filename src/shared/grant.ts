import { z } from 'zod';
import { amount } from './amount.ts';
import { type Network, networkName, PLAY_NETWORKS } from './networks.ts';

/** What an agent has unless it is given something else. Entries of format 1 rely on these for the fields that they lack. */
export const PLAY_MONEY_ONLY = {
  networks: [...PLAY_NETWORKS] as Network[],
  services: null,
  per_call_cap: null,
  session_cap: null,
  daily_cap: null,
  expires_at: null,
  governance: false,
  budget: null,
  overrides_policy: false,
  monthly_cap: null,
  providers: [] as string[],
  tools: null,
  default_network: null,
  tags: [] as string[],
};

const ONE_USDC = 1_000_000n;

/** The per-call cap of an agent that is given a budget and no such cap. */
export const perCallCapFor = (budget: bigint) => (budget < ONE_USDC ? budget : ONE_USDC);

/** A cap of the policy that is lower than what an agent was given. */
export const bindingCap = z.object({
  network: networkName,
  cap: z.enum([
    'per_call_cap',
    'session_cap',
    'agent_daily_cap',
    'minute_cap',
    'payee_daily_cap',
    'wallet_daily_cap',
    'wallet_monthly_cap',
  ]),
  amount: amount.describe('The cap before any raise'),
  needed: amount.describe('The least that lets the agent reach its own limits'),
});
export type BindingCap = z.output<typeof bindingCap>;

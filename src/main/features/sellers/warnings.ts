// What would still stop a purchase that the operator has just allowed.
import { formatUsdc } from '../../../shared/amount.ts';
import type { Network } from '../../../shared/networks.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';

const CAPS = {
  per_call_cap: 'per-call cap',
  session_cap: 'session cap',
  minute_cap: 'per-minute cap',
  agent_daily_cap: "agent's 24-hour cap",
  payee_daily_cap: "seller's 24-hour cap",
  wallet_daily_cap: "wallet's 24-hour cap",
} as const;

export async function warningsFor(ledger: Ledger, network: Network, price: bigint): Promise<string[]> {
  const [policy, ready] = await Promise.all([ledger.policy(network), ledger.readyNetworks()]);
  const passed = Object.entries(policy).flatMap(([field, cap]) =>
    isCap(field) && cap !== null && price > cap ? `the ${CAPS[field]} of ${formatUsdc(cap)}` : [],
  );
  const warnings = ready.includes(network)
    ? []
    : [`Nothing can be paid on ${network} until it is on and has a wallet.`];
  if (passed.length > 0) {
    const caps = new Intl.ListFormat('en-GB').format(passed);
    warnings.push(`${formatUsdc(price)} USDC is above ${caps}, so the policy refuses that price.`);
  }
  return warnings;
}

const isCap = (field: string): field is keyof typeof CAPS => field in CAPS;

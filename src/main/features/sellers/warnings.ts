// What would still stop a purchase that the operator has just allowed.
import { z } from 'zod';
import { formatUsdc } from '../../../shared/amount.ts';
import {
  type Chain,
  CHAINS,
  chainsOn,
  isPublic,
  isSameChain,
  type Network,
  refOf,
} from '../../../shared/networks.ts';
import { LIMIT_NAMES } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { familyOf } from '../../payments/families.ts';

export const warningsField = z.array(z.string()).describe('What would stop a purchase, or was left out');

const CAPS = [
  ['per_call_cap', 'per-call cap'],
  ['session_cap', LIMIT_NAMES.session_cap],
  ['minute_cap', 'per-minute cap'],
  ['agent_daily_cap', LIMIT_NAMES.agent_daily_cap],
  ['payee_daily_cap', LIMIT_NAMES.payee_daily_cap],
  ['wallet_daily_cap', LIMIT_NAMES.wallet_daily_cap],
] as const;

const listOf = (items: string[], type: Intl.ListFormatType) =>
  new Intl.ListFormat('en-GB', { type }).format(items);

export async function chainsThatAreOn(ledger: Pick<Ledger, 'networkSetups'>): Promise<Chain[]> {
  const setups = await ledger.networkSetups();
  const ready = setups.filter(({ enabled, wallet }) => enabled && wallet !== null);
  return CHAINS.filter(
    (chain) => !isPublic(chain.network) || ready.some((setup) => isSameChain(setup, refOf(chain))),
  );
}

export async function warningsFor(
  ledger: Ledger,
  { network, price, pay_to }: { network: Network; price: bigint; pay_to: string | null },
): Promise<string[]> {
  const [policy, on] = await Promise.all([ledger.policy(network), chainsThatAreOn(ledger)]);
  const warnings: string[] = [];
  const chains = chainsOn(network).filter(
    (chain) => pay_to === null || familyOf(chain).canonicalAddress(pay_to),
  );
  if (!chains.some((chain) => on.includes(chain))) {
    const names = listOf(
      chains.map(({ title }) => title),
      'disjunction',
    );
    warnings.push(`No chain that is on can pay it. Turn on ${names} on ${network}, with a wallet.`);
  }
  const passed = CAPS.filter(([field]) => price > policy[field]);
  if (passed.length > 0) {
    const caps = listOf(
      passed.map(([field, name]) => `the ${name} of ${formatUsdc(policy[field])}`),
      'conjunction',
    );
    const isLiftedByBudget = passed.every(([field]) => /^(per_call|session|agent)/.test(field));
    const outcome = isLiftedByBudget ? 'only an agent with a budget can pay' : 'no agent can pay';
    warnings.push(`${formatUsdc(price)} USDC is above ${caps}, so ${outcome} that price.`);
  }
  return warnings;
}

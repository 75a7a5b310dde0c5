import { formatUsdc } from '../../../shared/amount.ts';
import { GovernorError } from '../../../shared/errors.ts';
import { chainArguments, chainLabel, chainOf, type PublicChainRef } from '../../../shared/networks.ts';
import type { NetworkSetup } from './records.ts';

/** Why a purchase may not go on: a code for programs, and the cause and next step for people. */
export interface Refusal {
  code: Uppercase<string>;
  reason: string;
}

export function refusalError({ code, reason }: Refusal): GovernorError {
  return new GovernorError(code, reason);
}

export function passphraseRequired(): GovernorError {
  return new GovernorError(
    'PASSPHRASE_REQUIRED',
    'This needs the passphrase. Unlock the control room, or give it to the command at its prompt or with --passphrase-stdin.',
  );
}

export function passphraseNotSet(): GovernorError {
  return new GovernorError(
    'PASSPHRASE_NOT_SET',
    'Nothing about a public network can be set before a passphrase exists. Set one under Wallets, or with `governor passphrase set`.',
  );
}

/** `setups` are those of its network. */
export function setupRefusal(on: PublicChainRef, setups: readonly NetworkSetup[]): Refusal {
  const isOn = setups.some(({ chain, enabled }) => enabled && chain === on.chain);
  const [lack, command] = isOn ? ['has no wallet', 'wallet create'] : ['is off', 'network enable'];
  // The network's name alone would be untrue while another of its chains is in use.
  const name = setups.some(({ chain }) => chain !== on.chain) ? chainOf(on).title : chainLabel(on);
  return {
    code: 'PAYMENT_SETUP_REQUIRED',
    reason: `${name} ${lack}. The operator can set it up under Wallets, or with: governor ${command} ${chainArguments(on)}`,
  };
}

export function unknownService(serviceId: string): Refusal {
  return {
    code: 'UNKNOWN_SERVICE',
    reason: `"${serviceId}" is not a service that this session may buy. list_services gives those that are.`,
  };
}

export function priceRise(amount: bigint, maxAmount: bigint): Refusal | null {
  if (amount <= maxAmount) return null;
  return {
    code: 'PRICE_CHANGED',
    reason: `The seller now asks ${formatUsdc(amount)} USDC, above its listed ${formatUsdc(maxAmount)}. Nothing was signed.`,
  };
}

/** No rule can break one of these. Rows that were edited, or an entry that was forged, can. */
export function invariant(holds: boolean, otherwise: string): asserts holds {
  if (!holds) throw inconsistency(otherwise);
}

export function inconsistency(finding: string): GovernorError {
  return new GovernorError(
    'LEDGER_TAMPERED',
    `The ledger contradicts itself: ${finding}. Run: governor audit verify`,
  );
}

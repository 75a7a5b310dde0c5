import type { Network } from '../../shared/networks.ts';

export const NETWORK_NAMES: Record<Network, string> = {
  sandbox: 'Sandbox',
  local: 'Local',
  devnet: 'Test money',
  mainnet: 'Real money',
};

export const NETWORK_NOTES: Record<Network, string> = {
  sandbox: 'Simulated sellers and play money. Nothing is signed.',
  local: 'Play money in real signed transactions, on Solana and Base chains inside this app.',
  devnet: 'Test USDC on the public test chains of Solana and Base.',
  mainnet: 'Payments cannot be undone.',
};

/** "TURN_LIMIT" becomes "Turn limit". */
export function sentenceCase(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).toLowerCase().replaceAll('_', ' ');
}

// The keys of rows that have no single name of their own.
import type { Network } from '../../../shared/networks.ts';
import type { Account } from './records.ts';

/** The key of the one row of `freezes`, and of `settings`. */
export const ONLY_ROW = 'all';

/** The key of `services`, `permits` and `wallet_checks`. */
export const keyOn = (network: Network, name: string) => `${network}/${name}`;

/** The key of `guards`. Null is the operator. */
export const ownerKey = (agentId: string | null) => (agentId === null ? 'operator' : `agent/${agentId}`);
export const ownerOfKey = (key: string) => (key === ownerKey(null) ? null : key.slice(ownerKey('').length));

/** The key of `totals`. Only a session's leaves out the network, so play money never mixes with real. */
export function accountKey({ kind, network, name }: Account): string {
  if (kind === 'session') return `session/${name}`;
  return kind === 'wallet' ? `wallet/${network}` : `${kind}/${network}/${name}`;
}

export const walletAccount = (network: Network): Account => ({ kind: 'wallet', network, name: network });

/** The keys of `requests`: the three ways in which a repeated request finds its purchase. */
export const requestKey = {
  inSession: (sessionId: string, fingerprint: string) => `session/${sessionId}/${fingerprint}`,
  idempotency: (agentId: string, key: string) => `key/${agentId}/${key}`,
  /** For a purchase that was rebuilt from the chain. */
  memo: (network: Network, memo: string) => `memo/${network}/${memo}`,
};

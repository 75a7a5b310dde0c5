// What each network's wallets held when they were last read, for replies that cannot wait for a node.
import { type ChainNetwork, isPublic, type Network } from '../../../shared/networks.ts';
import type { KnownFunds } from '../../core/ledger/funds.ts';
import { walletAccount } from '../../core/ledger/keys.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Chains } from './chains.ts';

const FRESH_MS = 30_000;
/** After these, the wallets or their balances are others than purchases alone would leave. */
const OUTDATING = new Set(['NETWORK_SET', 'TRANSFER_ENDED', 'UNKNOWN_OUTFLOW']);

export function createBalances(ledger: Ledger, chains: Chains, now: () => number) {
  const readings = new Map<Network, { at: number; done: Promise<void>; funds: KnownFunds | null }>();
  ledger.onCommit((entries) => {
    if (readings.size > 0 && entries.some(({ kind }) => OUTDATING.has(kind))) readings.clear();
  });

  async function read(network: ChainNetwork): Promise<KnownFunds | null> {
    const wallets = isPublic(network)
      ? (await chains.setupsOn(network)).filter(({ enabled, wallet }) => enabled && wallet !== null)
      : await chains.runningLocally();
    if (wallets.length === 0) return null;
    const { totals } = await ledger.accountState(walletAccount(network));
    const amounts = wallets.map(async (on) => {
      const { node, wallet } = await chains.open(on);
      const { usdc, frozen } = await node.balances(wallet);
      return frozen ? 0n : usdc;
    });
    return { totals, usdc: (await Promise.all(amounts)).reduce((sum, usdc) => sum + usdc, 0n) };
  }

  /** Reads the wallets again unless that was done lately. Never throws. */
  function refresh(network: Network): Promise<void> {
    const last = readings.get(network);
    if (network === 'sandbox') return Promise.resolve();
    if (last && Math.abs(now() - last.at) < FRESH_MS) return last.done;
    const done = read(network)
      .catch(() => null)
      .then((funds) => void (next.funds = funds));
    const next = { at: now(), done, funds: last?.funds ?? null };
    readings.set(network, next);
    return done;
  }

  return {
    refresh,
    /** Null while any wallet's balance is unknown. It asks no node. */
    lastKnown: (network: Network) => readings.get(network)?.funds ?? null,
  };
}

import { LRUCache } from 'lru-cache';
import { type ChainNetwork, isPublic } from '../../../shared/networks.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import type { Chains } from '../wallets/chains.ts';
import type { CauseParts } from './causes.ts';

const LONGEST_WAIT_MS = 2_000;
/** The inbox is read as often as once a second, which a public node would not bear. */
const PUBLIC_READING_MS = 10_000;

/** Gives the last balance that was read when the node is slow or down. */
export function createFunds(chains: Chains): CauseParts['fundsFor'] {
  const known = new Map<ChainNetwork, bigint>();
  const readings = new LRUCache<ChainNetwork, Promise<unknown>>({ max: 10, ttl: PUBLIC_READING_MS });

  async function read(network: ChainNetwork): Promise<void> {
    const { node, wallet } = await chains.open(network);
    known.set(network, (await node.balances(wallet)).usdc);
  }

  return async ({ network }) => {
    const reading = readings.get(network) ?? waitAtMost(LONGEST_WAIT_MS, read(network)).catch(() => {});
    if (isPublic(network) && !readings.has(network)) readings.set(network, reading);
    await reading;
    return known.get(network);
  };
}

import { type ChainNetwork, chainKey, type ChainRef, isPublic } from '../../../shared/networks.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import type { Chains } from '../wallets/chains.ts';
import { walletsOn } from '../wallets/wallets-on.ts';

const LONGEST_WAIT_MS = 2_000;
/** The inbox is read as often as once a second, which a public node would not bear. */
const PUBLIC_READING_MS = 10_000;

/** The fullest of the wallets that a refusal names. Undefined if it names none, or no node has said. */
export type FundsFor = (network: ChainNetwork, refusal: string) => Promise<Funds | undefined>;

export interface Funds extends ChainRef {
  wallet: string;
  usdc: bigint;
  native: bigint;
}

export function createFunds(chains: Chains, now: () => number): FundsFor {
  const known = new Map<string, Funds>();
  const readings = new Map<string, { at: number; done: Promise<unknown> }>();

  async function read(on: ChainRef): Promise<void> {
    const { network, chain, node, wallet } = await chains.open(on);
    const { usdc, native } = await node.balances(wallet);
    known.set(chainKey(on), { network, chain, wallet, usdc, native });
  }

  /** Gives the last balance that was read when the node is slow or down. */
  async function fundsOn(on: ChainRef): Promise<Funds[]> {
    let reading = readings.get(chainKey(on));
    if (!reading || Math.abs(now() - reading.at) >= (isPublic(on.network) ? PUBLIC_READING_MS : 1)) {
      reading = { at: now(), done: waitAtMost(LONGEST_WAIT_MS, read(on)).catch(() => {}) };
      readings.set(chainKey(on), reading);
    }
    await reading.done;
    const funds = known.get(chainKey(on));
    return funds ? [funds] : [];
  }

  return async (network, refusal) => {
    const named = (await walletsOn(chains, network)).filter(({ wallet }) => refusal.includes(wallet));
    const all = (await Promise.all(named.map(fundsOn))).flat();
    return all.toSorted((one, other) => Number(other.usdc - one.usdc))[0];
  };
}

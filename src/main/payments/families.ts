// The one list of chain families. Each names its own schemes.
import type { Chain } from '../../shared/networks.ts';
import type { Clock } from '../platform/timing/clock.ts';
import { solana } from './solana/family.ts';
import type { PaymentFamily, Scheme } from './x402/scheme.ts';

const FAMILIES: readonly PaymentFamily[] = [solana];

export function familyOf(chain: Chain): PaymentFamily {
  const family = FAMILIES.find(({ name }) => name === chain.family);
  if (!family) throw new Error(`No chain family is named ${chain.family}.`);
  return family;
}

export function schemeOf(chain: Chain, name: string): Scheme {
  const scheme = familyOf(chain).schemes.find((one) => one.name === name);
  if (!scheme) throw new Error(`The chain ${chain.name} has no scheme named ${name}.`);
  return scheme;
}

export const connect = (chain: Chain, url: string, clock?: Clock) =>
  familyOf(chain).connect(chain, url, clock);

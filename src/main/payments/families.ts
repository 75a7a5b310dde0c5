// The one list of chain families. Each names its own schemes.
import { invalid } from '../../shared/errors.ts';
import { type Chain, type ChainNetwork, chainsOn } from '../../shared/networks.ts';
import type { KnownChain } from '../core/chain/family.ts';
import type { Clock } from '../platform/timing/clock.ts';
import { evm } from './evm/family.ts';
import { solana } from './solana/family.ts';
import type { PaymentFamily, PaymentMethod, Scheme } from './x402/scheme.ts';

export const FAMILIES: readonly PaymentFamily[] = [solana, evm];

export function familyOf(chain: Chain): PaymentFamily {
  const family = FAMILIES.find(({ name }) => name === chain.family);
  if (!family) throw new Error(`No chain family is named ${chain.family}.`);
  return family;
}

export function methodsOf(chain: Chain): PaymentMethod[] {
  const family = familyOf(chain);
  return family.schemes.map((scheme) => ({ chain, family, scheme }));
}

export const methodsOn = (network: ChainNetwork) => chainsOn(network).flatMap(methodsOf);

export function schemeOf(chain: Chain, name: string): Scheme {
  const scheme = familyOf(chain).schemes.find((one) => one.name === name);
  if (!scheme) throw new Error(`The chain ${chain.name} has no scheme named ${name}.`);
  return scheme;
}

/** An address of any family in its canonical form. Other text is given back as it is. */
export const asShown = (text: string) =>
  FAMILIES.flatMap((family) => family.canonicalAddress(text) ?? [])[0] ?? text;

/** A payee that the operator typed, in its canonical form. */
export function payeeOn(network: ChainNetwork, text: string): string {
  const families = [...new Set(chainsOn(network).map(familyOf))];
  const [address] = families.flatMap((family) => family.canonicalAddress(text) ?? []);
  if (address !== undefined) return address;
  throw invalid(`pay_to must be a ${families.map(({ title }) => title).join(' or ')} address.`);
}

export const connect = (chain: KnownChain, url: string, clock?: Clock) =>
  familyOf(chain).connect(chain, url, clock);

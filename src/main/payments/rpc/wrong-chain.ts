import { GovernorError } from '../../../shared/errors.ts';
import type { KnownChain } from '../../core/chain/family.ts';

/** A URL can come to lead to another chain between any two calls. */
export const chainChanged = () =>
  new GovernorError('WRONG_CHAIN', 'The chain at the RPC URL changed while it was read. Try again.');

export const notTheWatchedChain = () =>
  new GovernorError('WRONG_CHAIN', 'The chain at the RPC URL is not the one that was being watched.');

/** A signature for one local chain can be good on another, so nothing may be built on what another says. */
export function checkedLocalId({ localId }: KnownChain, identity: string): string {
  if (localId === undefined || localId === identity) return identity;
  throw notTheWatchedChain();
}

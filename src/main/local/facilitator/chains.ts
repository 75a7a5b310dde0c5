// The chains that the facilitator can settle on.
import { join } from 'node:path';
import { chainOn } from '../../../shared/networks.ts';
import { openPlayKey } from '../../core/custody/play-key.ts';
import { familyOf } from '../../payments/families.ts';
import { type Clock, systemClock } from '../../platform/timing/clock.ts';
import { ADMIN } from '../base/admin.ts';
import type { LocalBase } from '../base/local-base.ts';
import type { SettledChain } from '../settlement.ts';

/** `directory` holds the fee payer's key, which needs SOL. */
export function onSolana(directory: string, chainUrl: string, clock: Clock = systemClock): SettledChain {
  const feePayer = openPlayKey(join(directory, 'wallet.json'), familyOf);
  return {
    chain: chainOn('local', 'solana'),
    signer: feePayer.address,
    schemes: { exact: { feePayer: feePayer.address } },
    extensions: [],
    open: async () => (await import('../solana/settlement.ts')).createSettlement(feePayer, chainUrl, clock),
  };
}

/** It sends as the chain's administrator, so there is no key that could be used on a public network. */
export const onBase = (base: LocalBase): SettledChain => ({
  chain: chainOn('local', 'base'),
  signer: ADMIN,
  schemes: { exact: {}, upto: { facilitatorAddress: ADMIN } },
  extensions: ['eip2612GasSponsoring'],
  open: async () => (await import('../base/settlement.ts')).createSettlement(base),
});

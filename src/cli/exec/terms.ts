import type { Network } from '../../shared/networks.ts';

/** A token still ends if its command is killed before it can end it. */
export const USUAL_LIFETIME = '24h';

export interface Terms {
  budget?: string;
  for: string;
  providers?: string;
  network?: Network;
  raisePolicy?: boolean;
}

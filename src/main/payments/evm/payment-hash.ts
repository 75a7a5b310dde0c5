import type { Chain } from '../../../shared/networks.ts';
import { digestOf } from '../../platform/digest.ts';

/** The same for every authorization that shares a nonce, since only one of them can land. */
export const paymentHashOf = ({ caip2 }: Chain, { payer, nonce }: { payer: string; nonce: string }) =>
  digestOf([caip2, payer, nonce].join(' '));

import type { Verdict } from '../../../shared/commerce.ts';

/** The verdict that keeps a hold. `msLeft` is about how long until the chain can say more, if that is known. */
export const uncertain = (reason: string, msLeft: number | null = null): Verdict & { state: 'open' } => ({
  state: 'open',
  code: 'PAYMENT_UNCERTAIN',
  reason,
  msLeft,
});

export const OTHER_CHAIN =
  'The payment was made for another chain than the one at the RPC URL. Only that chain can say what became of it.';
export const OTHER_RECEIPT =
  "The seller's receipt is for some other transaction. The payment is not on the chain yet, and could still land.";

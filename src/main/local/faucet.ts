// The one method that both local chains add to their JSON-RPC, so that any process can fund a wallet.
import { z } from 'zod';
import { formatUsdc, positiveAmount } from '../../shared/amount.ts';

export const FAUCET_METHOD = 'governor_fund';

/** Far below the 64 bits in which Solana counts the supply. */
const MAX_AMOUNT = 1_000_000_000_000n;

export const faucetAmount = positiveAmount.refine((amount) => amount <= MAX_AMOUNT, {
  error: `must be at most ${formatUsdc(MAX_AMOUNT)} USDC`,
});

/** An address, an amount of USDC, and whether to add one of the coin that pays fees. */
export const faucetParams = (address: z.ZodType<string>) => z.tuple([address, faucetAmount, z.boolean()]);

// The fields and replies that the buyer's and the vendor's transfer operations share.
import { z } from 'zod';
import { amountText, positiveAmount } from '../../../shared/amount.ts';
import { boundedText, timeText } from '../../../shared/fields.ts';
import { chainNetworkName, explorerUrl } from '../../../shared/networks.ts';
import { ok, type Reply } from '../../../shared/reply.ts';
import type { Transfer } from './transfer-service.ts';

export const withdrawalFields = {
  to: z.string().trim().max(64).describe("The recipient's wallet address"),
  amount: positiveAmount.describe('In atomic USDC, or in lamports for SOL'),
  asset: z.enum(['usdc', 'sol']).default('usdc'),
  idempotency_key: boundedText(128)
    .optional()
    .describe(
      'With the same key again, nothing more is sent. With none, the same withdrawal is refused for an hour',
    ),
};

/** `own` has the kinds of transfer that one side makes, and any field that only it has. */
export const transferViewWith = <Own extends z.ZodRawShape>(own: Own) =>
  z.object({
    transfer_id: z.string(),
    network: chainNetworkName,
    chain: z.string(),
    ...own,
    destination: z.string(),
    amount: amountText.describe('In atomic USDC, or in lamports for SOL'),
    status: z.enum(['AUTHORIZING', 'SETTLED', 'RELEASED']),
    reason: z.string().nullable(),
    receipt: z.string().nullable(),
    explorer_url: z.string().nullable(),
    created_at: z.iso.datetime(),
  });

export function viewTransfer<Kind>(transfer: Transfer & { kind: Kind }) {
  const { id, network, chain, destination, amount, status, reason, receipt } = transfer;
  const kind: Kind = transfer.kind;
  const explorer_url = receipt && explorerUrl(network, 'tx', receipt, chain);
  const state = { status, reason, receipt, explorer_url, created_at: timeText(transfer.created_at) };
  return { transfer_id: id, network, chain, kind, destination, amount: amount.toString(), ...state };
}

/** `listCommand` is where to see how an open transfer ends. */
export function transferReply<View extends Pick<Transfer, 'status' | 'reason'>>(
  data: View,
  listCommand: string,
): Reply<View> {
  if (data.status === 'SETTLED') return ok(data);
  if (data.status === 'RELEASED')
    return { ok: false, code: 'PAYMENT_FAILED', data, message: data.reason ?? '' };
  const message = `${data.reason ?? 'It has not been seen on the chain yet.'} Do not repeat it: it will settle or expire. See: governor ${listCommand}`;
  return { ok: false, code: 'TRANSFER_PENDING', data, message };
}

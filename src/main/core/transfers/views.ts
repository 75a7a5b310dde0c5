// The fields and replies that the buyer's and the vendor's transfer operations share.
import { z } from 'zod';
import { amountText, positiveAmount } from '../../../shared/amount.ts';
import { invalid } from '../../../shared/errors.ts';
import { boundedText, timeText } from '../../../shared/fields.ts';
import {
  type Asset,
  chainNetworkName,
  chainOf,
  type ChainRef,
  coinAsset,
  explorerUrl,
} from '../../../shared/networks.ts';
import { ok, type Reply } from '../../../shared/reply.ts';
import type { FamilyOf } from '../custody/key.ts';
import type { Transfer } from './transfer-service.ts';

const UNITS = 'In atomic USDC, or in lamports or wei for a coin';

export const withdrawalFields = {
  to: z.string().trim().max(64).describe("The recipient's wallet address"),
  amount: positiveAmount.describe(UNITS),
  asset: z
    .enum(['usdc', ...coinAsset.options])
    .default('usdc')
    .describe("USDC, or the chain's own coin"),
  idempotency_key: boundedText(128)
    .optional()
    .describe(
      'With the same key again, nothing more is sent. With none, the same withdrawal is refused for an hour',
    ),
};

/** The address is made canonical, so that a repeat in another letter case is known for one. */
export function withdrawalOf(
  familyOf: FamilyOf,
  on: ChainRef,
  { to, amount, asset }: { to: string; amount: bigint; asset: Asset },
) {
  const chain = chainOf(on);
  if (asset !== 'usdc' && asset !== chain.coin.asset)
    throw invalid(
      `A wallet on ${chain.title} holds no ${asset}. The asset must be usdc or ${chain.coin.asset}.`,
    );
  const kind = asset === 'usdc' ? ('usdc' as const) : ('sol' as const);
  return { kind, destination: familyOf(chain).canonicalAddress(to) ?? to, amount };
}

/** `own` has the kinds of transfer that one side makes, and any field that only it has. */
export const transferViewWith = <Own extends z.ZodRawShape>(own: Own) =>
  z.object({
    transfer_id: z.string(),
    network: chainNetworkName,
    chain: z.string(),
    ...own,
    destination: z.string(),
    amount: amountText.describe(UNITS),
    status: z.enum(['AUTHORIZING', 'SETTLED', 'RELEASED']),
    reason: z.string().nullable(),
    receipt: z.string().nullable(),
    explorer_url: z.string().nullable(),
    created_at: z.iso.datetime(),
  });

export function viewTransfer<Kind>(transfer: Transfer & { kind: Kind }) {
  const { id, network, chain, destination, amount, status, reason, receipt } = transfer;
  const kind: Kind | z.output<typeof coinAsset> =
    transfer.kind === 'sol' ? chainOf(transfer).coin.asset : transfer.kind;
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

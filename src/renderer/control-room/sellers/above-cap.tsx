import { formatUsdc } from '../../../shared/amount.ts';
import type { Network } from '../../../shared/networks.ts';
import { useOperation } from '../../client/operations.ts';
import { Notice } from '../../ui/notice.tsx';

/** Warns of a price that the per-call cap would refuse. */
export function AboveCap({ network, price, refused }: { network: Network; price: string; refused: string }) {
  const cap = useOperation('get_policy', { network }).data?.per_call_cap;
  if (!cap || BigInt(price) <= BigInt(cap)) return null;
  return (
    <Notice tone="warning" title={`That is more than the per-call cap of ${formatUsdc(cap)} USDC`}>
      {refused} are refused until you raise the cap in the <a href="#policy">policy</a>, except for an agent
      with a budget.
    </Notice>
  );
}

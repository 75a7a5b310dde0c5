import { useOperation } from '../../client/operations.ts';
import { useStalled } from '../automation/stalled.tsx';
import { useShortfalls } from '../runway/shortfalls.tsx';
import { useDrifted } from '../schema/drift.tsx';

/** How many things need the operator. The sidebar, the overview and the inbox all count with this. */
export function useNeedsCount(): number {
  const money = useOperation('get_attention', {}).data?.count ?? 0;
  return money + useStalled().length + useShortfalls().length + Math.min(useDrifted().length, 1);
}

export function InboxCount() {
  const count = useNeedsCount();
  return count ? <span className="inbox-count">{count}</span> : null;
}

import type { Network } from '../../../shared/networks.ts';
import { writeRoute } from '../../../shared/routes.ts';
import { count } from '../../../shared/words.ts';
import { useOperation } from '../../client/operations.ts';
import { Usdc } from '../../ui/figures.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';

/** Shows nothing on a network that has had no model call. */
export function ModelCosts({ network }: { network: Network }) {
  const spending = useOperation('list_providers', {}, { throttleMs: 1000 }).data?.spending;
  const { settled = '0', held = '0', calls = 0 } = spending?.find((one) => one.network === network) ?? {};
  if (calls === 0 && held === '0') return null;
  const link = (
    <a className="button" href={`#${writeRoute('purchases', { network, text: 'model:' })}`}>
      See the calls
    </a>
  );
  return (
    <Notice title="Model calls" action={link}>
      So far {count(calls, 'call')} cost <Usdc atomic={settled} /> on <NetworkName network={network} />
      {held !== '0' && (
        <>
          , and <Usdc atomic={held} /> is held
        </>
      )}
      . That counts against the caps. The providers bill it, so none of it leaves the wallet.
    </Notice>
  );
}

import type { Network } from '../../../shared/networks.ts';
import { Time } from '../../ui/figures.tsx';
import { NetworkName } from '../../ui/network.tsx';
import type { SizedColumn } from '../../ui/virtual-table.tsx';

/** A column with the time that a row was created, and its network beneath. */
export function timeColumn(title: string): SizedColumn<{ created_at: string; network: Network }> {
  return {
    title,
    kind: 'number',
    width: 15,
    cell: ({ created_at, network }) => (
      <>
        <Time brief at={created_at} />
        <div className="muted">
          <NetworkName network={network} />
        </div>
      </>
    ),
  };
}

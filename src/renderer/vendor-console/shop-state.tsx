// Whether the shop takes orders. Each network has a shop of its own, and a pause stops only that one.
import type { ChainNetwork } from '../../shared/networks.ts';
import { useAction } from '../client/operations.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { Button } from '../ui/button.tsx';
import { Explained, Notice } from '../ui/notice.tsx';
import { NETWORK_NAMES } from '../ui/words.ts';
import { type Status, useShop, useStatus } from './shop.tsx';

function stateOf({ paused, ready, problems }: Status): [Tone, string] {
  if (paused) return ['warning', 'Paused'];
  if (!ready) return ['bad', 'Buyers cannot pay'];
  return problems.length > 0 ? ['warning', 'Some buyers cannot pay'] : ['good', 'Open for orders'];
}

function PauseButton({ status: { network, paused }, onDone }: { status: Status; onDone: () => unknown }) {
  const change = useAction(paused ? 'vendor_resume' : 'vendor_pause', () => void onDone());
  return (
    <>
      {change.error && (
        <span role="alert">
          <Explained message={change.error.message} />
        </span>
      )}
      <Button
        small
        look={paused ? 'primary' : 'plain'}
        busy={change.isPending}
        onClick={() => change.mutate({ network })}
      >
        {paused ? 'Resume' : 'Pause'} on {NETWORK_NAMES[network]}
      </Button>
    </>
  );
}

export function ShopState() {
  const { data: status, isError, refetch } = useStatus();
  if (!status || isError) return null;
  const [tone, name] = stateOf(status);
  return (
    <div className="row">
      <output>
        <Badge tone={tone}>{name}</Badge>
      </output>
      <PauseButton status={status} onDone={refetch} />
    </div>
  );
}

function OtherShop({ network }: { network: ChainNetwork }) {
  const { data: status, refetch } = useStatus(network);
  if (!status || status.paused) return null;
  return (
    <Notice
      tone="warning"
      title={`The shop on ${NETWORK_NAMES[network]} is not paused`}
      action={<PauseButton status={status} onDone={refetch} />}
    >
      A pause stops only one network.
    </Notice>
  );
}

/** While the shop that is shown is paused, names each public one that is not. */
export function StillOpen({ networks }: { networks: ChainNetwork[] }) {
  const { network: shown } = useShop();
  if (!useStatus().data?.paused) return null;
  return networks.filter((one) => one !== shown).map((one) => <OtherShop key={one} network={one} />);
}

import { explain } from '../../../shared/explain.ts';
import { chainOf, isSameChain } from '../../../shared/networks.ts';
import type { Output } from '../../client/operations.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { Notice } from '../../ui/notice.tsx';
import { useSetups } from '../networks.tsx';
import { EnableNetwork } from '../wallet/network-dialogs.tsx';

type Problem = Output<'get_attention'>['node_problems'][number];

export function NodeProblem({ problem: { stops, reason, cure, ...on } }: { problem: Problem }) {
  const setup = useSetups().find((one) => isSameChain(one, on));
  const name = chainOf(on).title;
  const action = setup?.enabled && (
    <DialogButton dialog={(close) => <EnableNetwork setup={setup} onClose={close} />}>
      Change node
    </DialogButton>
  );
  return stops === 'payments' ? (
    <Notice tone="bad" title={`Agents cannot pay on ${name}`} action={action}>
      {explain(`${reason} ${cure}`).words}
    </Notice>
  ) : (
    <Notice tone="warning" title={`The check of the ${name} wallet is behind`} action={action}>
      {explain(`${reason} Until it catches up, money could leave the wallet unnoticed. ${cure}`).words}
    </Notice>
  );
}

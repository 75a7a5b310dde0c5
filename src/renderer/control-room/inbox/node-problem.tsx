import { useOperation, type Output } from '../../client/operations.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { Notice } from '../../ui/notice.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { EnableNetwork } from '../wallet/network-dialogs.tsx';

type Problem = Output<'get_attention'>['node_problems'][number];

export function NodeProblem({ problem: { network, stops, reason, cure } }: { problem: Problem }) {
  const setup = useOperation('list_networks', {}).data?.networks.find((one) => one.network === network);
  const name = NETWORK_NAMES[network];
  const action = setup?.enabled && (
    <DialogButton dialog={(close) => <EnableNetwork setup={setup} onClose={close} />}>
      Change node
    </DialogButton>
  );
  return stops === 'payments' ? (
    <Notice tone="bad" title={`Agents cannot pay on ${name}`} action={action}>
      {reason} {cure}
    </Notice>
  ) : (
    <Notice tone="warning" title={`The check of the ${name} wallet is behind`} action={action}>
      {reason} Until it catches up, money could leave the wallet unnoticed. {cure}
    </Notice>
  );
}

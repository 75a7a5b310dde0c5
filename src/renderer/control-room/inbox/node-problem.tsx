import { explain } from '../../../shared/explain.ts';
import { isSameChain } from '../../../shared/networks.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { Notice } from '../../ui/notice.tsx';
import { useSetups } from '../networks.tsx';
import { EnableNetwork } from '../wallet/network-dialogs.tsx';
import { type Attention, nodeProblemTitle } from './needs.tsx';

export function NodeProblem({ problem }: { problem: Attention['node_problems'][number] }) {
  const { stops, reason, cure } = problem;
  const setup = useSetups().find((one) => isSameChain(one, problem));
  const action = setup?.enabled && (
    <DialogButton dialog={<EnableNetwork setup={setup} />}>Change node</DialogButton>
  );
  const risk = stops === 'payments' ? '' : ' Until it catches up, money could leave the wallet unnoticed.';
  return (
    <Notice tone={stops === 'payments' ? 'bad' : 'warning'} title={nodeProblemTitle(problem)} action={action}>
      {explain(`${reason}${risk} ${cure}`).words}
    </Notice>
  );
}

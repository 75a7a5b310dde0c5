import { useOperation } from '../../client/operations.ts';
import { Notice } from '../../ui/notice.tsx';
import { ownerTitle, rememberOwner } from '../owners.tsx';
import { forOperator } from '../purchases/outcome.tsx';

/** The tasks and triggers that Governor paused, and triggers that fail. One that was paused on purpose is not here. */
export function useStalled() {
  return useOperation('list_stalled', {}).data?.stalled ?? [];
}

export function stalledNotice(stalled: ReturnType<typeof useStalled>[number]) {
  const { kind, id, agent_id, name, status, reason } = stalled;
  return (
    <Notice key={id} tone="warning">
      <a
        href={kind === 'task' ? '#automation/schedules' : '#automation/loop'}
        onClick={() => rememberOwner(agent_id)}
      >
        The {kind} “{name}” is {status === 'paused' ? 'paused' : 'failing'}
      </a>
      <p className="few-lines">
        {ownerTitle(agent_id)} · {forOperator(reason ?? '')}
      </p>
    </Notice>
  );
}

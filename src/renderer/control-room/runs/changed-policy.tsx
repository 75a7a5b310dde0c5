import { Notice } from '../../ui/notice.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { rememberNetwork } from '../networks.tsx';
import type { Session } from './session.ts';

export function ChangedPolicy({
  title,
  session: { session_id, network },
}: {
  title: string;
  session: Session;
}) {
  const accept = (
    <OperationButton operation="accept_policy" input={{ session_id }}>
      Accept the policy
    </OperationButton>
  );
  return (
    <Notice tone="warning" title={title} action={accept}>
      It cannot be resumed until you accept the{' '}
      <a href="#policy" onClick={() => rememberNetwork(network)}>
        new policy
      </a>{' '}
      for it. Its own cap stays.
    </Notice>
  );
}

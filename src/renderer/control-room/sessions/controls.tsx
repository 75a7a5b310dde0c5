import { useAction } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ConfirmButton, DialogButton } from '../../ui/dialog.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { rememberNetwork } from '../networks.tsx';
import { isBuiltInRun, type Session } from '../runs/built-in.ts';
import { ChangeCap } from '../runway/change-cap.tsx';

function Stop({ session: { session_id } }: { session: Session }) {
  return (
    <ConfirmButton
      button={{ small: true, look: 'danger', children: 'Stop' }}
      danger
      title={`Stop ${session_id}?`}
      does="Stop session"
      operation="stop_session"
      input={{ session_id }}
    >
      <p>
        It buys nothing more, and what waits for your approval is freed. A payment that is already signed
        stays held until the chain ends it.
      </p>
      <p className="muted">Its agent can still open another session. To prevent that, revoke the agent.</p>
    </ConfirmButton>
  );
}

export function SessionControls({ session }: { session: Session }) {
  if (session.status === 'COMPLETED') return null;
  return (
    <>
      <DialogButton small dialog={(close) => <ChangeCap session={session} onClose={close} />}>
        Change cap
      </DialogButton>
      {session.status === 'OPEN' && !isBuiltInRun(session) && <Stop session={session} />}
    </>
  );
}

export function ChangedPolicy({ session }: { session: Session }) {
  const { session_id, network, status, policy_changed } = session;
  const accept = useAction('accept_policy');
  if (!policy_changed || status === 'COMPLETED') return null;
  const button = (
    <Button busy={accept.isPending} onClick={() => accept.mutate({ session_id })}>
      Accept the policy
    </Button>
  );
  return (
    <>
      <Notice tone="warning" title="The policy has changed since this session began" action={button}>
        It cannot be resumed until you accept the{' '}
        <a href="#policy" onClick={() => rememberNetwork(network)}>
          new policy
        </a>{' '}
        for it. Its own cap stays.
      </Notice>
      <ErrorNotice error={accept.error} />
    </>
  );
}

import { DialogButton } from '../../ui/dialog.tsx';
import { ConfirmButton } from '../../ui/operation-button.tsx';
import { isBuiltInRun, type Session } from '../runs/session.ts';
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
      <DialogButton small dialog={<ChangeCap session={session} />}>
        Change cap
      </DialogButton>
      {session.status === 'OPEN' && !isBuiltInRun(session) && <Stop session={session} />}
    </>
  );
}

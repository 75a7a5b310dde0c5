import { useAction } from '../../client/operations.ts';
import { ActionDialog, DialogButton } from '../../ui/dialog.tsx';
import { Facts } from '../../ui/layout.tsx';
import { useGrant, type Agent } from './grant-fields.tsx';
import { Caps, Terms } from './terms.tsx';

function EditAgent({ agent, onClose }: { agent: Agent; onClose: () => void }) {
  const save = useAction('set_agent', onClose);
  const [edits, fields] = useGrant(agent);
  return (
    <ActionDialog
      title={`Edit ${agent.name}`}
      does="Save agent"
      action={save}
      onClose={onClose}
      onSubmit={() => save.mutate({ name: agent.name, ...edits })}
    >
      {fields}
    </ActionDialog>
  );
}

function Revoke({ name, onClose }: { name: string; onClose: () => void }) {
  const revoke = useAction('revoke_agent', onClose);
  return (
    <ActionDialog
      danger
      title={`Revoke ${name}?`}
      does="Revoke for good"
      action={revoke}
      onClose={onClose}
      onSubmit={() => revoke.mutate({ name })}
    >
      <p>Its token stops working at once, and nothing more is signed for it. This cannot be undone.</p>
      <p className="muted">To pause it instead, edit it and untick its networks.</p>
    </ActionDialog>
  );
}

function Confirm({ agent, onClose }: { agent: Agent; onClose: () => void }) {
  const confirm = useAction('confirm_agent', onClose);
  return (
    <ActionDialog
      title={`Confirm ${agent.name}?`}
      does="Confirm agent"
      action={confirm}
      onClose={onClose}
      onSubmit={() => confirm.mutate({ name: agent.name })}
    >
      <p>
        It can act again, with the grant below. If you tightened or revoked it after the backup was made, do
        that again instead.
      </p>
      <Facts facts={{ 'May use': <Terms agent={agent} />, Caps: <Caps agent={agent} /> }} />
    </ActionDialog>
  );
}

export function AgentControls({ agent }: { agent: Agent }) {
  const { name, kind, revoked_at, suspended_at } = agent;
  if (revoked_at !== null) return null;
  const whom = <span className="unseen"> {name}</span>;
  return (
    <>
      {suspended_at !== null && (
        <DialogButton small look="primary" dialog={(close) => <Confirm agent={agent} onClose={close} />}>
          Confirm{whom}
        </DialogButton>
      )}{' '}
      <DialogButton small dialog={(close) => <EditAgent agent={agent} onClose={close} />}>
        Edit{whom}
      </DialogButton>{' '}
      {/* A built-in agent has no token to lose, and could never be brought back. */}
      {kind === 'external' && (
        <DialogButton small look="danger" dialog={(close) => <Revoke name={name} onClose={close} />}>
          Revoke{whom}
        </DialogButton>
      )}
    </>
  );
}

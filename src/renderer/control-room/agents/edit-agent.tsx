import { ConfirmButton, DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { Facts } from '../../ui/layout.tsx';
import { type Agent, useGrant } from './grant-fields.tsx';
import { Caps, Terms } from './terms.tsx';

function EditAgent({ agent, onClose }: { agent: Agent; onClose: () => void }) {
  const [edits, fields] = useGrant(agent);
  return (
    <OperationDialog
      title={`Edit ${agent.name}`}
      does="Save agent"
      operation="set_agent"
      onClose={onClose}
      input={{ name: agent.name, ...edits }}
    >
      {fields}
    </OperationDialog>
  );
}

export function AgentControls({ agent }: { agent: Agent }) {
  const { name, kind, revoked_at, suspended_at } = agent;
  if (revoked_at !== null) return null;
  const whom = <span className="visually-hidden"> {name}</span>;
  return (
    <>
      {suspended_at !== null && (
        <ConfirmButton
          button={{ small: true, look: 'primary', children: <>Confirm{whom}</> }}
          title={`Confirm ${name}?`}
          does="Confirm agent"
          operation="confirm_agent"
          input={{ name }}
        >
          <p>
            It can act again, with the grant below. If you tightened or revoked it after the backup was made,
            do that again instead.
          </p>
          <Facts facts={{ 'May use': <Terms agent={agent} />, Caps: <Caps agent={agent} /> }} />
        </ConfirmButton>
      )}{' '}
      <DialogButton small dialog={(close) => <EditAgent agent={agent} onClose={close} />}>
        Edit{whom}
      </DialogButton>{' '}
      {/* A built-in agent has no token to lose, and could never be brought back. */}
      {kind === 'external' && (
        <ConfirmButton
          danger
          button={{ small: true, look: 'danger', children: <>Revoke{whom}</> }}
          title={`Revoke ${name}?`}
          does="Revoke for good"
          operation="revoke_agent"
          input={{ name }}
        >
          <p>Its token stops working at once, and nothing more is signed for it. This cannot be undone.</p>
          <p className="muted">To pause it instead, edit it and untick its networks.</p>
        </ConfirmButton>
      )}
    </>
  );
}

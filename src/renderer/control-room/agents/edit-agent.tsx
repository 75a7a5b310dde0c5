import { type ReactNode, useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import type { Input } from '../../client/operations.ts';
import { DialogButton, DoneDialog, OperationDialog, useCloseDialog } from '../../ui/dialog.tsx';
import { ExpiryField } from '../../ui/expiry-field.tsx';
import { UsdcField } from '../../ui/fields.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ConfirmButton } from '../../ui/operation-button.tsx';
import { BindingCaps } from './binding-caps.tsx';
import { type Agent, useGrant } from './grant-fields.tsx';
import { NewToken } from './new-token.tsx';
import { Caps, Terms } from './terms.tsx';

interface ChangeProps {
  title: string;
  does: string;
  input: Input<'set_agent'>;
  children: ReactNode;
}

/** Saves an agent's terms, and stays open if the policy would stop it short of them. */
function ChangeAgent(dialog: ChangeProps) {
  const close = useCloseDialog();
  return (
    <OperationDialog
      {...dialog}
      operation="set_agent"
      onDone={(agent) => agent.binding_caps.length === 0 && close()}
      result={(agent) => (
        <DoneDialog title={`${agent.name} is saved`}>
          <BindingCaps agent={agent} />
        </DoneDialog>
      )}
    />
  );
}

function EditAgent({ agent }: { agent: Agent }) {
  const [edits, fields] = useGrant(agent);
  return (
    <ChangeAgent title={`Edit ${agent.name}`} does="Save agent" input={{ name: agent.name, ...edits }}>
      {agent.parent !== null && <p>Whatever you set here, it never has more than {agent.parent} has.</p>}
      {fields}
    </ChangeAgent>
  );
}

function TopUp({ agent: { name, budget, expires_at } }: { agent: Agent }) {
  const [more, setMore] = useState<Pick<Input<'set_agent'>, 'top_up' | 'expires_at'>>({});
  const total = BigInt(budget ?? 0) + BigInt(more.top_up ?? 0);
  return (
    <ChangeAgent title={`Top up or extend ${name}`} does="Save" input={{ name, ...more }}>
      <UsdcField
        label="Add to its budget"
        hint={`That makes ${formatUsdc(total)} USDC in all, with what it has spent.`}
        onChange={(atomic) =>
          setMore({ ...more, top_up: atomic === '0' ? undefined : (atomic ?? undefined) })
        }
      />
      <ExpiryField initial={expires_at} onChange={(at) => setMore({ ...more, expires_at: at })} />
    </ChangeAgent>
  );
}

export function AgentControls({ agent }: { agent: Agent }) {
  const { name, kind, revoked_at, suspended_at } = agent;
  if (revoked_at !== null) return null;
  return (
    <div className="agent-controls">
      {suspended_at !== null && agent.parent === null && (
        <ConfirmButton
          button={{ small: true, look: 'primary', about: name, children: 'Confirm' }}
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
      )}
      {agent.budget !== null && agent.parent === null && (
        <DialogButton small about={name} dialog={<TopUp agent={agent} />}>
          Top up
        </DialogButton>
      )}
      <DialogButton small about={name} dialog={<EditAgent agent={agent} />}>
        Edit
      </DialogButton>
      {kind === 'external' && agent.parent === null && (
        <DialogButton about={`for ${name}`} small dialog={<NewToken name={name} />}>
          New token
        </DialogButton>
      )}
      {/* A built-in agent has no token to lose, and could never be brought back. */}
      {kind === 'external' && <RevokeAgent name={name} />}
    </div>
  );
}

export function RevokeAgent({ name }: { name: string }) {
  return (
    <ConfirmButton
      danger
      button={{ small: true, look: 'danger', about: name, children: 'Revoke' }}
      title={`Revoke ${name}?`}
      does="Revoke for good"
      operation="revoke_agent"
      input={{ name }}
    >
      <p>
        Its token stops working at once, and nothing more is signed for it or its sub-agents. This cannot be
        undone.
      </p>
      <p className="muted">To pause it instead, edit it and untick its networks.</p>
    </ConfirmButton>
  );
}

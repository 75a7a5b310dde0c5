import { useState } from 'react';
import { PLAY_MONEY_ONLY } from '../../../shared/grant.ts';
import type { Output } from '../../client/operations.ts';
import { DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { NameField } from '../../ui/fields.tsx';
import { BindingCaps } from './binding-caps.tsx';
import { useGrant } from './grant-fields.tsx';
import { ShownToken } from './new-token.tsx';

export function AddAgent() {
  const [typedName, setTypedName] = useState('');
  const [edits, fields] = useGrant({ ...PLAY_MONEY_ONLY, tools: [] }, { isOpen: false });
  const ready = (agent: Output<'add_agent'>) => (
    <DoneDialog title={`${agent.name} is ready`}>
      <BindingCaps agent={agent} />
      <ShownToken name={agent.name} token={agent.token} />
    </DoneDialog>
  );

  const name = typedName.trim();
  return (
    <OperationDialog
      title="Add an agent"
      does="Add agent"
      operation="add_agent"
      input={{ name, ...edits }}
      result={ready}
    >
      <NameField
        hint="Shown beside all that it spends, such as research-bot."
        value={typedName}
        onChange={setTypedName}
      />
      {fields}
    </OperationDialog>
  );
}

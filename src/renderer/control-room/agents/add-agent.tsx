import { useState } from 'react';
import { PLAY_MONEY_ONLY } from '../../../shared/grant.ts';
import { useAction } from '../../client/operations.ts';
import { ActionDialog, DoneDialog } from '../../ui/dialog.tsx';
import { nameError, TextField } from '../../ui/fields.tsx';
import { BindingCaps } from './binding-caps.tsx';
import { useGrant } from './grant-fields.tsx';
import { ShownToken } from './new-token.tsx';

export function AddAgent({ onClose }: { onClose: () => void }) {
  const add = useAction('add_agent');
  const [typedName, setTypedName] = useState('');
  const [edits, fields] = useGrant({ ...PLAY_MONEY_ONLY, tools: [] }, { isOpen: false });
  if (add.isSuccess) {
    return (
      <DoneDialog title={`${add.data.name} is ready`} onClose={onClose}>
        <BindingCaps agent={add.data} />
        <ShownToken name={add.data.name} token={add.data.token} />
      </DoneDialog>
    );
  }

  const name = typedName.trim();
  return (
    <ActionDialog
      title="Add an agent"
      does="Add agent"
      action={add}
      onClose={onClose}
      onSubmit={() => add.mutate({ name, ...edits })}
    >
      <TextField
        label="Name"
        hint="Shown beside all that it spends, such as research-bot."
        value={typedName}
        error={nameError(name)}
        onChange={setTypedName}
      />
      {fields}
    </ActionDialog>
  );
}

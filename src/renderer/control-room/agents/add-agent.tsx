import { useState } from 'react';
import { PLAY_MONEY_ONLY } from '../../../shared/grant.ts';
import { useAction } from '../../client/operations.ts';
import { Copyable } from '../../ui/copy.tsx';
import { ActionDialog, DoneDialog } from '../../ui/dialog.tsx';
import { nameError, TextField } from '../../ui/fields.tsx';
import { Notice } from '../../ui/notice.tsx';
import { BindingCaps } from './binding-caps.tsx';
import { ConnectAgent } from './connect-agent.tsx';
import { useGrant } from './grant-fields.tsx';

export function AddAgent({ onClose }: { onClose: () => void }) {
  const add = useAction('add_agent');
  const [typedName, setTypedName] = useState('');
  const [edits, fields] = useGrant({ ...PLAY_MONEY_ONLY, tools: [] });
  if (add.isSuccess) {
    return (
      <DoneDialog title={`${add.data.name} is ready`} onClose={onClose}>
        <BindingCaps agent={add.data} />
        <Notice tone="warning" title="This token is shown only once">
          Governor keeps only its hash. The configuration below includes it.
        </Notice>
        <Copyable text={add.data.token} what="the token" />
        <ConnectAgent name={add.data.name} token={add.data.token} />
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

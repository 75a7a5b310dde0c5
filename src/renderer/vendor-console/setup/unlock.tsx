import { useState } from 'react';
import { useAction, useOperation } from '../../client/operations.ts';
import { ActionDialog, DialogButton } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';

function Unlock({ title, does, onClose }: { title: string; does: string; onClose: () => void }) {
  const unlock = useAction('vendor_unlock', onClose);
  const [keyFile, setKeyFile] = useState('');
  const [passphrase, field] = usePassphrase("Vendor's passphrase");
  return (
    <ActionDialog
      title={title}
      does={does}
      action={unlock}
      onClose={onClose}
      onSubmit={() => unlock.mutate({ key_file: keyFile.trim() || undefined, passphrase })}
    >
      <TextField
        label="Key file"
        hint="The full path of a new file, outside the data directory. Leave it empty to keep the present place."
        value={keyFile}
        onChange={setKeyFile}
      />
      {field}
    </ActionDialog>
  );
}

/** In place of the console, while the set-up cannot be decrypted. */
export function Locked() {
  const action = (
    <DialogButton
      look="primary"
      dialog={(close) => <Unlock title="Unlock the vendor" does="Unlock" onClose={close} />}
    >
      Unlock
    </DialogButton>
  );
  return (
    <Notice tone="bad" title="The vendor is locked" action={action}>
      The file with the key to its set-up is missing or has changed, so nothing is on sale. Put the file back,
      or unlock the vendor with its passphrase.
    </Notice>
  );
}

export function SecretsCard() {
  const setup = useOperation('vendor_setup', {}).data;
  if (!setup?.passphrase_set) return null;
  const move = (
    <DialogButton dialog={(close) => <Unlock title="Move the key file" does="Move it" onClose={close} />}>
      Move the key file
    </DialogButton>
  );
  return (
    <Card title="Stored secrets">
      <Setting actions={move}>
        Endpoint secrets and server URLs are encrypted. The shop starts unattended with the key in{' '}
        <code>{setup.key_file}</code>, so whoever can read that file too can read them.
      </Setting>
    </Card>
  );
}

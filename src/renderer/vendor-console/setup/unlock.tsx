import { useState } from 'react';
import { useOperation } from '../../client/operations.ts';
import { DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';

function Unlock({ title, does }: { title: string; does: string }) {
  const [keyFile, setKeyFile] = useState('');
  const [passphrase, field] = usePassphrase("Vendor's passphrase");
  return (
    <OperationDialog
      title={title}
      does={does}
      operation="vendor_unlock"
      input={{ key_file: keyFile.trim() || undefined, passphrase }}
    >
      <TextField
        label="Key file"
        hint="The full path of a new file, outside the data directory. Leave it empty to keep the present place."
        value={keyFile}
        onChange={setKeyFile}
      />
      {field}
    </OperationDialog>
  );
}

/** In place of the console, while the set-up cannot be decrypted. */
export function Locked() {
  const action = (
    <DialogButton look="primary" dialog={<Unlock title="Unlock the vendor" does="Unlock" />}>
      Unlock
    </DialogButton>
  );
  return (
    <Notice tone="bad" title="The vendor is locked" action={action}>
      The key file that decrypts the shop's settings is missing or has changed, so nothing is on sale. Put the
      file back, or unlock the vendor with its passphrase.
    </Notice>
  );
}

export function SecretsCard() {
  const setup = useOperation('vendor_setup', {}).data;
  if (!setup?.passphrase_set) return null;
  const move = (
    <DialogButton dialog={<Unlock title="Move the key file" does="Move it" />}>
      Move the key file
    </DialogButton>
  );
  return (
    <Card title="Stored secrets">
      <Setting actions={move}>
        Endpoint secrets and server URLs are encrypted. The shop starts unattended with the key in{' '}
        <code>{setup.key_file}</code>. Anyone who can read both that file and the shop's data can read them.
      </Setting>
    </Card>
  );
}

import { useState } from 'react';
import { Button } from '../../ui/button.tsx';
import { ActionDialog, DialogButton, useCloseDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { controlRoom, useRequest, useServer } from '../bridge.ts';
import { useCertificate } from '../server/certificate.tsx';
import { LeaveButton } from '../server/leave.tsx';

function Connect() {
  const [url, setUrl] = useState('');
  const [passphrase, passphraseField] = usePassphrase("The server's passphrase");
  const [ca, certificateField] = useCertificate();
  const connect = useRequest(() => controlRoom.signIn({ url, passphrase, ca }), useCloseDialog());
  return (
    <ActionDialog
      title="Connect to a server"
      does="Connect"
      action={connect}
      onSubmit={() => connect.mutate()}
    >
      <p>
        This computer's own ledger is closed, and kept as it is. Its agents and schedules stop until you
        disconnect.
      </p>
      <TextField
        label="Address"
        placeholder="https://governor.example.com"
        value={url}
        ifEmpty="Type the server's address."
        onChange={setUrl}
      />
      {passphraseField}
      {certificateField}
    </ActionDialog>
  );
}

export function ServerCard() {
  const server = useServer().data;
  const signOut = useRequest(() => controlRoom.signOut());
  if (server?.isIsolated) return null;
  return (
    <Card title="Server">
      {server ? (
        <Setting
          actions={
            <>
              <Button busy={signOut.isPending} onClick={() => signOut.mutate()}>
                Sign out
              </Button>
              <LeaveButton url={server.url} />
            </>
          }
        >
          This window, the tray and the CLI operate <strong>{server.url}</strong>. The ledger and the keys are
          there.
        </Setting>
      ) : (
        <Setting actions={<DialogButton dialog={<Connect />}>Connect to a server</DialogButton>}>
          This computer keeps its own ledger. It can instead control a Governor server on another machine,
          with that server's passphrase.
        </Setting>
      )}
      <ErrorNotice error={signOut.error} />
    </Card>
  );
}

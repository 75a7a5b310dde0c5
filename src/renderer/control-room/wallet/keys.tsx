// A key is made, read and written in the main process. These dialogs see only its address.
import { useMutation } from '@tanstack/react-query';
import { useAction, saveAs } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog, DoneDialog } from '../../ui/dialog.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { openWith } from '../bridge.ts';
import { useBackup } from '../evidence/backups.tsx';
import type { NetworkDialogProps } from './network-dialogs.tsx';

export function CreateWallet({ network, onClose }: NetworkDialogProps) {
  const create = useAction('create_wallet', onClose);
  const [passphrase, field] = usePassphrase();
  return (
    <ActionDialog
      title={`Create a ${NETWORK_NAMES[network]} wallet`}
      does="Create wallet"
      action={create}
      onClose={onClose}
      onSubmit={() => create.mutate({ network, passphrase })}
    >
      <p>Its key is made on this machine, and kept encrypted under your passphrase.</p>
      {field}
    </ActionDialog>
  );
}

export function ImportWallet({ network, onClose }: NetworkDialogProps) {
  const [passphrase, field] = usePassphrase();
  const open = useMutation({ mutationFn: () => openWith('import_wallet', { network, passphrase }) });
  return (
    <ActionDialog
      title={`Import a ${NETWORK_NAMES[network]} key`}
      does="Choose the file"
      action={open}
      onClose={onClose}
      onSubmit={open.mutate}
    >
      <p>It takes a Solana CLI keypair file, and keeps the key encrypted under your passphrase.</p>
      <Notice tone="warning" title="Use this wallet for nothing else">
        Spending from it elsewhere freezes Governor. An agent that can read the file has the wallet, so move
        the file away afterwards.
      </Notice>
      {field}
    </ActionDialog>
  );
}

interface ExportProps extends NetworkDialogProps {
  /** Of a spare key. */
  address?: string;
  passphraseLabel?: string;
}

export function ExportKey({ network, address, passphraseLabel, onClose }: ExportProps) {
  const [passphrase, field] = usePassphrase(passphraseLabel);
  const save = useMutation({
    mutationFn: () =>
      saveAs('export_wallet', { network, address, passphrase }, `governor-${network}-keypair.json`),
  });
  if (save.data) {
    return (
      <DoneDialog title="The key is exported" onClose={onClose}>
        <Notice tone="warning" title={`Saved to ${save.data.path}`}>
          Move it to where no agent can read it.
        </Notice>
      </DoneDialog>
    );
  }
  return (
    <ActionDialog
      danger
      title={`Export the ${NETWORK_NAMES[network]} key`}
      does="Choose where to save"
      action={save}
      onClose={onClose}
      onSubmit={save.mutate}
    >
      <Notice tone="warning" title="The file is not encrypted">
        It is a Solana CLI keypair file. Whoever reads it can take all that is in the wallet, whatever the
        caps. A backup is safer.
      </Notice>
      {field}
    </ActionDialog>
  );
}

export function BackUpPrompt({ backedUp }: { backedUp: boolean }) {
  const backup = useBackup();
  if (backup.data)
    return (
      <Notice tone="good" title={`Backed up to ${backup.data.path}`}>
        Keep a copy on another disk.
      </Notice>
    );
  if (backedUp) return null;
  const button = (
    <Button look="primary" busy={backup.isPending} onClick={() => backup.mutate()}>
      Back up now
    </Button>
  );
  return (
    <>
      <Notice tone="bad" title="Back this wallet up before you fund it" action={button}>
        Its key exists only on this disk, and cannot be recovered. A backup holds it encrypted under your
        passphrase.
      </Notice>
      <ErrorNotice error={backup.error} />
    </>
  );
}

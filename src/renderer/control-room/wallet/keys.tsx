// A key is made, read and written in the main process. These dialogs see only its address.
import { useMutation } from '@tanstack/react-query';
import { chainOf, type ChainRef, type PublicChainRef } from '../../../shared/networks.ts';
import { saveAs } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog, DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { openWith } from '../bridge.ts';
import { useBackup } from '../evidence/backups.tsx';

const keyFileOf = (on: ChainRef) =>
  chainOf(on).family === 'evm'
    ? {
        kind: 'a text file with a private key in hex, as MetaMask shows and imports it',
        name: `${on.chain}-key.txt`,
      }
    : { kind: 'a Solana CLI keypair file', name: 'keypair.json' };

export function CreateWallet({ on }: { on: PublicChainRef }) {
  const [passphrase, field] = usePassphrase();
  return (
    <OperationDialog
      title={`Create a wallet on ${chainOf(on).title}`}
      does="Create wallet"
      operation="create_wallet"
      input={{ ...on, passphrase }}
    >
      <p>Its key is made on this machine, and kept encrypted under your passphrase.</p>
      {field}
    </OperationDialog>
  );
}

export function ImportWallet({ on }: { on: PublicChainRef }) {
  const [passphrase, field] = usePassphrase();
  const open = useMutation({ mutationFn: () => openWith('import_wallet', { ...on, passphrase }) });
  return (
    <ActionDialog
      title={`Import a key for ${chainOf(on).title}`}
      does="Choose the file"
      action={open}
      onSubmit={open.mutate}
    >
      <p>
        It takes {keyFileOf(on).kind}
        {on.chain === 'solana' && ', or a text file with the key as Phantom exports it'}, and keeps the key
        encrypted under your passphrase.
      </p>
      <Notice tone="warning" title="Use this wallet for nothing else">
        Spending from it elsewhere freezes Governor. An agent that can read the file has the wallet, so move
        the file away afterwards.
      </Notice>
      {field}
    </ActionDialog>
  );
}

interface ExportProps {
  on: PublicChainRef;
  /** Of a spare key. */
  address?: string;
  passphraseLabel?: string;
}

export function ExportKey({ on, address, passphraseLabel }: ExportProps) {
  const [passphrase, field] = usePassphrase(passphraseLabel);
  const save = useMutation({
    mutationFn: () =>
      saveAs('export_wallet', { ...on, address, passphrase }, `governor-${on.network}-${keyFileOf(on).name}`),
  });
  if (save.data) {
    return (
      <DoneDialog title="The key is exported">
        <Notice tone="warning" title={`Saved to ${save.data.path}`}>
          Move it to where no agent can read it.
        </Notice>
      </DoneDialog>
    );
  }
  return (
    <ActionDialog
      danger
      title={`Export the ${chainOf(on).title} key`}
      does="Choose where to save"
      action={save}
      onSubmit={save.mutate}
    >
      <Notice tone="warning" title="The file is not encrypted">
        It is {keyFileOf(on).kind}. Whoever reads it can take all that is in the wallet, whatever the caps. A
        backup is safer.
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

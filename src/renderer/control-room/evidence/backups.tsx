import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { hasCode } from '../../../shared/errors.ts';
import type { Restored } from '../../../shared/restore.ts';
import { askPassphrase } from '../../client/authority.ts';
import { saveAs } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { RestoreButton } from './restore.tsx';

const CURED_BY_PASSPHRASE = ['PASSPHRASE_NOT_SET', 'PASSPHRASE_REQUIRED'] as const;

export function useBackup() {
  const folderName = () => `governor-backup-${new Date().toISOString().slice(0, 19).replaceAll(':', '-')}`;
  return useMutation({ mutationFn: () => saveAs('backup', {}, folderName()) });
}

export function Backups() {
  const backup = useBackup();
  const [restored, setRestored] = useState<Restored>();
  const need = CURED_BY_PASSPHRASE.find((code) => hasCode(backup.error, code));
  return (
    <Card title="Backups">
      <Setting
        actions={
          <Button busy={backup.isPending} onClick={() => backup.mutate()}>
            Back up
          </Button>
        }
      >
        Copies the ledger, facts, schedules, keys and the vendor to a new folder, while purchases go on.
      </Setting>
      {backup.data && (
        <Notice tone="good" title={`Backed up to ${backup.data.path}`}>
          {backup.data.encrypted
            ? 'It is encrypted. Only the passphrase opens it.'
            : 'It is not encrypted, because there is no passphrase.'}
        </Notice>
      )}
      {need ? (
        <Notice
          tone="bad"
          title="No backup was made"
          action={
            <Button onClick={() => void askPassphrase(need).then((isGiven) => isGiven && backup.mutate())}>
              {need === 'PASSPHRASE_NOT_SET' ? 'Set a passphrase' : 'Unlock'}
            </Button>
          }
        >
          It would hold secrets, so it needs a passphrase to encrypt it.
        </Notice>
      ) : (
        <ErrorNotice title="No backup was made" error={backup.error} />
      )}

      <Setting actions={<RestoreButton onDone={setRestored} />}>
        Goes back to a backup, and keeps the payments, revocations and keys since then. You first see what
        would be lost.
      </Setting>
      {restored && (
        <Notice tone="good" title={`Restored ${restored.entries.toLocaleString()} journal entries`}>
          {restored.replaced && `The files that were replaced are now in ${restored.replaced}`}
        </Notice>
      )}
    </Card>
  );
}

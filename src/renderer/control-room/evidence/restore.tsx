// Choose a backup, give each passphrase that it turns out to need, read what would be lost, and confirm.
import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { GovernorError } from '../../../shared/errors.ts';
import {
  PASSPHRASE_LABELS,
  PREVIEW_SECTIONS,
  type Restored,
  type RestorePreview,
  type RestoreSecrets,
} from '../../../shared/restore.ts';
import { dataOf } from '../../client/operations.ts';
import { Button, type ButtonProps } from '../../ui/button.tsx';
import { ActionDialog, DialogHost, useCloseDialog } from '../../ui/dialog.tsx';
import { Checkbox } from '../../ui/fields.tsx';
import { Time } from '../../ui/figures.tsx';
import { Notice } from '../../ui/notice.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { controlRoom } from '../bridge.ts';

interface Backup {
  name: string;
  secrets: RestoreSecrets;
}
type Asking = Backup & { question: GovernorError };
type Previewing = Backup & { preview: RestorePreview };
type Step = Asking | Previewing;
type OnDone = { onDone?: (restored: Restored) => void };

async function stepFor(name: string, secrets: RestoreSecrets): Promise<Step> {
  try {
    return { name, secrets, preview: dataOf(await controlRoom.previewRestore(secrets)) };
  } catch (error) {
    if (error instanceof GovernorError && error.code in PASSPHRASE_LABELS)
      return { name, secrets, question: error };
    throw error;
  }
}

function AskPassphrase({ name, secrets, question, onNext }: Asking & { onNext: (step: Step) => void }) {
  const [passphrase, field] = usePassphrase(PASSPHRASE_LABELS[question.code]);
  const [isForgotten, setForgotten] = useState(false);
  const given = isForgotten
    ? { skipPresentVault: true }
    : { passphrases: [...secrets.passphrases, passphrase] };
  const check = useMutation({ mutationFn: () => stepFor(name, { ...secrets, ...given }), onSuccess: onNext });
  return (
    <ActionDialog title={`Open ${name}`} does="Check the backup" action={check} onSubmit={check.mutate}>
      <p>{question.message} Nothing is changed until you confirm.</p>
      {!isForgotten && field}
      {question.code === 'PRESENT_PASSPHRASE_REQUIRED' && (
        <Checkbox checked={isForgotten} onChange={setForgotten}>
          I do not know it. Set the current keys aside, still encrypted
        </Checkbox>
      )}
    </ActionDialog>
  );
}

function Confirm({ name, secrets, preview, onDone }: Previewing & OnDone) {
  const close = useCloseDialog();

  const restore = useMutation({
    mutationFn: async () => dataOf(await controlRoom.confirmRestore(secrets)),
    onSuccess(restored) {
      close();
      onDone?.(restored);
    },
  });
  return (
    <ActionDialog
      danger
      readFirst
      title={`Restore ${name}?`}
      does="Restore"
      action={restore}
      onSubmit={restore.mutate}
    >
      <p>
        The backup{' '}
        {preview.made_at && (
          <>
            of <Time at={preview.made_at} />{' '}
          </>
        )}
        passes its audit. The files that it replaces are set aside, not deleted. Runs are stopped.
      </p>
      {PREVIEW_SECTIONS.filter(([section]) => preview[section].length > 0).map(([section, title]) => (
        <Notice key={section} tone={section === 'lost' ? 'warning' : 'neutral'} title={title}>
          <ul className="restore-notes">
            {preview[section].map((sentence) => (
              <li key={sentence}>{sentence}</li>
            ))}
          </ul>
        </Notice>
      ))}
    </ActionDialog>
  );
}

export function RestoreButton({ onDone, ...button }: ButtonProps & OnDone) {
  const [step, setStep] = useState<Step | null>(null);
  const choose = useMutation({
    async mutationFn() {
      const name = await controlRoom.chooseBackup();
      return name === null ? null : stepFor(name, { passphrases: [] });
    },
    onSuccess: setStep,
  });
  return (
    <>
      <Button {...button} busy={choose.isPending} onClick={() => choose.mutate()}>
        Restore
      </Button>
      <DialogHost onClose={choose.reset}>
        {choose.error && (
          <ActionDialog
            title="It cannot be restored"
            does="Choose another"
            action={choose}
            onSubmit={choose.mutate}
          >
            <p>Nothing was changed.</p>
          </ActionDialog>
        )}
      </DialogHost>
      <DialogHost onClose={() => setStep(null)}>
        {step && 'question' in step && <AskPassphrase key={step.question.code} {...step} onNext={setStep} />}
        {step && 'preview' in step && <Confirm {...step} onDone={onDone} />}
      </DialogHost>
    </>
  );
}

import { usePassphraseQuestion } from '../../client/authority.ts';
import { DialogHost, DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { useNewPassphrase, usePassphrase } from '../../ui/passphrase-fields.tsx';
import { Spenders } from './spenders.tsx';

interface PassphraseProps {
  onDone: () => void;
}

function Unlock({ onDone }: PassphraseProps) {
  const [passphrase, field] = usePassphrase();
  return (
    <OperationDialog
      title="Unlock Governor"
      does="Unlock"
      operation="unlock"
      onDone={onDone}
      input={{ passphrase }}
    >
      <p>
        The controls lock again after a few idle minutes. The wallet stays unlocked, so agents can pay from
        it, until you lock it or quit.
      </p>
      <Spenders />
      {field}
    </OperationDialog>
  );
}

function SetPassphrase({ onDone }: PassphraseProps) {
  const [new_passphrase, fields] = useNewPassphrase();
  return (
    <OperationDialog
      title="Set a passphrase"
      does="Set passphrase"
      operation="set_passphrase"
      onDone={onDone}
      input={{ new_passphrase }}
    >
      <p>
        Test money and real money need one. It encrypts their keys, and from now on nobody can raise a cap,
        add an agent or approve a seller without it.
      </p>
      {fields}
    </OperationDialog>
  );
}

export function ChangePassphrase() {
  const [passphrase, field] = usePassphrase('Current passphrase');
  const [new_passphrase, fields] = useNewPassphrase();
  return (
    <OperationDialog
      title="Change the passphrase"
      does="Change it"
      operation="change_passphrase"
      result={() => (
        <DoneDialog title="The passphrase is changed">
          <p>Make a new backup: older ones open with the old passphrase.</p>
        </DoneDialog>
      )}
      input={{ passphrase, new_passphrase }}
    >
      <p>Older backups still open with the old one. Unlock files stop working.</p>
      {field}
      {fields}
    </OperationDialog>
  );
}

/** The one dialog that `askPassphrase` opens, above any other. */
export function PassphrasePrompt() {
  const question = usePassphraseQuestion();
  if (!question) return null;
  const Prompt = question.about === 'PASSPHRASE_NOT_SET' ? SetPassphrase : Unlock;
  return (
    <DialogHost onClose={() => question.resolve(false)}>
      <Prompt onDone={() => question.resolve(true)} />
    </DialogHost>
  );
}

import { useState } from 'react';
import { askPassphrase } from '../../client/authority.ts';
import { useAction, useOperation, type Output } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog, DialogButton } from '../../ui/dialog.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { Loaded } from '../../ui/states.tsx';
import { ChangePassphrase } from '../authority/passphrase-dialogs.tsx';

const KEYCHAIN_NOTES = {
  unavailable: 'The wallet starts locked. This system has no keychain that could unlock it safely.',
  off: "The wallet starts locked. The system's keychain could unlock it, so that agents can pay after a restart.",
  on: "The system's keychain unlocks the wallet at each start. The controls still need the passphrase.",
};

function UseKeychain({ onClose }: { onClose: () => void }) {
  const remember = useAction('remember_in_keychain', onClose);
  const [passphrase, field] = usePassphrase();
  return (
    <ActionDialog
      title="Unlock from the keychain?"
      does="Use the keychain"
      action={remember}
      onClose={onClose}
      onSubmit={() => remember.mutate({ passphrase })}
    >
      <p>
        Agents can then pay as soon as Governor starts. Raising a cap or withdrawing still needs the
        passphrase.
      </p>
      <Notice tone="warning">
        A program that runs as you, an agent included, may be able to read your keychain and so take the
        wallet's keys.
      </Notice>
      {field}
    </ActionDialog>
  );
}

function Custody({ keychain }: Pick<Output<'get_custody'>, 'keychain'>) {
  const forget = useAction('forget_keychain');
  const [changed, setChanged] = useState(false);
  const change = (close: () => void) => (
    <ChangePassphrase
      onClose={close}
      onDone={() => {
        setChanged(true);
        close();
      }}
    />
  );
  const keychainButtons = {
    unavailable: null,
    off: <DialogButton dialog={(close) => <UseKeychain onClose={close} />}>Use the keychain</DialogButton>,
    on: (
      <Button busy={forget.isPending} onClick={() => forget.mutate({})}>
        Stop using it
      </Button>
    ),
  };
  return (
    <>
      <Setting actions={<DialogButton dialog={change}>Change passphrase</DialogButton>}>
        It encrypts the keys, and whatever loosens a limit needs it.
      </Setting>
      {changed && (
        <Notice tone="good" title="The passphrase is changed">
          Make a new backup: older ones open with the old passphrase.
        </Notice>
      )}
      <Setting actions={keychainButtons[keychain]}>{KEYCHAIN_NOTES[keychain]}</Setting>
      <ErrorNotice error={forget.error} />
    </>
  );
}

export function CustodyCard() {
  const setButton = (
    <Button onClick={() => void askPassphrase('PASSPHRASE_NOT_SET')}>Set a passphrase</Button>
  );
  return (
    <Card title="Passphrase">
      <Loaded query={useOperation('get_custody', {})}>
        {({ passphrase_set, keychain }) =>
          passphrase_set ? (
            <Custody keychain={keychain} />
          ) : (
            <Setting actions={setButton}>None is set. Play money needs none; test and real money do.</Setting>
          )
        }
      </Loaded>
    </Card>
  );
}

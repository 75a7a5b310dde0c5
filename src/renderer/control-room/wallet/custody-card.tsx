import { askPassphrase } from '../../client/authority.ts';
import { useOperation, type Output } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { Loaded } from '../../ui/states.tsx';
import { ChangePassphrase } from '../authority/passphrase-dialogs.tsx';

const KEYCHAIN_NOTES = {
  unavailable: 'The wallet starts locked. This system has no keychain that could unlock it safely.',
  off: "The wallet starts locked. The system's keychain could unlock it, so that agents can pay after a restart.",
  on: "The system's keychain unlocks the wallet at each start. The controls still need the passphrase.",
};

function UseKeychain() {
  const [passphrase, field] = usePassphrase();
  return (
    <OperationDialog
      title="Unlock from the keychain?"
      does="Use the keychain"
      operation="remember_in_keychain"
      input={{ passphrase }}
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
    </OperationDialog>
  );
}

function Custody({ keychain }: Pick<Output<'get_custody'>, 'keychain'>) {
  const keychainButtons = {
    unavailable: null,
    off: <DialogButton dialog={<UseKeychain />}>Use the keychain</DialogButton>,
    on: (
      <OperationButton operation="forget_keychain" input={{}}>
        Stop using it
      </OperationButton>
    ),
  };
  return (
    <>
      <Setting actions={<DialogButton dialog={<ChangePassphrase />}>Change passphrase</DialogButton>}>
        It encrypts the keys, and whatever loosens a limit needs it.
      </Setting>
      <Setting actions={keychainButtons[keychain]}>{KEYCHAIN_NOTES[keychain]}</Setting>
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

import { DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { useNewPassphrase, usePassphrase } from '../../ui/passphrase-fields.tsx';
import { useShop } from '../shop.tsx';

function SetPassphrase() {
  const [new_passphrase, fields] = useNewPassphrase();
  return (
    <OperationDialog
      title="Set the vendor's passphrase"
      does="Set passphrase"
      operation="vendor_set_passphrase"
      input={{ new_passphrase }}
    >
      <p>
        It is separate from the control room's. Refunds, withdrawals and changes to the shop will need it.
        Selling never does.
      </p>
      {fields}
    </OperationDialog>
  );
}

function ChangePassphrase() {
  const [passphrase, field] = usePassphrase('Current passphrase');
  const [new_passphrase, fields] = useNewPassphrase();
  return (
    <OperationDialog
      title="Change the vendor's passphrase"
      does="Change it"
      operation="vendor_change_passphrase"
      input={{ passphrase, new_passphrase }}
    >
      {field}
      {fields}
    </OperationDialog>
  );
}

export function PassphraseButton({ primary }: { primary?: boolean }) {
  const { hasPassphrase } = useShop();
  const Asking = hasPassphrase ? ChangePassphrase : SetPassphrase;
  return (
    <DialogButton look={primary ? 'primary' : 'plain'} dialog={<Asking />}>
      {hasPassphrase ? 'Change the passphrase' : 'Set a passphrase'}
    </DialogButton>
  );
}

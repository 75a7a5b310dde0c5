import { ActionDialog, DialogButton, useCloseDialog } from '../../ui/dialog.tsx';
import { controlRoom, useRequest } from '../bridge.ts';

function LeaveDialog({ url }: { url: string }) {
  const leave = useRequest(() => controlRoom.leaveServer(), useCloseDialog());
  return (
    <ActionDialog
      title="Disconnect from the server?"
      does="Disconnect"
      action={leave}
      onSubmit={() => leave.mutate()}
    >
      <p>
        This window, the tray and the CLI go back to this computer's own ledger. {url} goes on serving its
        agents, and Freeze here will no longer stop them.
      </p>
    </ActionDialog>
  );
}

export function LeaveButton({ url }: { url: string }) {
  return <DialogButton dialog={<LeaveDialog url={url} />}>Disconnect</DialogButton>;
}

import type { IsolationState } from '../../../shared/bridge.ts';
import { Copyable } from '../../ui/copy.tsx';
import { ActionDialog, DialogButton, DoneDialog, useCloseDialog } from '../../ui/dialog.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { controlRoom, useDesktop, useRequest, useServer } from '../bridge.ts';

const ISOLATE = {
  title: 'Isolate Governor?',
  does: 'Isolate',
  effect:
    'The keys and the ledger move to a user of their own. Governor then runs as a system service, which starts with the computer and goes on when you quit this app. Agents pause for a moment, and keep their tokens. Unlock the wallet again afterwards.',
  byHand: 'Quit Governor, run this in a terminal, and open Governor again:',
};

const UNDO = {
  title: 'End isolation?',
  does: 'End isolation',
  effect:
    'The keys and the ledger move back to your user, where any program that you run can reach them. The service is removed.',
  byHand: 'Run this in a terminal:',
};

function Change({ isIsolated, state }: { isIsolated: boolean; state: IsolationState }) {
  const { title, does, effect, byHand } = isIsolated ? UNDO : ISOLATE;
  const change = useRequest(() => controlRoom.setIsolated(!isIsolated), useCloseDialog());
  const command = (
    <>
      <p>{byHand}</p>
      <Copyable text={state.command} what="the command" />
    </>
  );
  if (!state.canAskForRoot) {
    return (
      <DoneDialog title={does}>
        <p>{effect}</p>
        {command}
      </DoneDialog>
    );
  }
  return (
    <ActionDialog
      title={title}
      does={does}
      danger={isIsolated}
      action={change}
      onSubmit={() => change.mutate()}
    >
      <p>{effect}</p>
      <p>The system will ask for an administrator's password.</p>
      {change.isError && command}
    </ActionDialog>
  );
}

/** Says which way Governor runs, and offers the other. A server on another machine needs neither. */
export function IsolationCard() {
  const server = useServer().data;
  const state = useDesktop('getIsolation').data;
  if (!state || (server && !server.isIsolated)) return null;
  const isIsolated = Boolean(server);
  const button = (
    <DialogButton dialog={<Change isIsolated={isIsolated} state={state} />}>
      {(isIsolated ? UNDO : ISOLATE).does}
    </DialogButton>
  );
  return (
    <Card title="Isolation">
      <Setting actions={state.obstacle === null && button}>
        {isIsolated
          ? 'Governor runs as a system service, under a user of its own. Programs that run as you cannot read its keys or change its ledger. It goes on serving agents when you quit this app.'
          : 'Governor runs as you, so an agent with a shell could reach its keys and its ledger. '}
        {!isIsolated &&
          (state.obstacle?.replaceAll('`', '') ??
            'Isolate it before you give it more money than you could lose.')}
      </Setting>
    </Card>
  );
}

/** For when real money is turned on. */
export const IsolationOffer = () => (useServer().data === null ? <IsolationCard /> : null);

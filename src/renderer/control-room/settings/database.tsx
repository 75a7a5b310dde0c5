import { useState } from 'react';
import { ActionDialog, DialogButton, useCloseDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { controlRoom, useDesktop, useRequest, useServer } from '../bridge.ts';

const WAYS = {
  move: {
    title: 'Move this ledger to PostgreSQL',
    does: 'Move',
    effect:
      "The ledger, facts, schedules and encrypted keys go to an empty database, and are checked there. This computer's own ledger can never be spent from again. Agents wait meanwhile.",
  },
  join: {
    title: "Join a team's database",
    does: 'Join',
    effect:
      "This computer then shares that team's caps, agents and history. Its own ledger is closed and kept as it is, and the tokens of its agents stop working here.",
  },
  change: {
    title: "Change the database's URL",
    does: 'Change',
    effect: 'For a new password or address. The database must already hold a ledger.',
  },
};

function UseDatabase({ way }: { way: keyof typeof WAYS }) {
  const [url, setUrl] = useState('');
  const { title, does, effect } = WAYS[way];
  const use = useRequest(
    () => controlRoom.chooseDatabase({ url, bringLedger: way === 'move' }),
    useCloseDialog(),
  );
  return (
    <ActionDialog title={title} does={does} action={use} onSubmit={() => use.mutate()}>
      <p>{effect}</p>
      <TextField
        label="Database URL"
        type="password"
        placeholder="postgres://user:password@host:5432/database"
        hint="It is kept in the data directory, in a file that only you can read."
        value={url}
        ifEmpty="Paste the database's URL."
        onChange={setUrl}
      />
    </ActionDialog>
  );
}

function Leave() {
  const leave = useRequest(() => controlRoom.leaveDatabase(), useCloseDialog());
  return (
    <ActionDialog
      title="Leave the team's database?"
      does="Leave"
      action={leave}
      onSubmit={() => leave.mutate()}
    >
      <p>
        This computer goes back to its own ledger. The others go on, and Freeze here will no longer stop them.
      </p>
    </ActionDialog>
  );
}

export function DatabaseCard() {
  const { data: database } = useDesktop('getDatabase');
  if (useServer().data || database === undefined) return null;
  return (
    <Card title="Team database">
      {database ? (
        <Setting
          actions={
            !database.isFromEnvironment && (
              <>
                <DialogButton dialog={<UseDatabase way="change" />}>Change its URL</DialogButton>
                <DialogButton dialog={<Leave />}>Leave</DialogButton>
              </>
            )
          }
        >
          The ledger is at <strong>{database.place}</strong>
          {database.isFromEnvironment && ', as GOVERNOR_DATABASE_URL says'}. Every Governor that uses it
          shares one set of caps.
        </Setting>
      ) : (
        <Setting
          actions={
            <>
              <DialogButton dialog={<UseDatabase way="move" />}>Move this ledger</DialogButton>
              <DialogButton dialog={<UseDatabase way="join" />}>Join a team</DialogButton>
            </>
          }
        >
          The ledger is a file on this computer. On PostgreSQL, several computers can share one set of caps.
        </Setting>
      )}
    </Card>
  );
}

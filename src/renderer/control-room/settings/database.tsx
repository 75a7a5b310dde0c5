import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { ActionDialog, DialogButton } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { controlRoom, useRequest } from '../bridge.ts';
import { useServer } from '../server/state.ts';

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

function UseDatabase({ way, onClose }: { way: keyof typeof WAYS; onClose: () => void }) {
  const [url, setUrl] = useState('');
  const { title, does, effect } = WAYS[way];
  const use = useRequest(() => controlRoom.chooseDatabase({ url, bringLedger: way === 'move' }), onClose);
  return (
    <ActionDialog title={title} does={does} action={use} onClose={onClose} onSubmit={() => use.mutate()}>
      <p>{effect}</p>
      <TextField
        label="Database URL"
        type="password"
        placeholder="postgres://user:password@host:5432/database"
        hint="It is kept in the data directory, in a file that only you can read."
        value={url}
        error={url.trim() ? null : "Paste the database's URL."}
        onChange={setUrl}
      />
    </ActionDialog>
  );
}

function Leave({ onClose }: { onClose: () => void }) {
  const leave = useRequest(() => controlRoom.leaveDatabase(), onClose);
  return (
    <ActionDialog
      title="Leave the team's database?"
      does="Leave"
      action={leave}
      onClose={onClose}
      onSubmit={() => leave.mutate()}
    >
      <p>
        This computer goes back to its own ledger. The others go on, and Freeze here will no longer stop them.
      </p>
    </ActionDialog>
  );
}

function opening(way: keyof typeof WAYS, label: string) {
  return <DialogButton dialog={(close) => <UseDatabase way={way} onClose={close} />}>{label}</DialogButton>;
}

export function DatabaseCard() {
  const { data: database } = useQuery({ queryKey: ['database'], queryFn: () => controlRoom.getDatabase() });
  if (useServer().data || database === undefined) return null;
  return (
    <Card title="Team database">
      {database ? (
        <Setting
          actions={
            !database.isFromEnvironment && (
              <>
                {opening('change', 'Change its URL')}
                <DialogButton dialog={(close) => <Leave onClose={close} />}>Leave</DialogButton>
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
              {opening('move', 'Move this ledger')}
              {opening('join', 'Join a team')}
            </>
          }
        >
          The ledger is a file on this computer. On PostgreSQL, several computers can share one set of caps.
        </Setting>
      )}
    </Card>
  );
}

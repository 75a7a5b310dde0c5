import { useOperation } from '../../client/operations.ts';
import { Card, Page } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { GeminiCard } from '../gemini/gemini-card.tsx';
import { SessionStatus } from './session-status.tsx';
import type { Session } from './session.ts';
import { Launcher } from './launcher.tsx';

const MOST_SHOWN = 6;

const COLUMNS: Column<Session>[] = [
  {
    title: 'Task',
    kind: 'wide',
    cell: ({ session_id, task }) => (
      <a className="one-line" href={`#sessions/${session_id}`}>
        {task}
      </a>
    ),
  },
  { title: 'Status', cell: (session) => <SessionStatus session={session} /> },
];

function LatestRuns() {
  return (
    <Card title="Latest runs" flush>
      <Loaded query={useOperation('list_sessions', { agent_id: 'gemini', limit: MOST_SHOWN })}>
        {({ sessions }) => (
          <Table
            label="Latest runs"
            columns={COLUMNS}
            rows={sessions}
            keyOf={({ session_id }) => session_id}
            empty={<Empty title="None yet">Several can run at once, each with a cap of its own.</Empty>}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function RunPage() {
  return (
    <Page
      title="Run a task"
      summary="Gemini does the task, and buys what it needs through the same gate as any agent."
    >
      <div className="panels run-columns">
        <Launcher />
        <div className="panels">
          <GeminiCard />
          <LatestRuns />
        </div>
      </div>
    </Page>
  );
}

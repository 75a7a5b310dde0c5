import { type Output, useAction, useOperation, usePayment } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Stat, Time, Usdc } from '../../ui/figures.tsx';
import { Card, Page } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { ErrorNotice, Explained, Notice } from '../../ui/notice.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { LoadedPage } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { sentenceCase } from '../../ui/words.ts';
import { changeDraft, keptDraft, replaceDraft } from './draft.ts';
import { Results, Value } from './results.tsx';
import { RunStatus } from './runs.tsx';

type Run = Output<'workflow_status'>;
type Tally = Run['steps'][number];

function StepProgress({ id, total, done, fallback, skipped, failed }: Tally) {
  if (total === null) return <span className="muted">Not begun</span>;
  const ended = done + fallback + skipped + failed;
  return (
    <span className="workflow-progress">
      <progress aria-label={`Progress of ${id}`} value={total === 0 ? 1 : ended} max={total || 1} />
      {ended.toLocaleString()} of {total.toLocaleString()}
    </span>
  );
}

const COLUMNS: Column<Tally>[] = [
  {
    title: 'Step',
    cell: ({ id, tool }) => (
      <span className="clipped" title={tool}>
        {id}
      </span>
    ),
  },
  { title: 'Progress', kind: 'wide', cell: (tally) => <StepProgress {...tally} /> },
  ...(['done', 'fallback', 'skipped', 'failed', 'pending'] as const).map((status): Column<Tally> => ({
    title: sentenceCase(status),
    kind: 'number',
    cell: (tally) => tally[status].toLocaleString(),
  })),
];

function RunNotice({ run: { status, code, message } }: { run: Run }) {
  if (message === null) return null;
  if (status === 'failed')
    return (
      <Notice tone="bad" title="It failed">
        <Explained message={message} /> Resuming tries again from there, and pays for nothing twice.
      </Notice>
    );
  if (status !== 'waiting')
    return (
      <Notice>
        <Explained message={message} />
      </Notice>
    );
  return (
    <Notice
      tone="warning"
      title="It waits, and goes on by itself"
      action={code === 'APPROVAL_PENDING' && <a href="#inbox">Decide</a>}
    >
      <Explained message={message} />
    </Notice>
  );
}

function Detail({ run }: { run: Run }) {
  const { run_id, status, budget, outputs } = run;
  const resume = usePayment('workflow_resume');
  const edit = useAction('get_workflow_content', ({ content }) => {
    const { agent_id, network } = run;
    const show = () => window.location.assign('#workflows');
    if (content !== keptDraft().content)
      return void replaceDraft({ file_name: null, content, inputs: {}, agent_id, network }).then(
        (isReplaced) => isReplaced && show(),
      );
    changeDraft({ agent_id, network });
    show();
  });
  const actions = (
    <>
      <RunStatus run={run} />
      <Button busy={edit.isPending} onClick={() => edit.mutate({ run_id })}>
        Open its file
      </Button>
      {run.ended_at === null && (
        <OperationButton look="danger" operation="workflow_stop" input={{ run_id }}>
          Stop
        </OperationButton>
      )}
      {(status === 'stopped' || status === 'failed') && (
        <Button
          look="primary"
          busy={resume.isPending}
          onClick={() => resume.mutate({ run_id, wait_seconds: 0 })}
        >
          Resume
        </Button>
      )}
    </>
  );
  const summary = (
    <>
      <a href="#workflows">Workflows</a> · started <Time at={run.created_at} /> as {run.agent_id} on{' '}
      <NetworkName network={run.network} /> · session <a href={`#sessions/${run_id}`}>{run_id}</a>
    </>
  );
  return (
    <Page title={run.name} summary={summary} actions={actions}>
      <ErrorNotice error={resume.error ?? edit.error} />
      <RunNotice run={run} />
      <div className="stats">
        {Object.entries({
          Budget: budget.session_cap,
          Spent: budget.settled,
          Held: budget.held,
          Left: budget.spendable,
        }).map(([label, atomic]) => (
          <Stat key={label} label={label}>
            <Usdc atomic={atomic} />
          </Stat>
        ))}
      </div>
      <Card flush title="Steps">
        <Table label="Steps" columns={COLUMNS} rows={run.steps} keyOf={({ id }) => id} />
      </Card>
      {outputs && Object.keys(outputs).length > 0 && (
        <Card title="Outputs">
          {Object.entries(outputs).map(([name, value]) => (
            <div key={name}>
              <strong>{name}</strong>
              <Value label={`Output ${name}`} value={value} />
            </div>
          ))}
        </Card>
      )}
      <Results runId={run_id} />
    </Page>
  );
}

export function RunDetail({ runId }: { runId: string }) {
  return (
    <LoadedPage title="Workflow run" query={useOperation('workflow_status', { run_id: runId })}>
      {(run) => <Detail run={run} />}
    </LoadedPage>
  );
}

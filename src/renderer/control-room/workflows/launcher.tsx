import { useState } from 'react';
import { hasCode } from '../../../shared/errors.ts';
import { MAX_PAGE } from '../../../shared/fields.ts';
import { isPublic, type Network } from '../../../shared/networks.ts';
import { type Input, useAction, useOperation, usePayment } from '../../client/operations.ts';
import { WORKFLOW_AGENT } from '../../../shared/built-in-agents.ts';
import { Button } from '../../ui/button.tsx';
import { Select } from '../../ui/choice.tsx';
import { ActionDialog, DialogButton, DialogHost, DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { NetworkName, NetworkNote, NetworkSelect } from '../../ui/network.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { Empty } from '../../ui/states.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { WhenField } from '../automation/add-schedule.tsx';
import { useNetworks } from '../networks.tsx';
import { changeDraft, type Draft } from './draft.ts';
import { InputField, type Outline } from './input-field.tsx';
import { Price } from './price.tsx';
import { RepeatsDialog, type RepeatChoice } from './repeats.tsx';

type Job = Input<'workflow_price'> & { network: Network };

interface LauncherProps {
  draft: Draft;
  workflow: Outline | null;
  isSound: boolean;
}

function ScheduleDialog({ job }: { job: Job }) {
  const [schedule, setSchedule] = useState('');
  const scheduled = ({ understood }: { understood: string }) => (
    <DoneDialog title="Scheduled">
      <p>{understood}</p>
      <p>
        Pause or cancel it under <a href="#automation/schedules">Automation</a>. Its runs are listed here.
      </p>
    </DoneDialog>
  );
  return (
    <OperationDialog
      title="Schedule this workflow"
      does="Schedule"
      operation="workflow_schedule"
      input={{ ...job, schedule }}
      result={scheduled}
    >
      <WhenField schedule={schedule} onChange={setSchedule} />
      <p className="muted">
        It runs on <NetworkName network={job.network} /> with the text and inputs that it has now. Each run
        buys everything anew, and has the whole budget, under the daily caps.
      </p>
    </OperationDialog>
  );
}

function Ready({ draft, workflow, isSound }: LauncherProps & { workflow: Outline }) {
  const { agent_id = WORKFLOW_AGENT, network = workflow.network } = draft;
  const networks = [...new Set([...useNetworks(), workflow.network, network])];
  const agents = useOperation('list_agents', { limit: MAX_PAGE }).data?.agents ?? [];
  const given = workflow.inputs.map((input) => ({
    input,
    given: (Object.hasOwn(draft.inputs, input.name) && draft.inputs[input.name]) || '',
  }));
  const inputs = given.flatMap(({ input, given: value }) =>
    value === '' ? [] : [[input.name, typeof value === 'string' ? value : value.text] as const],
  );
  const job: Job = { content: draft.content, inputs: Object.fromEntries(inputs), network, agent_id };

  const price = useAction('workflow_price');
  const run = usePayment('workflow_run', ({ run_id, status }) => {
    if (status !== 'completed') window.location.hash = `workflows/${run_id}`;
  });
  const review = useAction('workflow_price');
  const [repeatChoice, setRepeatChoice] = useState<RepeatChoice>({});
  const start = (chosen: RepeatChoice) => run.mutate({ ...job, ...chosen, wait_seconds: 0 });
  function submit(chosen: RepeatChoice = {}): void {
    price.reset();
    run.reset();
    if (chosen.agent_id) changeDraft({ agent_id: chosen.agent_id });
    setRepeatChoice(chosen);
    if (isPublic(network)) review.mutate({ ...job, agent_id: chosen.agent_id ?? agent_id });
    else start(chosen);
  }

  const isPriceCurrent = price.variables && JSON.stringify(price.variables) === JSON.stringify(job);
  const isUnfinished = hasCode(run.error, 'WORKFLOW_CHANGED');
  const mustChoose = isUnfinished || hasCode(run.error, 'WORKFLOW_REPEATS');
  return (
    <Form onSubmit={submit}>
      {workflow.description && <p>{workflow.description}</p>}
      {given.map((field) => (
        <InputField
          key={field.input.name}
          {...field}
          onChange={(value) => changeDraft({ inputs: { ...draft.inputs, [field.input.name]: value } })}
        />
      ))}
      <div className="fields">
        <NetworkSelect
          options={networks}
          value={network}
          onChange={(chosen) => changeDraft({ network: chosen })}
        />
        <Select
          label="Runs as"
          options={[
            ...new Set([
              WORKFLOW_AGENT,
              agent_id,
              ...agents.flatMap(({ name, revoked_at }) => (revoked_at ? [] : name)),
            ]),
          ]}
          value={agent_id}
          onChange={(chosen) => changeDraft({ agent_id: chosen })}
        />
      </div>
      <p className="muted">
        <NetworkNote network={network} />
      </p>
      <div className="row end">
        <DialogButton disabled={!isSound} dialog={<ScheduleDialog job={job} />}>
          Schedule
        </DialogButton>
        <Button
          disabled={!isSound}
          busy={price.isPending}
          onClick={() => {
            run.reset();
            price.mutate(job);
          }}
        >
          Price it
        </Button>
        <Button look="primary" type="submit" disabled={!isSound} busy={run.isPending || review.isPending}>
          Run
        </Button>
      </div>
      {mustChoose ? (
        <DialogHost onClose={run.reset}>
          <RepeatsDialog job={job} isUnfinished={isUnfinished} onChoose={submit} />
        </DialogHost>
      ) : (
        <ErrorNotice error={run.error ?? review.error ?? price.error} />
      )}
      {run.data?.status === 'completed' && (
        <Notice title="This workflow has already completed with these inputs, so it was not run again">
          <a href={`#workflows/${run.data.run_id}`}>See its results</a>, or press Run again for a new run.
        </Notice>
      )}
      {price.data && isPriceCurrent && <Price price={price.data} />}
      {review.data && (
        <DialogHost onClose={review.reset}>
          <ActionDialog
            readFirst
            title={`Run on ${NETWORK_NAMES[network]}?`}
            does="Run"
            onSubmit={() => {
              review.reset();
              start(repeatChoice);
            }}
          >
            <p>
              This run pays on <NetworkName network={network} />.
            </p>
            <Price price={review.data} />
          </ActionDialog>
        </DialogHost>
      )}
    </Form>
  );
}

export function Launcher({ workflow, ...rest }: LauncherProps) {
  return (
    <Card title={workflow?.name ?? 'Run'}>
      {workflow ? (
        <Ready key={workflow.name} workflow={workflow} {...rest} />
      ) : (
        <Empty title="Nothing to run yet">
          Open a file or an example, and correct any problem that it has.
        </Empty>
      )}
    </Card>
  );
}

import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { hasCode } from '../../../shared/errors.ts';
import { MAX_PAGE } from '../../../shared/fields.ts';
import { isPublic, type Network } from '../../../shared/networks.ts';
import { call, dataOf, type Input, useAction, useOperation, usePayment } from '../../client/operations.ts';
import { WORKFLOW_AGENT } from '../../../shared/built-in-agents.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog, DialogButton, DoneDialog } from '../../ui/dialog.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { NetworkName, NetworkNote } from '../../ui/network-name.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { Select } from '../../ui/select.tsx';
import { Empty } from '../../ui/states.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { WhenField } from '../automation/add-schedule.tsx';
import { NetworkSelect, useNetworks } from '../networks.tsx';
import type { Draft } from './draft.ts';
import { InputField, type Outline } from './input-field.tsx';
import { Price } from './price.tsx';

type Job = Input<'workflow_price'> & { network: Network };

type Way = Pick<Input<'workflow_run'>, 'fresh' | 'reuse'>;

interface LauncherProps {
  draft: Draft;
  workflow: Outline | null;
  isSound: boolean;
  onChange: (fields: Partial<Draft>) => void;
}

function ScheduleDialog({ job, onClose }: { job: Job; onClose: () => void }) {
  const create = useAction('workflow_schedule');
  const [schedule, setSchedule] = useState('');
  if (create.data) {
    return (
      <DoneDialog title="Scheduled" onClose={onClose}>
        <p>{create.data.understood}</p>
        <p>
          Pause or cancel it under <a href="#automation/schedules">Automation</a>. Its runs are listed here.
        </p>
      </DoneDialog>
    );
  }
  return (
    <ActionDialog
      title="Schedule this workflow"
      does="Schedule"
      action={create}
      onSubmit={() => create.mutate({ ...job, schedule })}
      onClose={onClose}
    >
      <WhenField schedule={schedule} onChange={setSchedule} />
      <p className="muted">
        It runs on <NetworkName network={job.network} /> with the text and inputs that it has now. Each run
        has the whole budget, under the daily caps.
      </p>
    </ActionDialog>
  );
}

function Ready({ draft, workflow, isSound, onChange }: LauncherProps & { workflow: Outline }) {
  const [chosenNetwork, setNetwork] = useState<Network>();
  const [agent_id, setAgent] = useState(WORKFLOW_AGENT);
  const networks = [...new Set([...useNetworks(), workflow.network])];
  const agents = useOperation('list_agents', { limit: MAX_PAGE }).data?.agents ?? [];
  const network = chosenNetwork ?? workflow.network;
  const given = workflow.inputs.map((input) => ({
    input,
    given: (Object.hasOwn(draft.inputs, input.name) && draft.inputs[input.name]) || '',
  }));
  const inputs = given.flatMap(({ input, given: value }) =>
    value === '' ? [] : [[input.name, typeof value === 'string' ? value : value.rows] as const],
  );
  const job: Job = { content: draft.content, inputs: Object.fromEntries(inputs), network, agent_id };

  const price = useAction('workflow_price');
  const run = usePayment('workflow_run', ({ run_id, status }) => {
    if (status !== 'completed') window.location.hash = `workflows/${run_id}`;
  });
  const review = useMutation({ mutationFn: async () => dataOf(await call('workflow_price', job)) });
  const [way, setWay] = useState<Way>({});
  const start = (chosen: Way) => run.mutate({ ...job, ...chosen, wait_seconds: 0 });
  function submit(chosen: Way = {}): void {
    price.reset();
    setWay(chosen);
    if (isPublic(network)) review.mutate();
    else start(chosen);
  }

  const isPriceCurrent = price.variables && JSON.stringify(price.variables) === JSON.stringify(job);
  const hasChanged = hasCode(run.error, 'WORKFLOW_CHANGED');
  return (
    <Form onSubmit={submit}>
      {workflow.description && <p>{workflow.description}</p>}
      {given.map((field) => (
        <InputField
          key={field.input.name}
          {...field}
          onChange={(value) => onChange({ inputs: { ...draft.inputs, [field.input.name]: value } })}
        />
      ))}
      <div className="fields">
        <NetworkSelect options={networks} value={network} onChange={setNetwork} />
        <Select
          label="Runs as"
          options={[
            ...new Set([
              WORKFLOW_AGENT,
              ...agents.flatMap(({ name, revoked_at }) => (revoked_at ? [] : name)),
            ]),
          ]}
          value={agent_id}
          onChange={setAgent}
        />
      </div>
      <p className="muted">
        <NetworkNote network={network} />
      </p>
      <div className="row end">
        <DialogButton disabled={!isSound} dialog={(close) => <ScheduleDialog job={job} onClose={close} />}>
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
      {hasChanged ? (
        <Notice tone="warning" title="The last run is unfinished, and this one differs from it">
          <p>Resume that run from the list below, or start a new one.</p>
          <div className="row">
            <Button small onClick={() => submit({ reuse: true })}>
              Keep what it bought
            </Button>
            <Button small onClick={() => submit({ fresh: true })}>
              Buy everything anew
            </Button>
          </div>
        </Notice>
      ) : (
        <ErrorNotice error={run.error ?? review.error ?? price.error} />
      )}
      {run.data?.status === 'completed' && (
        <Notice title="The last run of this job has completed, so nothing was bought">
          <a href={`#workflows/${run.data.run_id}`}>See its results</a>, or press Run again to buy anew.
        </Notice>
      )}
      {price.data && isPriceCurrent && <Price price={price.data} />}
      {review.data && (
        <ActionDialog
          readFirst
          title={`Run on ${NETWORK_NAMES[network]}?`}
          does="Run"
          onClose={review.reset}
          onSubmit={() => {
            review.reset();
            start(way);
          }}
        >
          <p>
            It may spend up to <Usdc atomic={review.data.session_cap} /> on <NetworkName network={network} />.
          </p>
          <Price price={review.data} />
        </ActionDialog>
      )}
    </Form>
  );
}

export function Launcher({ workflow, ...rest }: LauncherProps) {
  return (
    <Card title={workflow?.name ?? 'Run'}>
      {workflow ? (
        <Ready key={`${workflow.name}/${workflow.network}`} workflow={workflow} {...rest} />
      ) : (
        <Empty title="Nothing to run yet">
          Open a file or an example, and correct any problem that it has.
        </Empty>
      )}
    </Card>
  );
}

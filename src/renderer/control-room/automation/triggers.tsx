import { useOperation } from '../../client/operations.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { OperationButton, RemoveButton } from '../../ui/operation-button.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Prolog } from '../prolog/code.tsx';
import { forOperator } from '../purchases/outcome.tsx';
import { AddTrigger, EditTrigger, type Trigger } from './add-trigger.tsx';
import { actionFacts, Firings } from './firings.tsx';
import { firesText, StatusBadge } from './status.tsx';

function About({ trigger }: { trigger: Trigger }) {
  const { name, agent_id, when, steps, reflect, status, reason, failures, session_id } = trigger;
  const resuming = (verb: string, retry: boolean) => (
    <OperationButton small about={name} operation="governor_resume_trigger" input={{ name, agent_id, retry }}>
      {verb}
    </OperationButton>
  );
  return (
    <>
      <strong>{name}</strong>
      <p className="few-lines">
        <Prolog text={when} />{' '}
        <span className="muted">
          {reflect === null ? `calls ${steps.map(({ tool }) => tool).join(', ')}` : 'wakes Reflection'}
        </span>
      </p>
      {reason && (
        <p className="why">
          {forOperator(reason)}{' '}
          {failures > 0 && session_id && <a href={`#sessions/${session_id}`}>See its session and cap</a>}
        </p>
      )}
      <div className="row controls">
        {failures > 0 && resuming('Retry', true)}
        {failures > 0 && resuming(status === 'paused' ? 'Resume without retrying' : 'Dismiss', false)}
        {failures === 0 && status === 'paused' && resuming('Resume', false)}
        {status !== 'paused' && status !== 'completed' && (
          <OperationButton small about={name} operation="governor_pause_trigger" input={{ name, agent_id }}>
            Pause
          </OperationButton>
        )}
        <DialogButton small about={name} dialog={<EditTrigger trigger={trigger} />}>
          Edit
        </DialogButton>
        <RemoveButton
          operation="governor_remove_trigger"
          input={{ name, agent_id }}
          noun="trigger"
          name={name}
        >
          <p>Its history goes with it. Its rule stays among the facts, and its purchases in the ledger.</p>
        </RemoveButton>
      </div>
    </>
  );
}

const COLUMNS: Column<Trigger>[] = [
  { title: 'Trigger', kind: 'wide', cell: (trigger) => <About trigger={trigger} /> },
  { title: 'Status', cell: ({ status }) => <StatusBadge status={status} /> },
  { title: 'Fired', kind: 'number', cell: firesText },
];

function History({ trigger }: { trigger: Trigger }) {
  const { name, agent_id, namespace, reflect } = trigger;

  return (
    <div className="stack">
      <Facts facts={{ Namespace: namespace, Instruction: reflect, ...actionFacts(trigger) }} />
      {reflect === null ? (
        <Firings operation="governor_trigger_history" of={{ name, agent_id }} />
      ) : (
        <p className="muted">Its runs are listed under Reflection.</p>
      )}
    </div>
  );
}

export function Triggers({ agent_id }: { agent_id: string }) {
  const query = useOperation('governor_triggers', { agent_id });
  const taken = query.data?.triggers.map(({ name }) => name) ?? [];
  const add = (
    <DialogButton small dialog={<AddTrigger agent_id={agent_id} taken={taken} />}>
      Add a trigger
    </DialogButton>
  );
  return (
    <Card title="Triggers" actions={add} flush>
      <Loaded query={query}>
        {({ triggers }) => (
          <Table
            label="Triggers"
            columns={COLUMNS}
            rows={triggers.map((trigger) => ({ ...trigger, agent_id }))}
            keyOf={(trigger) => trigger.name}
            details={(trigger) => <History trigger={trigger} />}
            detailsName="History"
            empty={<Empty title="No triggers">A trigger acts once for each new match of a rule.</Empty>}
          />
        )}
      </Loaded>
    </Card>
  );
}

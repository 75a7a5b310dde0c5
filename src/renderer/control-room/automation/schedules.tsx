import { useState } from 'react';
import type { Output } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Choice } from '../../ui/choice.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { OperationButton, RemoveButton } from '../../ui/operation-button.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { sentenceCase } from '../../ui/words.ts';
import { ownerTitle } from '../owners.tsx';
import { forOperator } from '../purchases/outcome.tsx';
import { AddSchedule } from './add-schedule.tsx';
import { actionFacts, Firings } from './firings.tsx';
import { firesText, StatusBadge } from './status.tsx';

type Task = Output<'scheduler_list'>['tasks'][number];

type Row = Task & { sensor: Task | undefined };

const PAGE_SIZE = 25;
const FILTERS = ['all', 'active', 'paused'] as const;

/** The sensor's own row may be on the next page, so the reading is also taken from its task. */
function Sensor({ task: { sensor, value } }: { task: Row }) {
  return (
    <p className="fact-list">
      <Badge>Linked sensor</Badge> {sensor && `${sensor.understood} · `}reads{' '}
      <strong>{sensor?.value ?? value}</strong>
    </p>
  );
}

function Controls({ task: { id, name, schedule, status } }: { task: Task }) {
  if (status !== 'active' && status !== 'paused') return null;
  const title = name ?? schedule;
  const button = (verb: 'pause' | 'resume' | 'run_now') => (
    <OperationButton small about={title} operation={`scheduler_${verb}`} input={{ id }}>
      {sentenceCase(verb)}
    </OperationButton>
  );
  return (
    <div className="row controls">
      {button(status === 'active' ? 'pause' : 'resume')}
      {button('run_now')}
      <RemoveButton operation="scheduler_cancel" input={{ id }} verb="Cancel" noun="task" name={title}>
        <p>It ends for good, and keeps its history. To stop it for a while, pause it.</p>
      </RemoveButton>
    </div>
  );
}

function About({ task }: { task: Row }) {
  const { name, understood, tool, agent_id, reason, linked_id, status } = task;
  return (
    <>
      <strong>{name ?? understood}</strong>
      <p className="muted">{[name && understood, tool, ownerTitle(agent_id)].filter(Boolean).join(' · ')}</p>
      {linked_id && <Sensor task={task} />}
      {reason && <p className={status === 'paused' ? 'why' : 'muted'}>{forOperator(reason)}</p>}
      <Controls task={task} />
    </>
  );
}

const COLUMNS: Column<Row>[] = [
  { title: 'Task', kind: 'wide', cell: (task) => <About task={task} /> },
  { title: 'Status', cell: ({ status }) => <StatusBadge status={status} /> },
  { title: 'Next', cell: ({ next_fire_at }) => (next_fire_at ? <Time at={next_fire_at} /> : '–') },
  {
    title: 'Fired',
    kind: 'number',
    cell: (task) => (
      <>
        {firesText(task)}
        {task.last_firing?.status === 'failed' && <p className="field-error">The last failed</p>}
      </>
    ),
  },
];

function History({ task }: { task: Task }) {
  const times = task.next_times_local.map((time) => <p key={time}>{time}</p>);
  return (
    <div className="stack">
      <Facts facts={{ ...actionFacts(task), 'Next times': times.length > 0 ? times : null }} />
      <Firings operation="scheduler_history" of={{ id: task.id }} />
    </div>
  );
}

function Tasks({ tasks }: { tasks: Task[] }) {
  const rows = tasks
    .filter(({ kind }) => kind !== 'sensor')
    .map((task) => ({ ...task, sensor: tasks.find(({ id }) => id === task.linked_id) }));
  return (
    <Table
      label="Tasks"
      columns={COLUMNS}
      rows={rows}
      keyOf={(task) => task.id}
      details={(task) => <History task={task} />}
      detailsName="History"
      empty={
        <Empty title="No tasks here">
          A task buys a service or calls a tool, at a time or on an event. Those that agents schedule are
          listed too.
        </Empty>
      }
    />
  );
}

export function Schedules() {
  const [filter, setFilter] = useState<(typeof FILTERS)[number]>('all');
  const actions = (
    <>
      <Choice label="Status" options={FILTERS} nameOf={sentenceCase} value={filter} onChange={setFilter} />
      <DialogButton look="primary" dialog={<AddSchedule />}>
        Schedule a task
      </DialogButton>
    </>
  );
  return (
    <Card title="Tasks" actions={actions} flush>
      <Paged
        operation="scheduler_list"
        input={{ status: filter === 'all' ? undefined : filter, limit: PAGE_SIZE }}
      >
        {({ tasks }) => <Tasks tasks={tasks} />}
      </Paged>
    </Card>
  );
}

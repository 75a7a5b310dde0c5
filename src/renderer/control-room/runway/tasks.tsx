import { count } from '../../../shared/words.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Folded } from '../../ui/scroller.tsx';
import type { RunwayChart } from './words.ts';

type Task = RunwayChart['task_list'][number];

const STATUSES: Record<Task['status'], { tone: Tone; name: string }> = {
  PENDING: { tone: 'neutral', name: 'To do' },
  HELD: { tone: 'warning', name: 'Held' },
  PAID: { tone: 'good', name: 'Paid' },
  PAID_ELSEWHERE: { tone: 'good', name: 'Paid elsewhere' },
  DONE_LOCALLY: { tone: 'good', name: 'Done free' },
  DROPPED: { tone: 'neutral', name: 'Dropped' },
};

const COLUMNS: Column<Task>[] = [
  {
    title: 'Task',
    kind: 'wide',
    cell: ({ id, text }) => (
      <span className="one-line">
        {id} <span className="muted">{text}</span>
      </span>
    ),
  },
  {
    title: 'USDC',
    kind: 'number',
    cell: ({ spent }) => (spent === '0' ? '–' : <Usdc bare atomic={spent} />),
  },
  {
    title: 'Status',
    cell: ({ status, route }) => (
      <Badge tone={STATUSES[status].tone}>
        {status === 'PENDING' && route === 'local' ? 'To do free' : STATUSES[status].name}
      </Badge>
    ),
  },
];

export function TaskProgress({ chart: { task_list, forecast } }: { chart: RunwayChart }) {
  if (task_list.length === 0) return null;
  const free = task_list.filter(({ status }) => status === 'DONE_LOCALLY').length;
  const counts = [
    `${forecast.tasksCompleted} of ${count(task_list.length, 'task')} done`,
    free && `${free} for free`,
    forecast.tasksDirectedLocal && `${forecast.tasksDirectedLocal} sent to the free route`,
    forecast.tasksDropped && `${forecast.tasksDropped} dropped`,
  ];
  return (
    <div className="task-progress">
      <span className="meter" aria-hidden>
        {task_list.map(({ id, status }) => (
          <i key={id} className={status.toLowerCase()} />
        ))}
      </span>
      <Folded summary={counts.filter(Boolean).join(', ')} label="Task list">
        <Table label="Tasks" columns={COLUMNS} rows={task_list} keyOf={({ id }) => id} />
      </Folded>
    </div>
  );
}

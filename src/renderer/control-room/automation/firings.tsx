import type { Input, Output } from '../../client/operations.ts';
import { Time } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { Paged } from '../../ui/pager.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { sentenceCase } from '../../ui/words.ts';
import { StatusBadge } from './status.tsx';

type History = Output<'scheduler_history'>;
type Firing = History['firings'][number];

export const FIRINGS_SHOWN = 10;

const COLUMNS: Column<Firing>[] = [
  { title: 'Fired', cell: (firing) => <Time at={firing.started_at ?? firing.due_at} /> },
  { title: 'Cause', cell: (firing) => sentenceCase(firing.cause) },
  {
    title: 'Outcome',
    kind: 'wide',
    cell: ({ status, message, steps }) => (
      <>
        <StatusBadge status={status} />{' '}
        {message ?? steps.map(({ tool, code }) => `${tool}: ${sentenceCase(code)}`).join(', ')}
      </>
    ),
  },
];

function details({ match, code, steps }: Firing) {
  const given = steps.map(({ id, data }): [string, string] => [`${id} gave`, JSON.stringify(data)]);
  const matched = Object.keys(match).length > 0 ? JSON.stringify(match) : null;
  return <Facts facts={{ Code: code, Match: matched, ...Object.fromEntries(given) }} />;
}

type FiringsProps =
  | { operation: 'scheduler_history'; of: Input<'scheduler_history'> }
  | { operation: 'governor_trigger_history'; of: Input<'governor_trigger_history'> };

export function Firings({ operation, of }: FiringsProps) {
  return (
    <Paged operation={operation} input={{ ...of, limit: FIRINGS_SHOWN }}>
      {({ firings }) => (
        <Table
          label="History"
          columns={COLUMNS}
          rows={firings}
          keyOf={(firing) => firing.id}
          details={details}
          empty={<p className="muted">It has not fired yet.</p>}
        />
      )}
    </Paged>
  );
}

/** What a task or a trigger does, for its `<Facts>`. */
export function actionFacts({ steps, session_id }: Pick<History['task'], 'steps' | 'session_id'>) {
  const calls = steps.map(({ id, tool, args }) => (
    <p key={id}>
      {tool} <span className="muted">{JSON.stringify(args)}</span>
    </p>
  ));
  return {
    Calls: calls.length > 0 ? calls : null,
    'Buys in': session_id && <a href={`#sessions/${session_id}`}>{session_id}</a>,
  };
}

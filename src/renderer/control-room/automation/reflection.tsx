import { useState } from 'react';
import { type Output, useAction } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Checkbox, WholeField, wholeOf } from '../../ui/fields.tsx';
import { Time } from '../../ui/figures.tsx';
import { Form } from '../../ui/form.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { Paged } from '../../ui/pager.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { FIRINGS_SHOWN } from './firings.tsx';
import { StatusBadge } from './status.tsx';

type Run = Output<'governor_reflections'>['reflections'][number];

interface ReflectionProps {
  agent_id: string;
  allowance: Output<'set_reflection'>;
}

const USUAL_HEARTBEAT_MINUTES = 360;

function Allowance({ agent_id, allowance }: ReflectionProps) {
  const save = useAction('set_reflection');
  const [limit, setLimit] = useState(String(allowance.daily_token_limit));
  const [beats, setBeats] = useState(allowance.heartbeat_minutes !== null);
  const [minutes, setMinutes] = useState(String(allowance.heartbeat_minutes ?? USUAL_HEARTBEAT_MINUTES));
  const wanted = { daily_token_limit: wholeOf(limit), heartbeat_minutes: beats ? wholeOf(minutes) : null };
  const isSaved =
    wanted.daily_token_limit === allowance.daily_token_limit &&
    wanted.heartbeat_minutes === allowance.heartbeat_minutes;
  return (
    <Form onSubmit={() => save.mutate({ agent_id, ...wanted })}>
      <p>A short Gemini run, woken by a trigger or a heartbeat. It may revise this agent's own rules.</p>
      <Checkbox checked={beats} onChange={setBeats}>
        Wake it on a heartbeat
      </Checkbox>
      <div className="fields">
        <WholeField
          label="Daily token limit"
          hint="In any 24 hours. At 0, it never runs."
          least={beats ? 1 : 0}
          value={limit}
          onChange={setLimit}
        />
        <WholeField
          label="Heartbeat every"
          unit="minutes"
          disabled={!beats}
          hint={
            allowance.next_heartbeat_at && (
              <>
                Next: <Time at={allowance.next_heartbeat_at} />
              </>
            )
          }
          value={minutes}
          onChange={setMinutes}
        />
      </div>
      <div className="row">
        <Button type="submit" busy={save.isPending}>
          Save
        </Button>
        <output className="muted">{isSaved ? save.isSuccess && 'Saved' : 'Not saved yet'}</output>
      </div>
      <ErrorNotice error={save.error} />
    </Form>
  );
}

const COLUMNS: Column<Run>[] = [
  { title: 'Started', cell: ({ started_at }) => (started_at ? <Time at={started_at} /> : '–') },
  {
    title: 'Outcome',
    kind: 'wide',
    cell: ({ status, problem, answer }) => (
      <div className="few-lines">
        <StatusBadge status={status} /> {problem ?? answer}
      </div>
    ),
  },
  { title: 'Tokens', kind: 'number', cell: ({ tokens }) => tokens.toLocaleString() },
];

function details({ causes, steps, answer }: Run) {
  const calls = steps.map((step) => `${step.tool} ${step.arguments}: ${step.code}`).join('\n');
  const wokenBy = causes.map(({ trigger }) => trigger ?? 'the heartbeat').join(', ');
  return <Facts facts={{ 'Woken by': wokenBy, Calls: calls ? <pre>{calls}</pre> : null, Answer: answer }} />;
}

export function Reflection({ agent_id, allowance }: ReflectionProps) {
  const { tokens_today, daily_token_limit } = allowance;
  const use =
    daily_token_limit === 0
      ? 'Off'
      : `${tokens_today.toLocaleString()} of ${daily_token_limit.toLocaleString()} tokens used`;
  return (
    <Card title="Reflection" actions={<span className="muted">{use}</span>}>
      <Allowance agent_id={agent_id} allowance={allowance} />
      <Paged operation="governor_reflections" input={{ agent_id, limit: FIRINGS_SHOWN }}>
        {({ reflections }) => (
          <Table
            label="Runs of Reflection"
            columns={COLUMNS}
            rows={reflections}
            keyOf={(run) => run.seq}
            details={details}
          />
        )}
      </Paged>
    </Card>
  );
}

import { count } from '../../../shared/words.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Stat, Time } from '../../ui/figures.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { OperationButton, RemoveButton } from '../../ui/operation-button.tsx';
import { Loaded } from '../../ui/states.tsx';
import { useOwner } from '../owners.tsx';
import { Percepts } from './percepts.tsx';
import { Reflection } from './reflection.tsx';
import { Triggers } from './triggers.tsx';

type Status = Output<'governor_status'>;

/** The uptime grows with no change notice from the core, so it is polled. */
const METER_MS = 30_000;

const brief = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const dollars = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });

function uptimeText(hours: number): string {
  const minutes = Math.floor(hours * 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60}`;
}

function Switch({ session: { agent_id, active, mode } }: Pick<Status, 'session'>) {
  const isFull = active && mode === 'full';
  const actions = (
    <>
      {!isFull && (
        <OperationButton look="primary" operation="governor_enable" input={{ agent_id }}>
          Turn on
        </OperationButton>
      )}
      {active && (
        <RemoveButton
          operation="governor_disable"
          input={{ agent_id }}
          verb="Turn off"
          noun="the loop"
          name={`for ${agent_id}`}
        >
          <p>
            Its percepts are removed, and its triggers and scheduled tasks wait until it is on again. Facts,
            rules and guards stay.
          </p>
        </RemoveButton>
      )}
    </>
  );
  const states = {
    full: (
      <>
        <Badge tone="good">On</Badge> Each tool call becomes a fact, and triggers, percepts and tasks run.
      </>
    ),
    light: (
      <>
        <Badge tone="good">Tasks only</Badge> Scheduled tasks run. Turn it on for triggers and percepts too.
      </>
    ),
    off: (
      <>
        <Badge>Off</Badge> Triggers and scheduled tasks wait. Guards apply all the same.
      </>
    ),
  };
  return <Setting actions={actions}>{states[(active && mode) || 'off']}</Setting>;
}

function Gauges({ session, savings }: Status) {
  const { tokens_per_query, dollars_per_million_tokens, counted } = savings.assumptions;
  const isMeasured = savings.measured_calls > 0;
  const since =
    session.active && session.started_at ? (
      <>
        Since <Time at={session.started_at} />
      </>
    ) : session.started_at ? (
      'When it was last on'
    ) : (
      'It has never been on'
    );
  return (
    <>
      <div className="stats">
        <Stat label="Uptime" note={since}>
          {uptimeText(session.uptime_hours)}
        </Stat>
        <Stat label="Answered by rules" note="With no model call">
          {savings.reflex_queries.toLocaleString()}
        </Stat>
        <Stat
          label="Estimated savings"
          note={
            isMeasured
              ? `About ${brief.format(savings.tokens_saved)} tokens`
              : 'No model call has been measured'
          }
        >
          {isMeasured ? dollars.format(savings.estimated_dollars_saved) : 'None yet'}
        </Stat>
      </div>
      <p className="muted">
        {isMeasured
          ? `Over ${count(savings.measured_calls, 'model call')}, this agent used ${count(tokens_per_query, 'token')} a call, at $${dollars_per_million_tokens} a million. ${counted}`
          : 'Savings are estimated from what this agent’s model calls cost, once it has made one through Governor.'}
      </p>
    </>
  );
}

export function Loop() {
  const [agent_id, ownerField] = useOwner('Agent', { inline: true });
  const query = useOperation('governor_status', { agent_id }, { refetchInterval: METER_MS });
  const status = query.isError ? undefined : query.data;
  return (
    <>
      <Card title="The loop" actions={ownerField}>
        <Loaded query={query}>{({ session }) => <Switch key={agent_id} session={session} />}</Loaded>
      </Card>
      {status && (
        <>
          <Gauges {...status} />
          <Triggers agent_id={agent_id} />
          <Percepts agent_id={agent_id} percepts={status.percepts.percepts} />
          <Reflection key={agent_id} agent_id={agent_id} allowance={status.reflection} />
        </>
      )}
    </>
  );
}

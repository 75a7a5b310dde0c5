import { formatUsdc } from '../../../shared/amount.ts';
import type { LimitName } from '../../../shared/reply.ts';
import { runwaySchema, type Forecast } from '../../../shared/runway.ts';
import { count } from '../../../shared/words.ts';
import { useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { sentenceCase } from '../../ui/words.ts';
import type { Session } from '../runs/session.ts';
import { BurnDownChart } from './burn-down.tsx';
import { Options } from './options.tsx';
import { TaskProgress } from './tasks.tsx';
import { headlineOf, needAgainstLeft, rangeOf, STATE_TONES, type RunwayChart } from './words.ts';

type Estimate = NonNullable<RunwayChart['estimate']>;

const SOURCES: Record<Estimate['byTaskType'][string]['source'], string> = {
  this_session: 'what it has paid so far',
  earlier_sessions: 'earlier sessions',
  advertised_price: 'advertised prices',
  advertised_range: 'advertised prices',
};

const list = new Intl.ListFormat('en');

function paceOf({ burnRate, runwayTasks }: Pick<Forecast, 'burnRate' | 'runwayTasks'>): string {
  if (!burnRate || runwayTasks === null) return '';
  return `At ${rangeOf(burnRate)} each, what is left pays for ${count(runwayTasks, 'more purchase')}.`;
}

function whyUnknown(forecast: Forecast): string {
  const { reason, minimumSamples, sampleCount, unknownTaskTypes, tasksRemaining } = forecast;
  if (reason === 'FORECAST_UNAVAILABLE')
    return 'The forecast could not be worked out. Payments are not affected.';
  if (tasksRemaining === 0) return 'No task is left, so there is nothing to forecast.';
  if (reason === 'INSUFFICIENT_SAMPLES')
    return `A forecast takes ${minimumSamples} paid purchases, and this session has ${sampleCount}.`;
  if (reason === 'INSUFFICIENT_TYPE_SAMPLES')
    return `A forecast takes ${minimumSamples} paid tasks of each type. There are too few of ${list.format(unknownTaskTypes)}.`;
  return `${paceOf(forecast)} Without a task list, Runway cannot say whether that is enough.`;
}

function EarlyEstimate({ estimate, forecast }: { estimate: Estimate; forecast: Forecast }) {
  const { projected, shortfall, byTaskType } = estimate;
  const isShort = shortfall !== null && shortfall !== '0';
  const sources = new Set(Object.values(byTaskType).map(({ source }) => SOURCES[source]));
  return (
    <Notice tone={isShort ? 'warning' : 'neutral'} title="Early estimate, not a forecast">
      {projected ? needAgainstLeft(projected, forecast) : paceOf(estimate)}{' '}
      {isShort && `It may fall ${formatUsdc(shortfall)} short. `}
      <span className="muted">Going by {list.format(sources)}.</span>
    </Notice>
  );
}

function Verdict({ forecast, limit }: { forecast: Forecast; limit: LimitName }) {
  if (forecast.state === 'UNKNOWN') return <p>{whyUnknown(forecast)}</p>;
  return (
    <Notice tone={STATE_TONES[forecast.state]} title={headlineOf(forecast, limit)}>
      {forecast.projected &&
        (forecast.tasksToPay ?? forecast.tasksRemaining) !== 0 &&
        needAgainstLeft(forecast.projected, forecast)}
    </Notice>
  );
}

function EarlierWarnings({ chart: { state_changes, forecast } }: { chart: RunwayChart }) {
  // The newest change is the present state, which is shown above.
  const warnings = state_changes
    .slice(forecast.state === state_changes[0]?.data.state ? 1 : 0)
    .flatMap(({ seq, time, data }) => {
      const runway = runwaySchema.safeParse(data.runway).data;
      return runway?.projected && runway.state !== 'HEALTHY'
        ? [{ seq, time, runway, projected: runway.projected }]
        : [];
    });
  if (warnings.length === 0) return null;
  return (
    <>
      <h3>Earlier warnings</h3>
      <ol className="warnings">
        {warnings.map(({ seq, time, runway, projected }) => (
          <li key={seq}>
            <Badge tone={STATE_TONES[runway.state]}>{sentenceCase(runway.state)}</Badge>
            <span>{needAgainstLeft(projected, runway)}</span>
            <Time at={time} />
          </li>
        ))}
      </ol>
    </>
  );
}

export function RunwayCard({ session }: { session: Session }) {
  const query = useOperation('get_runway_chart', { session_id: session.session_id });
  const { state } = query.data?.forecast ?? session.runway;
  const heading = (
    <>
      <span className="muted">Advice only</span>
      <Badge tone={STATE_TONES[state]}>{sentenceCase(state)}</Badge>
    </>
  );
  return (
    <Card title="Runway" actions={heading}>
      <Loaded query={query}>
        {(chart) => (
          <>
            <TaskProgress chart={chart} />
            <Verdict forecast={chart.forecast} limit={session.budget.limited_by} />
            {chart.estimate && <EarlyEstimate estimate={chart.estimate} forecast={chart.forecast} />}
            {chart.forecast.options.length > 0 && (
              <div className="options">
                <Options session={session} chart={chart} />
              </div>
            )}
            <BurnDownChart burnDown={chart.burn_down} />
            <EarlierWarnings chart={chart} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

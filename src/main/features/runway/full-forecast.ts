// The forecast with all its detail: each type's spread, and what could be done about a warning.
import type { Forecast, Runway } from '../../../shared/runway.ts';
import {
  costOf,
  divideUp,
  MINIMUM_SAMPLES,
  type Observed,
  rateOf,
  type Rates,
  ratesOf,
  rateText,
  unknownTypes,
} from './forecast.ts';
import { isPending, isToPay, type Progress } from './progress.ts';
import { isExact, type Tally } from './tally.ts';

export function fullForecast(observed: Observed, runway: Runway): Forecast {
  const { remaining, samples, tasks } = observed;
  const pending = tasks?.filter(isPending) ?? [];
  const spreads = runway.sampleCount < MINIMUM_SAMPLES ? [] : [...samples];
  return {
    ...runway,
    minimumSamples: MINIMUM_SAMPLES,
    sampleUnit: tasks ? 'paid_caller_task' : 'settled_payment',
    pendingTaskIds: idsOf(pending),
    unknownTaskTypes: unknownTypes(pending, samples),
    byTaskType: Object.fromEntries(spreads.map(([type, tally]) => [type, spreadOf(tally)])),
    mixedTaskTypes: samples.size > 1,
    options: optionsFor(runway, remaining, pending.filter(isToPay), ratesOf(samples)),
    method: 'nearest_rank_percentiles',
    basis: "This session's settled payments. Holds count as spent.",
    advisoryOnly: true,
  };
}

const idsOf = (tasks: readonly Progress[]) => tasks.map(({ id }) => id);

function spreadOf(tally: Tally): Forecast['byTaskType'][string] {
  const { sum, sumOfSquares } = tally;
  const count = BigInt(tally.count);
  return {
    ...rateText(rateOf(tally)),
    sampleCount: tally.count,
    meanCeil: divideUp(sum, count).toString(),
    variance: { numerator: `${count * sumOfSquares - sum * sum}`, denominator: `${count * count}` },
    exact: isExact(tally),
  };
}

function optionsFor(
  { state, shortfall }: Runway,
  remaining: bigint,
  toPay: readonly Progress[],
  rates: Rates,
): Forecast['options'] {
  if (state !== 'TIGHT' && state !== 'SHORTFALL') return [];
  const p90Of = (tasks: readonly Progress[]) => costOf(tasks, rates).p90;

  const permitted = toPay.filter(({ local }) => local);
  const cheaperRoutes: Forecast['options'] = [
    {
      id: 'route-local',
      requiresApproval: permitted.length === 0,
      taskIds: idsOf(permitted),
      savings: p90Of(permitted).toString(),
      qualityDelta: null,
    },
    { id: 'compare-quotes', requiresApproval: false, hint: 'Another approved seller may ask less.' },
  ];
  if (state === 'TIGHT') return cheaperRoutes;

  const firstMisfit = toPay.findIndex((_task, index) => p90Of(toPay.slice(0, index + 1)) > remaining);
  const [kept, left] = [toPay.slice(0, firstMisfit), toPay.slice(firstMisfit)];
  return [
    ...cheaperRoutes,
    { id: 'prioritized-subset', requiresApproval: true, taskIds: idsOf(kept), cost: p90Of(kept).toString() },
    {
      id: 'reduce-scope',
      requiresApproval: true,
      taskIds: idsOf(left),
      dropCount: left.length,
      savings: p90Of(left).toString(),
    },
    { id: 'raise-cap', requiresApproval: true, needed: shortfall ?? '0' },
  ];
}

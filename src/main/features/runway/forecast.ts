// Budget Runway's arithmetic, in integers throughout. Nothing that decides a payment reads it.
import type { Runway } from '../../../shared/runway.ts';
import { isDone, isPending, isToPay, type Progress } from './progress.ts';
import { percentile, type Tallies, type Tally, withCost } from './tally.ts';

export const MINIMUM_SAMPLES = 3;

export interface Observed {
  remaining: bigint;
  /** By task type, or by service without a list. */
  samples: Tallies;
  /** Null without a list. */
  tasks: readonly Progress[] | null;
}

export interface Rate {
  p50: bigint;
  p90: bigint;
}
export type Rates = ReadonlyMap<string, Rate>;

/** A task is a sample once it has been paid for and has no hold open. */
export function samplesOf(tasks: readonly Progress[]): Tallies {
  const samples = new Map<string, Tally>();
  for (const { type, spent, holds } of tasks) {
    if (spent !== undefined && !holds) samples.set(type, withCost(samples.get(type), BigInt(spent)));
  }
  return samples;
}

export const rateOf = (tally: Tally): Rate => ({ p50: percentile(tally, 50), p90: percentile(tally, 90) });

export function ratesOf(samples: Tallies): Rates {
  const rates = new Map<string, Rate>();
  for (const [type, tally] of samples) rates.set(type, rateOf(tally));
  return rates;
}

export function unknownTypes(tasks: readonly Progress[], samples: Tallies): string[] {
  const unknown = tasks
    .filter(isToPay)
    .filter(({ type }) => (samples.get(type)?.count ?? 0) < MINIMUM_SAMPLES);
  return [...new Set(unknown.map(({ type }) => type))].sort();
}

export function costOf(tasks: readonly Progress[], rates: Rates): Rate {
  let [p50, p90] = [0n, 0n];
  for (const { type } of tasks) {
    const rate = rates.get(type);
    p50 += rate?.p50 ?? 0n;
    p90 += rate?.p90 ?? 0n;
  }
  return { p50, p90 };
}

export function forecast({ remaining, samples, tasks }: Observed): Runway {
  let sampleCount = 0;
  for (const { count } of samples.values()) sampleCount += count;
  const runway = unknownRunway('INSUFFICIENT_SAMPLES', remaining);
  runway.sampleCount = sampleCount;
  runway.tasksCompleted = tasks?.filter(isDone).length ?? sampleCount;
  if (tasks) Object.assign(runway, planOf(tasks));

  if (sampleCount < MINIMUM_SAMPLES) return runway;
  if (tasks && unknownTypes(tasks, samples).length > 0) {
    return { ...runway, reason: 'INSUFFICIENT_TYPE_SAMPLES' };
  }
  return Object.assign(runway, project(remaining, ratesOf(samples), tasks));
}

export function unknownRunway(reason: Runway['reason'], remaining: bigint): Runway {
  return {
    state: 'UNKNOWN',
    reason,
    remaining: remaining.toString(),
    sampleCount: 0,
    tasksCompleted: 0,
    tasksRemaining: null,
    burnRate: null,
    projected: null,
    shortfall: null,
    runwayTasks: null,
  };
}

type Outlook = Pick<Runway, 'state' | 'reason' | 'burnRate' | 'projected' | 'shortfall' | 'runwayTasks'>;

/** `rates` has every type that is still to pay, and at least one type if there is no list. */
export function project(remaining: bigint, rates: Rates, tasks: readonly Progress[] | null): Outlook {
  if (tasks === null) {
    const burn = widest([...rates.values()]);
    return {
      state: 'UNKNOWN',
      reason: burn.p90 === 0n ? 'NO_OBSERVED_SPEND' : 'TASKS_REMAINING_UNKNOWN',
      burnRate: rateText(burn),
      projected: null,
      shortfall: null,
      runwayTasks: affordable(remaining, burn.p90),
    };
  }

  const toPay = tasks.filter(isToPay);
  const cost = costOf(toPay, rates);
  const count = BigInt(toPay.length || 1);
  const burn = { p50: divideUp(cost.p50, count), p90: divideUp(cost.p90, count) };
  return {
    state: 10n * cost.p90 <= 7n * remaining ? 'HEALTHY' : cost.p90 <= remaining ? 'TIGHT' : 'SHORTFALL',
    reason: tasks.some(isPending) ? 'P90_PROJECTION' : 'PLAN_COMPLETE',
    burnRate: rateText(burn),
    projected: rateText(cost),
    shortfall: (cost.p90 > remaining ? cost.p90 - remaining : 0n).toString(),
    runwayTasks: affordable(remaining, burn.p90),
  };
}

/** The lowest p50 and the highest p90. */
export function widest(rates: readonly Rate[]): Rate {
  return rates.reduce((all, { p50, p90 }) => ({
    p50: p50 < all.p50 ? p50 : all.p50,
    p90: p90 > all.p90 ? p90 : all.p90,
  }));
}

export const rateText = ({ p50, p90 }: Rate) => ({ p50: p50.toString(), p90: p90.toString() });

export const divideUp = (dividend: bigint, divisor: bigint) => (dividend + divisor - 1n) / divisor;

const ROUTES = { none: 'paid', allowed: 'paid_or_local', directed: 'local' } as const;
export const routeOf = (task: Progress) => ROUTES[task.local ?? 'none'];

function planOf(tasks: readonly Progress[]): Partial<Runway> {
  const pending = tasks.filter(isPending);
  const toPay = pending.filter(isToPay).length;
  const plan: Partial<Runway> = { tasksRemaining: pending.length };
  const [next] = pending;
  const directed = pending.filter(({ local }) => local === 'directed').length;
  const dropped = tasks.filter((task) => task.dropped && !isDone(task)).length;
  if (next) plan.nextTask = { id: next.id, route: routeOf(next) };
  if (toPay < pending.length) plan.tasksToPay = toPay;
  if (directed > 0) plan.tasksDirectedLocal = directed;
  if (dropped > 0) plan.tasksDropped = dropped;
  return plan;
}

function affordable(remaining: bigint, cost: bigint): number | null {
  return cost === 0n ? null : Math.min(Number(remaining / cost), Number.MAX_SAFE_INTEGER);
}

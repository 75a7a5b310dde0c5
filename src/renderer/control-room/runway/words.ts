import { formatUsdc } from '../../../shared/amount.ts';
import type { Runway } from '../../../shared/runway.ts';
import { count } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import type { Tone } from '../../ui/badge.tsx';

export type RunwayChart = Output<'get_runway_chart'>;

export const STATE_TONES: Record<Runway['state'], Tone> = {
  UNKNOWN: 'neutral',
  HEALTHY: 'good',
  TIGHT: 'warning',
  SHORTFALL: 'bad',
};

export function rangeOf({ p50, p90 }: { p50: string; p90: string }): string {
  return p50 === p90 ? `${formatUsdc(p90)} USDC` : `${formatUsdc(p50)} to ${formatUsdc(p90)} USDC`;
}

export function needAgainstLeft(
  projected: NonNullable<Runway['projected']>,
  { tasksRemaining, tasksToPay, remaining }: Runway,
): string {
  return `${rangeOf(projected)} for ${count(tasksToPay ?? tasksRemaining ?? 0, 'more task')}, with ${formatUsdc(remaining)} left.`;
}

export function headlineOf({ state, reason, shortfall }: Runway): string {
  if (reason === 'PLAN_COMPLETE') return 'No task is left';
  if (state === 'SHORTFALL') return `The budget will fall ${formatUsdc(shortfall ?? '0')} USDC short`;
  return state === 'TIGHT' ? 'The budget will only just last' : 'The budget will last';
}

import { formatUsdc } from '../../../shared/amount.ts';
import { LIMIT_NAMES, type LimitName } from '../../../shared/reply.ts';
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
  const tasks = count(tasksToPay ?? tasksRemaining ?? 0, 'more task');
  return `It needs ${rangeOf(projected)} for ${tasks}, and has ${formatUsdc(remaining)} left.`;
}

/** Names the limit that binds the session. */
export function headlineOf(
  { state, reason, shortfall, projected, remaining }: Runway,
  limit: LimitName,
): string {
  const subject = `The ${LIMIT_NAMES[limit]}`;
  if (reason === 'PLAN_COMPLETE') return 'No task is left';
  if (state !== 'SHORTFALL') return `${subject} will ${state === 'TIGHT' ? 'only just last' : 'last'}`;
  const typicalFits = projected && BigInt(projected.p50) <= BigInt(remaining);
  return `${subject} ${typicalFits ? 'may fall up to' : 'will fall'} ${formatUsdc(shortfall ?? '0')} USDC short`;
}

// What each agent, and the operator, has used on plain language today, by UTC.
import type { Projection } from '../../core/ledger/projection.ts';
import type { Time } from '../../core/ledger/rolling-window.ts';
import { addUsage, NO_USAGE, type Usage, usageSchema } from '../spending/model-usage.ts';

interface DailyUsage {
  day: number;
  usage: Usage;
}

const dayOf = (time: number) => Math.floor(time / 86_400_000);

export function usageToday({ day, usage }: DailyUsage, time: Time): Usage {
  const today = dayOf(time.now);
  return (day > today ? dayOf(time.setBackAt) : day) >= today ? usage : NO_USAGE;
}

export const translationProjection: Projection<DailyUsage, { kind: 'TRANSLATION_USED'; data: Usage }> = {
  name: 'translation_usage',
  scope: 'agent',
  entries: { TRANSLATION_USED: usageSchema },
  initial: { day: 0, usage: NO_USAGE },
  reduce: (last, { kind, data }, { time }) =>
    kind === 'TRANSLATION_USED'
      ? { day: dayOf(time.now), usage: addUsage(usageToday(last, time), data) }
      : last,
};

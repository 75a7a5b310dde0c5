// The chart's hours and days are those of the user's own time zone.
import { useEffect, useState } from 'react';
import type { ChartBar } from '../../ui/chart.tsx';

export const PERIODS = ['24 h', '7 days', '30 days'] as const;
export type Period = (typeof PERIODS)[number];

type Bar = ChartBar & { start: number };

const HOUR_MS = 3_600_000;
const CLOCK_MS = 20_000;

const format = (options: Intl.DateTimeFormatOptions) =>
  new Intl.DateTimeFormat(undefined, { hourCycle: 'h23', ...options });
const hourTick = format({ hour: '2-digit', minute: '2-digit' });
const hourName = format({ weekday: 'short', hour: '2-digit', minute: '2-digit' });
const dayTick = format({ day: 'numeric', month: 'short' });
const dayName = format({ weekday: 'short', day: 'numeric', month: 'short' });

function startOfHour(): number {
  const now = new Date();
  // `setMinutes` would pick the wrong one of the two hours that share a name when clocks go back.
  return now.getTime() - (now.getMinutes() * 60 + now.getSeconds()) * 1000 - now.getMilliseconds();
}

/** Returns the start of the current hour. */
export function useHour(): number {
  const [hour, setHour] = useState(startOfHour);
  useEffect(() => {
    const timer = setInterval(() => setHour(startOfHour()), CLOCK_MS);
    return () => clearInterval(timer);
  }, []);
  return hour;
}

/** Oldest first. The last is the hour or day that `hour` is in. */
export function barsOf(period: Period, hour: number): Bar[] {
  const length = Number.parseInt(period);
  return Array.from({ length }, (_, index) => {
    const ago = length - 1 - index;
    if (period === '24 h') {
      const start = hour - ago * HOUR_MS;
      return { start, tick: hourTick.format(start), name: hourName.format(start) };
    }
    const today = new Date(hour);
    const start = new Date(today.getFullYear(), today.getMonth(), today.getDate() - ago).getTime();
    return { start, tick: dayTick.format(start), name: dayName.format(start) };
  });
}

export function foldHours(bars: Bar[], since: number, hours: [hour: number, atomic: string][]): bigint[] {
  const amounts = bars.map(() => 0n);
  for (const [hour, atomic] of hours) {
    const bar = bars.findLastIndex(({ start }) => start <= since + hour * HOUR_MS);
    if (bar >= 0) amounts[bar] = (amounts[bar] ?? 0n) + BigInt(atomic);
  }
  return amounts;
}

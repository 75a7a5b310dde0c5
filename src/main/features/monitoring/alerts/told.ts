// What has been announced, so that nothing is announced twice.
import { z } from 'zod';
import { type Alert, capSubject } from './alerts.ts';
import { percentUsed, type Standing } from './standing.ts';

/** Keys, oldest first, each with how full its cap was. */
export const toldSchema = z.array(z.tuple([z.string(), z.number()])).default([]);
export type ToldList = z.output<typeof toldSchema>;

/** How many are kept besides those that still stand. */
const MOST_PAST = 2000;

/** A rolling cap hovers. It must fall this many points under a threshold before that can be reached anew. */
const REARM_POINTS = 10;

export function createTold(stored: ToldList, store: (told: ToldList) => void) {
  const told = new Map(stored);
  let standingKeys = new Set<string>();

  function save(): void {
    const past = [...told.keys()].filter((key) => !standingKeys.has(key));
    for (const key of past.slice(0, -MOST_PAST)) told.delete(key);
    store([...told]);
  }

  return {
    isNews: ({ keys }: Alert) => keys.some((key) => !told.has(key)),

    add(alerts: Alert[]): void {
      const before = told.size;
      for (const { keys, percent = 0 } of alerts)
        for (const key of keys) if (!told.has(key)) told.set(key, percent);
      if (told.size > before) save();
    },

    /** Forgets drift that was mended and 24-hour caps that have emptied, since either can happen again. */
    review({ gauges }: Standing, alerts: Alert[]): void {
      standingKeys = new Set(alerts.flatMap(({ keys }) => keys));
      const percents = new Map(gauges.map((gauge) => [capSubject(gauge), percentUsed(gauge)]));
      const isOver = (key: string, percentThen: number) => {
        if (!key.startsWith('daily_cap/')) return key.startsWith('drift/');
        const [, subject = '', threshold] = /^(.*)@(\d+)$/.exec(key) ?? [];
        const rearmsAt = Math.max(0, Math.min(percentThen, Number(threshold)) - REARM_POINTS);
        return (percents.get(subject) ?? 0) <= rearmsAt;
      };
      const over = [...told].filter(([key, percent]) => !standingKeys.has(key) && isOver(key, percent));
      for (const [key] of over) told.delete(key);
      if (over.length > 0) save();
    },
  };
}

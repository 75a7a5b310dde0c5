// Remembers which alerts have been shown, so that none is shown twice.
import { z } from 'zod';
import { noticeView } from '../../../../shared/notices.ts';
import { type Alert, capSubject } from './alerts.ts';
import { percentUsed, type Snapshot } from './snapshot.ts';

/** The keys of shown alerts, oldest first, each with how full its cap was then. */
export const historySchema = z.array(z.tuple([z.string(), z.number()])).default([]);
export type StoredHistory = z.output<typeof historySchema>;

/** How many keys are kept for alerts that no longer apply. */
const MOST_PAST = 2000;

/**
 * Use of a rolling cap goes up and down. It must fall this many points below a threshold before it alerts there
 * again.
 */
const REARM_POINTS = 10;

/** The kinds of alert whose causes can end and come back. A key starts with its kind. */
const RECURRING = ['drift', 'stopped', ...noticeView.shape.kind.options];

export function createAlertHistory(stored: StoredHistory, store: (history: StoredHistory) => void) {
  const history = new Map(stored);
  let currentKeys = new Set<string>();

  function save(): void {
    const past = [...history.keys()].filter((key) => !currentKeys.has(key));
    for (const key of past.slice(0, -MOST_PAST)) history.delete(key);
    store([...history]);
  }

  return {
    isNew: ({ keys }: Alert) => keys.some((key) => !history.has(key)),

    add(alerts: Alert[]): void {
      const before = history.size;
      for (const { keys, percent = 0 } of alerts)
        for (const key of keys) if (!history.has(key)) history.set(key, percent);
      if (history.size > before) save();
    },

    /** Forgets what was cured and rolling caps that have emptied, since either can happen again. */
    review({ gauges }: Snapshot, alerts: Alert[]): void {
      currentKeys = new Set(alerts.flatMap(({ keys }) => keys));
      const percents = new Map(gauges.map((gauge) => [capSubject(gauge), percentUsed(gauge)]));
      const isOver = (key: string, percentThen: number) => {
        if (!key.startsWith('daily_cap/')) return RECURRING.some((kind) => key.startsWith(`${kind}/`));
        const [, subject = '', threshold] = /^(.*)@(\d+)$/.exec(key) ?? [];
        const rearmsAt = Math.max(0, Math.min(percentThen, Number(threshold)) - REARM_POINTS);
        return (percents.get(subject) ?? 0) <= rearmsAt;
      };
      const over = [...history].filter(([key, percent]) => !currentKeys.has(key) && isOver(key, percent));
      for (const [key] of over) history.delete(key);
      if (over.length > 0) save();
    },
  };
}

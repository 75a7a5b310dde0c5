// Decides when an alert is shown, and whether alone or in a summary.
import { ALERT_KINDS, type AlertKind, type AlertPreferences } from '../../../../shared/preferences.ts';
import { type Alert, alertsIn, type Message, summaryOf } from './alerts.ts';
import type { Standing } from './standing.ts';
import { createTold, type ToldList } from './told.ts';

export interface AnnouncerParts {
  preferences: () => AlertPreferences;
  told: { read(): ToldList; write(told: ToldList): void };
  show: (message: Message) => void;
}

/** Long enough for a second reading, so that a burst is seen whole and a hold that ends at once is never shown. */
const GATHER_MS = 1500;
const MOST_APART = 2;
const MOST_WAITING = 2000;

/** After each showing a kind stays quiet, for twice as long each time that it has more to say at the end. */
const FIRST_QUIET_MS = 5000;
const longestQuietMs = (kind: AlertKind) => (['alarm', 'approval'].includes(kind) ? 60_000 : 600_000);

/** A reading lists all of these, so one that is missing from it has ended. */
const LISTED_WHOLE = new Set<AlertKind>(['alarm', 'approval', 'hold', 'daily_cap', 'drift']);

export function createAnnouncer({ preferences, show, ...parts }: AnnouncerParts) {
  const told = createTold(parts.told.read(), (list) => parts.told.write(list));
  const waiting = new Map<string, Alert>();
  const quiet = new Map<AlertKind, NodeJS.Timeout>();
  const nextQuietMs = new Map<AlertKind, number>();
  let gathering: NodeJS.Timeout | undefined;

  const due = () => [...waiting.values()].filter(({ kind }) => !quiet.has(kind));

  function gather(): void {
    if (!gathering && due().length > 0) gathering = setTimeout(release, GATHER_MS);
  }

  function release(): void {
    gathering = undefined;
    const [first, ...others] = due().toSorted(
      (a, b) => ALERT_KINDS.indexOf(a.kind) - ALERT_KINDS.indexOf(b.kind),
    );
    if (!first) return;
    const alerts: [Alert, ...Alert[]] = [first, ...others];
    for (const { subject } of alerts) waiting.delete(subject);
    for (const kind of new Set(alerts.map((alert) => alert.kind))) hush(kind);
    told.add(alerts);
    for (const message of alerts.length > MOST_APART ? [summaryOf(alerts)] : alerts) show(message);
  }

  function hush(kind: AlertKind): void {
    const quietMs = nextQuietMs.get(kind) ?? FIRST_QUIET_MS;
    const end = () => {
      quiet.delete(kind);
      const stormGoesOn = [...waiting.values()].some((alert) => alert.kind === kind);
      nextQuietMs.set(kind, stormGoesOn ? Math.min(2 * quietMs, longestQuietMs(kind)) : FIRST_QUIET_MS);
      gather();
    };
    quiet.set(kind, setTimeout(end, quietMs));
  }

  function enqueue(alert: Alert): void {
    if (waiting.size < MOST_WAITING || LISTED_WHOLE.has(alert.kind)) waiting.set(alert.subject, alert);
  }

  return {
    /** For an event, which is heard once and so needs no remembering. */
    announce(alert: Omit<Alert, 'keys'>): void {
      if (!preferences().muted.includes(alert.kind)) enqueue({ ...alert, keys: [] });
      gather();
    },

    consider(standing: Standing): void {
      const { thresholds, muted } = preferences();
      const alerts = alertsIn(standing, thresholds);
      told.review(standing, alerts);
      for (const { subject, kind } of waiting.values()) if (LISTED_WHOLE.has(kind)) waiting.delete(subject);

      const news = alerts.filter(told.isNews);
      // Muted ones count as told, so that turning a kind on brings no backlog.
      told.add(news.filter(({ kind }) => muted.includes(kind)));
      for (const alert of news) if (!muted.includes(alert.kind)) enqueue(alert);
      gather();
    },

    close(): void {
      for (const timer of [gathering, ...quiet.values()]) clearTimeout(timer);
    },
  };
}

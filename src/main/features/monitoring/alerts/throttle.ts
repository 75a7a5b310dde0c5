// Decides when an alert is shown, and whether alone or in a summary.
import { ALERT_KINDS, type AlertKind, type AlertPreferences } from '../../../../shared/preferences.ts';
import { type Alert, alertsIn, type Message, summaryOf } from './alerts.ts';
import { createAlertHistory, type StoredHistory } from './history.ts';
import type { Snapshot } from './snapshot.ts';

export interface ThrottleParts {
  preferences: () => AlertPreferences;
  history: { read(): StoredHistory; write(history: StoredHistory): void };
  /** `alerts` are those that the message tells of. */
  show: (message: Message, alerts: Alert[]) => void;
}

/** Alerts are collected for longer than one poll, so that a burst is shown together and a brief hold is never shown. */
const GATHER_MS = 1500;
const MOST_SHOWN_SEPARATELY = 2;
const MOST_WAITING = 2000;

/** After an alert, its kind has a cooldown. The cooldown doubles each time that more alerts are waiting at its end. */
const FIRST_COOLDOWN_MS = 5000;
const longestCooldownMs = (kind: AlertKind) =>
  ['alarm', 'approval', 'stopped', 'budget'].includes(kind) ? 60_000 : 600_000;

/** A snapshot lists every alert of these kinds, so one that is missing from it has ended. */
const LISTED_WHOLE = new Set<AlertKind>(
  ALERT_KINDS.filter((kind) => !['shortfall', 'session_cap', 'order'].includes(kind)),
);

export function createAlertThrottle({ preferences, show, ...parts }: ThrottleParts) {
  const history = createAlertHistory(parts.history.read(), (list) => parts.history.write(list));
  const waiting = new Map<string, Alert>();
  const cooldowns = new Map<AlertKind, NodeJS.Timeout>();
  const nextCooldownMs = new Map<AlertKind, number>();
  let gathering: NodeJS.Timeout | undefined;

  const due = () => [...waiting.values()].filter(({ kind }) => !cooldowns.has(kind));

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
    for (const kind of new Set(alerts.map((alert) => alert.kind))) startCooldown(kind);
    history.add(alerts);
    if (alerts.length > MOST_SHOWN_SEPARATELY) show(summaryOf(alerts), alerts);
    else for (const alert of alerts) show(alert, [alert]);
  }

  function startCooldown(kind: AlertKind): void {
    const cooldownMs = nextCooldownMs.get(kind) ?? FIRST_COOLDOWN_MS;
    const end = () => {
      cooldowns.delete(kind);
      const hasMore = [...waiting.values()].some((alert) => alert.kind === kind);
      nextCooldownMs.set(
        kind,
        hasMore ? Math.min(2 * cooldownMs, longestCooldownMs(kind)) : FIRST_COOLDOWN_MS,
      );
      gather();
    };
    cooldowns.set(kind, setTimeout(end, cooldownMs));
  }

  function enqueue(alert: Alert): void {
    if (waiting.size < MOST_WAITING || LISTED_WHOLE.has(alert.kind)) waiting.set(alert.subject, alert);
  }

  return {
    /** Queues the alert for an event. An event arrives only once, so it is not kept in the history. */
    announce(alert: Omit<Alert, 'keys'>): void {
      if (!preferences().muted.includes(alert.kind)) enqueue({ ...alert, keys: [] });
      gather();
    },

    consider(snapshot: Snapshot): void {
      const chosen = preferences();
      const { muted } = chosen;
      const alerts = alertsIn(snapshot, chosen);
      history.review(snapshot, alerts);
      for (const { subject, kind } of waiting.values()) if (LISTED_WHOLE.has(kind)) waiting.delete(subject);

      const news = alerts.filter(history.isNew);
      // Muted alerts count as shown, so that unmuting a kind brings no backlog.
      history.add(news.filter(({ kind }) => muted.includes(kind)));
      for (const alert of news) if (!muted.includes(alert.kind)) enqueue(alert);
      gather();
    },

    close(): void {
      for (const timer of [gathering, ...cooldowns.values()]) clearTimeout(timer);
    },
  };
}

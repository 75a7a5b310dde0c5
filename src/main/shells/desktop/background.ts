// What runs with no window open: the tray, notifications, and the notice that Governor is still running.
import { app } from 'electron';
import { z } from 'zod';
import { alertPreferencesSchema } from '../../../shared/preferences.ts';
import { startAlertPoller } from '../../features/monitoring/alerts/alert-poller.ts';
import { historySchema } from '../../features/monitoring/alerts/history.ts';
import type { Log } from '../../platform/log/log.ts';
import type { Dispatch } from '../../platform/operations/dispatch.ts';
import type { Actions } from './actions.ts';
import { createNotifier } from './notifications.ts';
import { createTray } from './tray.ts';
import { userFile } from './user-file.ts';

export type Background = ReturnType<typeof startBackground>;

/** There is no way to know whether this desktop shows a tray, so the text names both ways to reopen the window. */
const STILL_RUNNING = {
  title: 'Governor is still running',
  body: 'Agents can go on paying within their caps. To come back or to quit, use its tray icon or start Governor again.',
  place: { window: 'control-room' },
} as const;

export function startBackground(dispatch: Dispatch, actions: Actions, log: Log) {
  const preferences = userFile(
    'notifications',
    alertPreferencesSchema,
    alertPreferencesSchema.parse({}),
    log,
  );
  const saidStillRunning = userFile('said-still-running', z.boolean(), false, log);
  const notifier = createNotifier(actions.open);
  const tray = createTray(actions);
  const alertPoller = startAlertPoller({
    dispatch,
    log,
    preferences: preferences.read,
    history: userFile('told', historySchema, [], log),
    show: (message) => void notifier.show(message),
    onStatus: tray.show,
  });

  let isClosing = false;

  /** Having a listener is also what keeps Electron from quitting. */
  function onLastWindowClosed(): void {
    if (isClosing || saidStillRunning.read()) return;
    saidStillRunning.write(true);
    void notifier.show(STILL_RUNNING);
  }
  app.on('window-all-closed', onLastWindowClosed);

  return {
    onChange: alertPoller.poll,
    onOrder: alertPoller.onOrder,
    preferences: preferences.read,
    setPreferences(this: void, chosen: unknown): void {
      preferences.write(alertPreferencesSchema.parse(chosen));
      alertPoller.poll();
    },
    /** Returns false if the desktop is known not to have shown it. */
    sendTest(this: void): Promise<boolean> {
      const place = { window: 'control-room', route: 'settings' } as const;
      const body = 'A click on one opens the page that it is about.';
      return notifier.show({ title: 'This is how Governor tells you', body, place });
    },
    close(this: void): void {
      isClosing = true;
      alertPoller.close();
      notifier.withdrawAll();
      app.off('window-all-closed', onLastWindowClosed);
      tray.showQuitting();
    },
  };
}

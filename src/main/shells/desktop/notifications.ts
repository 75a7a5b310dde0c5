import { join } from 'node:path';
import { app, nativeImage, type NativeImage, Notification } from 'electron';
import type { Place } from '../../../shared/bridge.ts';
import type { Message } from '../../features/monitoring/alerts/alerts.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { createAlertWindow } from './alert-window.ts';
import { notificationBody } from './notification-text.ts';

const MOST_KEPT = 20;
const ICON_PIXELS = 64;
/** Not every desktop confirms that it has shown a notification, so the wait is limited. */
const OUTCOME_MS = 3_000;

export function createNotifier(open: (place: Place) => void) {
  /** Notifications are kept, because one that is garbage-collected no longer reports its click. */
  const kept: Notification[] = [];
  let icon: NativeImage | undefined;
  const alertWindow = createAlertWindow(open);
  let isClosed = false;

  function showOnDesktop({ title, body, place }: Message, onShown: () => void, onFailure: () => void): void {
    if (!Notification.isSupported()) return onFailure();
    // The icon is small, because its pixels are sent with each notification.
    icon ??= nativeImage
      .createFromPath(join(app.getAppPath(), 'resources/icon.png'))
      .resize({ width: ICON_PIXELS });
    const notification = new Notification({ title, body: notificationBody(body), icon });
    notification.on('click', () => open(place));
    notification.once('show', onShown).once('failed', onFailure);
    if (kept.push(notification) > MOST_KEPT) kept.shift()?.close();
    notification.show();
  }

  return {
    /** Returns false if the desktop is known not to have shown it. Governor then shows it in a window of its own. */
    async show(this: void, message: Message): Promise<boolean> {
      const outcome = Promise.withResolvers<boolean>();
      function onFailure(): void {
        outcome.resolve(false);
        if (!isClosed) alertWindow.show(message);
      }
      showOnDesktop(message, () => outcome.resolve(true), onFailure);
      return (await waitAtMost(OUTCOME_MS, outcome.promise)) ?? true;
    },

    /** Closes all notifications, because clicking one after Governor has quit would do nothing. */
    withdrawAll(): void {
      isClosed = true;
      alertWindow.close();
      for (const notification of kept.splice(0)) notification.close();
    },
  };
}

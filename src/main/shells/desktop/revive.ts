import type { BrowserWindow } from 'electron';
import type { WindowName } from '../../../shared/bridge.ts';
import type { Log } from '../../platform/log/log.ts';

const REPEATED_CRASH_MS = 10_000;

/** A page that crashes again at once is not reloaded, because that could go on for ever. */
export function reviveOnCrash({ webContents }: BrowserWindow, name: WindowName, log: Log): void {
  let diedAtMs = -Infinity;
  webContents.on('render-process-gone', (_event, { reason }) => {
    const isRepeat = performance.now() - diedAtMs < REPEATED_CRASH_MS;
    diedAtMs = performance.now();
    const next = isRepeat ? 'View > Reload opens it again' : 'It is reloaded';
    log(`The ${name} window's process ended (${reason}). ${next}.`, 'ERROR');
    // Chromium is still tearing the page down during this event.
    if (!isRepeat) setImmediate(() => webContents.isDestroyed() || webContents.reload());
  });
}

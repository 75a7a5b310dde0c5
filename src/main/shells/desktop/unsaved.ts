// A window says when it holds typed work. Closing it, reloading it and quitting then ask first.
import { type BaseWindow, type BrowserWindow, dialog } from 'electron';
import { z } from 'zod';

const unsaved = new Map<BaseWindow, string>();
let isAsking = false;

export const hasUnsaved = () => unsaved.size > 0;

/** Does `drop` once the user agrees to lose the work of these windows. Payments go on while they are asked. */
export async function afterDiscarding(drop: () => void, windows = [...unsaved.keys()]): Promise<void> {
  if (isAsking) return;
  for (const window of windows) {
    if (!unsaved.has(window)) continue;
    isAsking = true;
    window.show();
    const { response } = await dialog
      .showMessageBox(window, {
        type: 'question',
        title: 'Governor',
        message: 'Discard your changes?',
        detail: `${unsaved.get(window)} has not been saved.`,
        buttons: ['Keep Editing', 'Discard'],
        cancelId: 0,
      })
      .finally(() => (isAsking = false));
    if (response !== 1) return;
  }
  for (const window of windows) unsaved.delete(window);
  drop();
}

/** Returns the handler of the window's `setUnsaved`. */
export function guardUnsaved(window: BrowserWindow) {
  const forget = () => void unsaved.delete(window);
  window.webContents.on('did-navigate', forget).on('render-process-gone', forget);
  window.on('closed', forget).on('close', (event) => {
    if (!unsaved.has(window)) return;
    event.preventDefault();
    void afterDiscarding(() => window.close(), [window]);
  });
  return (what: unknown) =>
    what === null ? forget() : void unsaved.set(window, z.string().max(200).parse(what));
}

/** Takes the place of the `reload` role, which would not ask. */
export const RELOAD_ITEM = {
  label: 'Reload',
  accelerator: 'CommandOrControl+R',
  click: (_item: unknown, window?: BaseWindow) =>
    window && void afterDiscarding(() => (window as BrowserWindow).reload(), [window]),
};

import { app, Menu, type MenuItemConstructorOptions, Tray } from 'electron';
import type { Line, Status } from '../../features/monitoring/alerts/status.ts';
import type { Actions } from './actions.ts';
import { trayIcon } from './tray-icons.ts';

/** The figures are updated rarely, because replacing the menu can close it just as the user reaches for Freeze. */
const FIGURES_EVERY_MS = 10_000;

const SEPARATOR = { type: 'separator' } as const;

function templateFor(
  { state, headline, budgets, approvals }: Status,
  actions: Actions,
): MenuItemConstructorOptions[] {
  const item = ({ label, place }: Line) => ({ label, click: () => actions.open(place) });
  const section = (title: string, lines: Line[]) =>
    lines.length === 0 ? [] : [SEPARATOR, { label: title, enabled: false }, ...lines.map(item)];
  return [
    item(headline),
    ...section('In the last 24 hours', budgets),
    ...section('Waiting for approval', approvals),
    SEPARATOR,
    // Lifting a freeze may need the passphrase, and should follow a look at its cause.
    state === 'frozen'
      ? item({ label: 'Unfreeze…', place: headline.place })
      : { label: 'Freeze', click: actions.freeze },
    SEPARATOR,
    item({ label: 'Control Room', place: { window: 'control-room' } }),
    item({ label: 'Vendor Console', place: { window: 'vendor-console' } }),
    SEPARATOR,
    { label: 'Quit Governor', click: () => app.quit() },
  ];
}

/** Everything that the menu is built from, except its labels. */
const layoutOf = (status: Status) =>
  JSON.stringify(status, (key, value: unknown) => (key === 'label' ? '' : value));

/** The icon appears with the first status, so that it never shows a state that is a guess. */
export function createTray(actions: Actions) {
  let tray: Tray | undefined;
  let [shown, latest]: (Status | undefined)[] = [];
  let menu: Menu | undefined;
  let resting: NodeJS.Timeout | undefined;

  function appear({ state }: Status): Tray {
    const created = new Tray(trayIcon(state));
    // On macOS a click opens the menu.
    if (process.platform !== 'darwin') created.on('click', () => actions.open({ window: 'control-room' }));
    return created;
  }

  function draw(): void {
    if (!latest || JSON.stringify(latest) === JSON.stringify(shown)) return;
    if (resting && latest.state === shown?.state) return;

    if (latest.state !== shown?.state) tray?.setImage(trayIcon(latest.state));
    tray ??= appear(latest);
    tray.setToolTip(`Governor: ${latest.headline.label}`);
    const template = templateFor(latest, actions);
    // Electron 41.1 never frees a menu that was not opened, so new figures go into the old one.
    if (menu && shown && layoutOf(shown) === layoutOf(latest)) {
      for (const [index, item] of menu.items.entries()) item.label = template[index]?.label ?? '';
    } else menu = Menu.buildFromTemplate(template);
    tray.setContextMenu(menu);
    shown = latest;
    clearTimeout(resting);
    resting = setTimeout(() => {
      resting = undefined;
      draw();
    }, FIGURES_EVERY_MS);
  }

  return {
    show(this: void, status: Status): void {
      latest = status;
      draw();
    },
    /** The icon stays until the process ends, so that nobody thinks Governor has quit while it is still paying. */
    showQuitting(): void {
      clearTimeout(resting);
      const label = 'Finishing payments under way…';
      tray?.removeAllListeners('click').setToolTip(`Governor: ${label}`);
      tray?.setContextMenu(Menu.buildFromTemplate([{ label, enabled: false }]));
    },
  };
}

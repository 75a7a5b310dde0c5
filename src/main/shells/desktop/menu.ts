import { app, Menu, type MenuItemConstructorOptions } from 'electron';
import type { Actions } from './actions.ts';
import { RELOAD_ITEM } from './unsaved.ts';

const SEPARATOR = { type: 'separator' } as const;

export function installMenu(actions: Actions): void {
  const page = (label: string, route: string, keys?: string): MenuItemConstructorOptions => ({
    id: route,
    label,
    accelerator: keys && `CommandOrControl+${keys}`,
    click: () => actions.open({ window: 'control-room', route }),
  });
  const settings = page('Settings', 'settings', ',');
  const quit = { role: 'quit', label: 'Quit Governor', accelerator: 'CommandOrControl+Q' } as const;
  const isMac = process.platform === 'darwin';

  const first: MenuItemConstructorOptions = isMac
    ? {
        role: 'appMenu',
        submenu: [
          { role: 'about' },
          SEPARATOR,
          settings,
          SEPARATOR,
          { role: 'services' },
          SEPARATOR,
          { role: 'hide' },
          { role: 'hideOthers' },
          { role: 'unhide' },
          SEPARATOR,
          quit,
        ],
      }
    : { label: '&File', submenu: [settings, SEPARATOR, quit] };

  app.setAboutPanelOptions({ applicationName: 'Governor', applicationVersion: app.getVersion() });
  const menu = Menu.buildFromTemplate([
    first,
    { role: 'editMenu', label: '&Edit' },
    {
      label: '&Spending',
      submenu: [
        {
          // The window's own button is out of reach behind a dialog, and gone with the window.
          id: 'freeze',
          label: 'Freeze',
          accelerator: 'CommandOrControl+Shift+F',
          click() {
            actions.freeze();
            actions.open({ window: 'control-room' });
          },
        },
        { label: 'Lock the Controls', accelerator: 'CommandOrControl+L', click: actions.lockControls },
        SEPARATOR,
        page('Overview', 'overview', 'Shift+O'),
        page('Needs You', 'inbox', 'I'),
        page('Run a Task', 'run', 'N'),
      ],
    },
    {
      label: '&View',
      submenu: [
        { role: 'resetZoom' },
        { role: 'zoomIn' },
        { role: 'zoomOut' },
        SEPARATOR,
        RELOAD_ITEM,
        { role: 'togglefullscreen' },
      ],
    },
    {
      label: '&Window',
      submenu: [
        {
          label: 'Control Room',
          accelerator: 'CommandOrControl+1',
          click: () => actions.open({ window: 'control-room' }),
        },
        {
          id: 'vendor-console',
          label: 'Vendor Console',
          accelerator: 'CommandOrControl+2',
          click: () => actions.open({ window: 'vendor-console' }),
        },
        SEPARATOR,
        { role: 'minimize' },
        { role: 'close' },
      ],
    },
    {
      role: 'help',
      label: '&Help',
      submenu: [
        { label: 'Open the Log Folder', click: () => void actions.openLogFolder() },
        ...(isMac ? [] : [{ role: 'about', label: 'About Governor' } as const]),
      ],
    },
  ]);
  Menu.setApplicationMenu(menu);
}

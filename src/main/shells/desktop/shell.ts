// What needs no core: the windows, their menus and the theme. It is up before the core has been loaded.
import { app } from 'electron';
import { z } from 'zod';
import { createLog } from '../../platform/log/log.ts';
import type { Dispatch } from '../../platform/operations/dispatch.ts';
import type { Settings } from '../../platform/settings/settings.ts';
import { createActions } from './actions.ts';
import type { Flags } from './flags.ts';
import { wasStartedAtLogin } from './login.ts';
import { installMenu } from './menu.ts';
import { restoreTheme } from './theme.ts';
import { manageWindows } from './windows.ts';

const secondStart = z.object({ vendor: z.boolean(), open: z.string() });

export type Shell = ReturnType<typeof openShell>;

/** The control room's own process then starts while the core loads. */
export function openShell(settings: Settings, { hidden, open }: Flags) {
  const log = createLog(settings);
  const windows = manageWindows(log);
  const core = Promise.withResolvers<Dispatch>();
  const actions = createActions(async (...call) => (await core.promise)(...call), windows, settings.dataDir);
  const chooseTheme = restoreTheme(log);
  installMenu(actions);

  const showControlRoom = (route?: string) => windows.show('control-room', route);
  if (!hidden && !wasStartedAtLogin()) showControlRoom(open);
  // The way back on a desktop with no tray, and from the Dock.
  app.on('second-instance', (_event, _args, _folder, data) => {
    const asked = secondStart.safeParse(data).data;
    if (asked?.vendor) windows.show('vendor-console');
    else showControlRoom(asked?.open);
  });
  app.on('activate', (_event, hasWindows) => hasWindows || showControlRoom());
  return { log, windows, actions, chooseTheme, connectMenus: core.resolve };
}

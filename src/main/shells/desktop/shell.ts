// The parts that need no core: the windows, their menus and the theme. They start before the core has loaded.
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

/** Opens the control room first, so that its process starts while the core loads. */
export function openShell(settings: Settings, { hidden, open }: Flags) {
  const log = createLog(settings);
  const windows = manageWindows(log);
  const core = Promise.withResolvers<Dispatch>();
  const actions = createActions(async (...call) => (await core.promise)(...call), windows, settings.dataDir);
  const chooseTheme = restoreTheme(log);
  installMenu(actions);

  const showControlRoom = (route?: string) => windows.show('control-room', route);
  if (!hidden && !wasStartedAtLogin()) showControlRoom(open);
  // Starting the app again, or clicking its Dock icon, reopens the window. A desktop with no tray has no other way.
  app.on('second-instance', (_event, _args, _folder, data) => {
    const asked = secondStart.safeParse(data).data;
    if (asked?.vendor) windows.show('vendor-console');
    else showControlRoom(asked?.open);
  });
  app.on('activate', (_event, hasWindows) => hasWindows || showControlRoom());
  return { log, windows, actions, chooseTheme, connectMenus: core.resolve };
}

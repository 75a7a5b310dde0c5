// Starting at login. The system is asked each time, since the user can change it there too.
import { hash } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { app } from 'electron';
import { writePrivateFile } from '../../platform/storage/private-file.ts';
import { readSettings, type Settings } from '../../platform/settings/settings.ts';
import { autostartEntry, isTurnedOff } from './autostart-entry.ts';

export interface LoginItem {
  isOn(): boolean;
  set(on: boolean): void;
}

/** Each data directory has an item of its own. Null where the system cannot start this one. */
export function loginItemFor({ dataDir, port }: Settings, portWasChosen: boolean): LoginItem | null {
  const name = `governor-${hash('sha256', dataDir).slice(0, 8)}`;
  const args = [
    ...(app.isPackaged ? [] : [app.getAppPath()]),
    '--hidden',
    '--data-dir',
    dataDir,
    ...(portWasChosen ? ['--port', String(port)] : []),
  ];
  if (process.platform === 'linux') return linuxItem(name, args);

  // macOS starts the app's bundle, and passes it no arguments.
  const needsArguments = !app.isPackaged || portWasChosen || dataDir !== readSettings({}, {}).dataDir;
  if (process.platform === 'darwin' && needsArguments) return null;
  const item = { args: args.map((one) => `"${one}"`) };
  return {
    isOn() {
      const { openAtLogin, launchItems } = app.getLoginItemSettings(item);
      return process.platform === 'win32'
        ? launchItems.some((one) => one.name === name && one.enabled)
        : openAtLogin;
    },
    set: (openAtLogin) => app.setLoginItemSettings({ ...item, name, openAtLogin }),
  };
}

/** Electron has no login items on Linux, where they are XDG autostart entries. */
function linuxItem(name: string, args: string[]): LoginItem {
  const path = join(
    process.env.XDG_CONFIG_HOME || join(homedir(), '.config'),
    'autostart',
    `${name}.desktop`,
  );
  // Chromium does not start as root without it.
  const asRoot = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  return {
    isOn: () => existsSync(path) && !isTurnedOff(readFileSync(path, 'utf8')),
    set(on) {
      if (on) writePrivateFile(path, autostartEntry([process.execPath, ...args, ...asRoot]));
      else rmSync(path, { force: true });
    },
  };
}

export const wasStartedAtLogin = () =>
  process.platform === 'darwin' && app.getLoginItemSettings().wasOpenedAtLogin;

// Starts the desktop app from a command. One that is open on the data directory comes forward instead.
import { spawn, type SpawnOptions } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GovernorError, invalid } from '../shared/errors.ts';
import { packageRoot } from './package-root.ts';

/** An installed CLI runs on the app's own executable, except on Windows. A checkout uses its start script. */
function desktopCommand(): [string, ...string[]] {
  if (process.versions.electron) return [process.execPath];
  const root = packageRoot();
  const onWindows = join(root, '../../Governor.exe');
  if (existsSync(onWindows)) return [onWindows];
  if (existsSync(join(root, 'scripts/tasks/start.ts')))
    return [process.execPath, join(root, 'scripts/run.js'), 'start'];
  throw invalid('The npm package has no window. Install the desktop app for one.');
}

export function startDesktopApp(flags: string[], options: SpawnOptions) {
  const [program, ...start] = desktopCommand();
  return spawn(program, [...start, ...flags], options);
}

/** Opens a page of the control room. The app keeps running after this process ends. */
export function showInApp(dataDir: string, route: string, onFailure: (message: string) => void): void {
  if (process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY)
    throw new GovernorError('APP_UNREACHABLE', 'There is no display here, so the app cannot open.');
  startDesktopApp(['--data-dir', dataDir, '--open', route], { detached: true, stdio: 'ignore' })
    .on('error', (error) => onFailure(`The app could not be started (${error.message}).`))
    .on('exit', (code) => code && onFailure(`The app ended with code ${code}.`))
    .unref();
}

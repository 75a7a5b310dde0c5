import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { app } from 'electron';
import type { CliCommand } from '../../../shared/bridge.ts';

const DEBIAN_LINK = '/usr/bin/governor';

/** The paths are absolute, because the program that starts the CLI has its own folder and PATH. */
export function cliCommand(): CliCommand {
  const onWindows = process.platform === 'win32';
  if (app.isPackaged && !onWindows) {
    const own = join(process.resourcesPath, 'bin/governor');
    const isLinked = existsSync(DEBIAN_LINK) && realpathSync(DEBIAN_LINK) === own;
    return { command: isLinked ? DEBIAN_LINK : own, args: [] };
  }

  // On Windows, a client that uses no shell cannot start governor.cmd, so it is given what that file runs.
  const root = app.getAppPath();
  const node = join(root, 'node_modules/node/bin', onWindows ? 'node.exe' : 'node');
  // Where npm could not install the project's Node, the app was started with the system's.
  return { command: existsSync(node) ? node : 'node', args: [join(root, 'bin/governor.js')] };
}

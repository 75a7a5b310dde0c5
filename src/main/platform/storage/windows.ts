// Windows ignores a file's mode, and lets no file be replaced while another program has it open.
import { execFileSync } from 'node:child_process';
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../../shared/errors.ts';
import { isInside } from './paths.ts';

const RENAME_TRIES = 40;
const RENAME_PAUSE_MS = 25;

/** The tool is run by its full path, because Windows looks in the working directory first. */
const runSystemTool = (name: string, ...args: string[]) =>
  execFileSync(join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', name), args, {
    encoding: 'utf8',
    windowsHide: true,
  });

let ownSid: string | undefined;

/** Does on Windows what mode 0600 or 0700 does elsewhere. Files made later in such a folder are private too. */
export function restrictToUser(path: string, kind: 'file' | 'folder'): void {
  if (process.platform !== 'win32') return;
  // What is in the user's own application data is private already.
  const { LOCALAPPDATA } = process.env;
  if (LOCALAPPDATA && isInside(LOCALAPPDATA, path)) return;
  ownSid ??= /(S-1-[\d-]+)"\s*$/.exec(runSystemTool('whoami.exe', '/user', '/fo', 'csv', '/nh'))?.[1];
  const rights = kind === 'folder' ? '(OI)(CI)F' : 'F';
  runSystemTool('icacls.exe', path, '/inheritance:r', '/grant:r', `*${ownSid}:${rights}`);
}

/** A virus scanner or a reader holds a file for a moment, so on Windows this waits up to a second. */
export function renameWithRetries(from: string, to: string): void {
  for (let tries = 1; ; tries++) {
    try {
      return renameSync(from, to);
    } catch (error) {
      const isHeld = /^E(PERM|ACCES|BUSY)$/.test(codeOf(error));
      if (process.platform !== 'win32' || !isHeld || tries === RENAME_TRIES) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RENAME_PAUSE_MS);
    }
  }
}

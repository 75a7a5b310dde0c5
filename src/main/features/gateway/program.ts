// Starts and stops a stdio server's program, as this process's user.
import { homedir } from 'node:os';
import type { Readable, Writable } from 'node:stream';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import spawn from 'cross-spawn';
import { waitAtMost } from '../../platform/timing/waiting.ts';

/** How long a program has to exit after its input is closed, and again after SIGTERM. */
export const GRACE_MS = 1_000;
const HAS_GROUPS = process.platform !== 'win32';

export interface Program {
  command: string;
  args: string[];
  cwd: string | null;
  env: Record<string, string>;
}

export interface RunningProgram {
  stdin: Writable | null;
  stdout: Readable | null;
  stderr: Readable | null;
  /** Gives the words that complete "The server …". */
  ended: Promise<string>;
  stop(): Promise<void>;
}

export function startProgram({ command, args, cwd, env }: Program): RunningProgram {
  // It does not start in Governor's folder, whose .env many servers would load. It gets its own process group,
  // so that its children can be ended with it.
  const options = { cwd: cwd ?? homedir(), detached: HAS_GROUPS, windowsHide: true };
  const child = spawn(command, args, { ...options, env: { ...getDefaultEnvironment(), ...env } });
  child.stdin?.on('error', () => {});
  const ended = new Promise<string>((resolve) => {
    child.on('error', ({ code }: NodeJS.ErrnoException) =>
      resolve(`could not be started (${code}). Check its program and its folder`),
    );
    child.on('exit', (code, name) =>
      resolve(code === null ? `was ended by ${name}` : `exited with code ${code}`),
    );
  });

  function signal(name: NodeJS.Signals): void {
    try {
      if (HAS_GROUPS && child.pid) process.kill(-child.pid, name);
      else child.kill(name);
    } catch {
      // The process has already exited.
    }
  }

  async function stop(): Promise<void> {
    child.stdin?.end();
    await waitAtMost(GRACE_MS, ended);
    signal('SIGTERM');
    await waitAtMost(GRACE_MS, ended);
    signal('SIGKILL');
    for (const pipe of child.stdio ?? []) pipe?.destroy();
  }

  return { stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, ended, stop };
}

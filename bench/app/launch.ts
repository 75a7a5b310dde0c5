import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { prepareDesktop } from '../../scripts/setup/desktop.ts';
import { ensureDisplay } from '../../scripts/setup/linux.ts';

export const GOVERNOR = resolve('.');
export const BARE = join(import.meta.dirname, 'bare.cjs');

export function argumentsFor(app: string, dataDir: string): string[] {
  return [app, '--data-dir', dataDir, '--port', '0', ...(process.getuid?.() === 0 ? ['--no-sandbox'] : [])];
}

/** Builds the app and finds it a display. Gives the Electron executable. */
export async function prepareLaunch(): Promise<string> {
  const electron = await prepareDesktop();
  await ensureDisplay();
  return electron;
}

/** From the start of the process to the first painted figure. No debugger is attached, since that would slow both sides alike. */
export async function timeStart(electron: string, app: string, dataDir: string) {
  const began = performance.now();
  const child = spawn(
    electron,
    ['-r', join(import.meta.dirname, 'probe.cjs'), ...argumentsFor(app, dataDir)],
    {
      stdio: ['ignore', 'pipe', 'ignore'],
      timeout: 120_000,
    },
  );
  const ended = once(child, 'exit');
  for await (const line of createInterface(child.stdout)) {
    const [word, cpuMs] = line.split(' ');
    if (word !== 'usable') continue;
    const ms = performance.now() - began;
    await ended;
    return { ms, cpuMs: Number(cpuMs) };
  }
  throw new Error(`${app} ended before it showed a figure.`);
}

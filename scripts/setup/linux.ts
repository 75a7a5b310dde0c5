import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { pgbouncerProgram, postgresFolder } from './postgres.ts';
import { fail, run, runOrExit, say } from './processes.js';

/** In apt's syntax. Debian 13 and Ubuntu 24.04 renamed some of them with "t64". */
export const ELECTRON_LIBRARIES = [
  'libgtk-3-0t64 | libgtk-3-0',
  'libasound2t64 | libasound2',
  'libnss3',
  'libgbm1',
];
const VIRTUAL_DISPLAY = ['xvfb', 'xauth'];
const NOTIFICATION_TOOLS = ['dbus-daemon | dbus', 'dbus-bin | dbus', 'dunst', 'libnotify4'];

export const isRoot = process.getuid?.() === 0;
export const hasDisplay =
  process.platform !== 'linux' || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);

/** Where there is no display, gives this process and its children a virtual one, until it exits. */
export async function ensureDisplay(): Promise<void> {
  if (hasDisplay) return;
  const server = spawn('Xvfb', ['-displayfd', '1', '-noreset', '-screen', '0', '1600x1200x24'], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  process.once('exit', () => server.kill());
  process.env.DISPLAY = `:${String(await once(createInterface(server.stdout), 'line'))}`;
  server.stdout.destroy();
  server.unref();
}

export function isOnPath(program: string): boolean {
  return spawnSync('sh', ['-c', `command -v ${program}`]).status === 0;
}

function missingLibraries(executable: string): string[] {
  const listing = spawnSync('ldd', [executable], { encoding: 'utf8' });
  return listing.error ? [] : (listing.stdout.match(/\S+(?= => not found)/g) ?? []);
}

/** Installs what Electron needs of the system, with Xvfb if there is no display, or says how to. */
export async function ensureSystemPackages(electron: string): Promise<void> {
  if (process.platform !== 'linux') return;
  const libraries = missingLibraries(electron);
  const programs = hasDisplay ? [] : ['xvfb-run', 'xauth'].filter((program) => !isOnPath(program));
  const packages = [
    ...(libraries.length > 0 ? ELECTRON_LIBRARIES : []),
    ...(programs.length > 0 ? VIRTUAL_DISPLAY : []),
  ];
  if (packages.length > 0) await install(packages, [...libraries, ...programs]);
}

/** The tests watch real notifications on a session bus of their own. */
export async function ensureNotificationTools(): Promise<void> {
  if (process.platform !== 'linux') return;
  const libraries = spawnSync('/sbin/ldconfig', ['-p'], { encoding: 'utf8' }).stdout ?? '';
  const lacking = [
    ...['dbus-run-session', 'dbus-monitor', 'dunst'].filter((program) => !isOnPath(program)),
    ...(libraries.includes('libnotify.so.4') ? [] : ['libnotify']),
  ];
  if (lacking.length > 0) await install(NOTIFICATION_TOOLS, lacking);
}

/** The tests run the Python client. */
export async function ensurePython(): Promise<void> {
  if (process.platform === 'linux' && !isOnPath('python3')) await install(['python3'], ['python3']);
}

/** The tests drive the Codex terminal with tmux. As root, they keep Codex in a network namespace, which takes `ip`. */
export async function ensureTerminalTools(): Promise<void> {
  if (process.platform !== 'linux') return;
  const lacking = ['tmux', ...(isRoot ? ['ip'] : [])].filter((program) => !isOnPath(program));
  if (lacking.length > 0) await install(['tmux', 'iproute2'], lacking);
}

/** The tests start servers of their own, on scratch directories. */
export async function ensurePostgres(): Promise<void> {
  if (process.platform === 'linux' && !postgresFolder()) await install(['postgresql'], ['PostgreSQL']);
}

export async function ensurePgBouncer(): Promise<void> {
  if (process.platform === 'linux' && !pgbouncerProgram()) await install(['pgbouncer'], ['PgBouncer']);
}

async function install(packages: string[], lacking: string[]): Promise<void> {
  const missing = `This system lacks ${lacking.join(', ')}.`;
  if (!isOnPath('apt-get')) fail(`${missing} Install them with its package manager and try again.`);
  if (!isRoot) {
    fail(
      `${missing} Run this, then try again:\n\n  sudo apt-get update && sudo apt-get satisfy "${packages.join(', ')}"\n`,
    );
  }

  say(`${missing} Installing them with apt.`);
  // One unreachable source fails the update, though the others may have all that is needed.
  await run('apt-get', ['update', '-qq'], { stdio: ['ignore', 'ignore', 2] });
  await runOrExit('apt-get', ['satisfy', '-qq', '--no-install-recommends', packages.join(', ')], {
    stdio: ['ignore', 'ignore', 2],
    env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' },
  });
}

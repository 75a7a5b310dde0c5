// A private Linux machine with the system's own systemd, and users of its own. See systemd-machine.sh.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const NAMESPACES = ['--mount', '--pid', '--net', '--uts', '--ipc'];
const PATH = '/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const BOOT_MS = 30_000;

export const OPERATOR = { name: 'operator', uid: 4321, dataDir: '/home/operator/.local/share/governor' };

/** Null where the machine can start. */
export function whyNoMachine(): string | null {
  if (process.platform !== 'linux' || process.getuid?.() !== 0) return 'It needs root on Linux.';
  if (!existsSync('/usr/lib/systemd/systemd')) return 'systemd is not installed.';
  const version = Number(/\d+/.exec(spawnSync('systemctl', ['--version'], { encoding: 'utf8' }).stdout)?.[0]);
  if (version > 255) return 'A systemd after 255 does not start without real control groups.';
  const probe =
    'mount -t tmpfs tmpfs /tmp && cd /tmp && mkdir u w r && mount -t overlay overlay -o lowerdir=/,upperdir=u,workdir=w r';
  const { status } = spawnSync('unshare', [...NAMESPACES, '--fork', 'sh', '-c', probe]);
  return status === 0 ? null : 'It needs to make namespaces and an overlay.';
}

export type Machine = Awaited<ReturnType<typeof startMachine>>;

/** Each of `others` appears under /opt, by its name. */
export async function startMachine(others: Record<string, string> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'governor-machine-'));
  const shared = { project: join(import.meta.dirname, '../..'), node: process.execPath, ...others };
  const boot = [join(import.meta.dirname, 'systemd-machine.sh'), folder, ...Object.entries(shared).flat()];
  const unshare = ['unshare', ...NAMESPACES, '--fork', '--kill-child', 'sh', ...boot];
  const child = spawn('setpriv', ['--pdeathsig=KILL', ...unshare], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(child, 'exit');

  let pid = '';
  for (const deadline = Date.now() + BOOT_MS; !pid || !existsSync(`/proc/${pid}/root/run/systemd/private`);) {
    if (child.exitCode !== null || Date.now() > deadline) throw new Error('systemd did not start.');
    await sleep(50);
    pid = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').trim();
    if (pid && !existsSync(`/proc/${pid}/root/.machine`)) pid = '';
  }

  async function run(words: string[], script: string, stdin = '') {
    const inside = spawn('nsenter', ['--target', pid, ...NAMESPACES, ...words, 'sh', '-ec', script], {
      env: { PATH },
    });
    inside.stdin.on('error', () => {}).end(stdin);
    const [stdout, stderr, [code]] = await Promise.all([
      text(inside.stdout),
      text(inside.stderr),
      once(inside, 'exit'),
    ]);
    return { code, stdout, stderr };
  }
  const { name, uid } = OPERATOR;
  const asOperator = ['setpriv', `--reuid=${uid}`, `--regid=${uid}`, '--clear-groups'];
  const atHome = ['env', `--chdir=/home/${name}`, `HOME=/home/${name}`];
  const machine = {
    pid,
    becomeOperator: [...asOperator, ...atHome],
    /** Where one of its files is seen from outside. */
    path: (inside: string) => `/proc/${pid}/root${inside}`,
    /** Runs a shell script as sudo would. */
    sudo: (script: string, stdin?: string) => run(['env', 'HOME=/root', `SUDO_UID=${uid}`], script, stdin),
    operator: (script: string, stdin?: string) => run([...asOperator, ...atHome], script, stdin),
    async stop(): Promise<void> {
      child.kill('SIGKILL');
      await exited;
      rmdirSync(folder);
    },
  };
  const { code, stderr } = await machine.sudo(`
    useradd --create-home --no-log-init --no-user-group --uid ${uid} ${name}
    printf '#!/bin/sh\\nexec /opt/node /opt/project/bin/governor.js "$@"\\n' >/usr/local/bin/governor
    chmod 755 /usr/local/bin/governor`);
  if (code !== 0) throw new Error(stderr);
  return machine;
}

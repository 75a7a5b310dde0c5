// A real PgBouncer on loopback, with its default settings but for those given.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pgbouncerProgram } from '../../scripts/setup/postgres.ts';
import { account, freePort } from './postgres.ts';
import { onTestFinished } from './teardown.ts';

/** Gives the URL of the same database through it. */
export async function behindPgBouncer(databaseUrl: string, settings: object = {}): Promise<string> {
  const program = pgbouncerProgram();
  if (!program) throw new Error('These tests need PgBouncer. Install it, and put pgbouncer on the PATH.');
  const [url, port] = [new URL(databaseUrl), await freePort()];
  const directory = mkdtempSync(join(tmpdir(), 'governor-pgbouncer-'));
  chmodSync(directory, 0o755);
  const all = {
    listen_addr: '127.0.0.1',
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'scram-sha-256',
    auth_file: 'users.txt',
    ...settings,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}`);
  const ini = ['[databases]', `* = host=127.0.0.1 port=${url.port}`, '[pgbouncer]', ...lines];
  writeFileSync(join(directory, 'pgbouncer.ini'), ini.join('\n'));
  writeFileSync(join(directory, 'users.txt'), `"${url.username}" "${url.password}"\n`);

  const child = spawn(program, ['pgbouncer.ini'], { ...account(), cwd: directory });
  const ended = once(child, 'exit');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await ended;
    rmSync(directory, { recursive: true, force: true });
  });
  await new Promise((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (bytes) => (log += bytes).includes('process up') && resolve(null));
    ended.then(() => reject(new Error(`PgBouncer did not start: ${log}`)), reject);
  });
  url.port = String(port);
  return url.href;
}

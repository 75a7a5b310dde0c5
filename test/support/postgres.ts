// A real PostgreSQL on a scratch directory, on loopback, with its durability left on.
import { execFile, execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { postgresProgram } from '../../scripts/setup/postgres.ts';

export const DATABASE_PASSWORD = 'heron-carpet-42';

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const address = server.address();
  await once(server.close(), 'close');
  return typeof address === 'object' && address ? address.port : 0;
}

/** The server refuses to run as root. */
export function account(): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {};
  const id = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

export async function startPostgres() {
  const [directory, port, user] = [
    mkdtempSync(join(tmpdir(), 'governor-postgres-')),
    await freePort(),
    account(),
  ];
  const [data, passwordFile] = [join(directory, 'data'), join(directory, 'password')];
  writeFileSync(passwordFile, DATABASE_PASSWORD);
  if (user.uid !== undefined) chownSync(directory, user.uid, user.gid ?? user.uid);
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(postgresProgram(program), ['-D', data, ...args], { ...user, cwd: directory });
  const settings = `-p ${port} -h 127.0.0.1 -c unix_socket_directories= -c max_connections=300`;
  const start = () => run('pg_ctl', 'start', '-w', '-l', join(directory, 'log'), '-o', settings);
  const crash = () => run('pg_ctl', 'stop', '-w', '-m', 'immediate');

  await run(
    'initdb',
    '-U',
    'governor',
    '-A',
    'scram-sha-256',
    '--pwfile',
    passwordFile,
    '-E',
    'UTF8',
    '--locale=C',
    '-N',
  );
  await start();
  const url = `postgres://governor:${DATABASE_PASSWORD}@127.0.0.1:${port}/postgres`;

  return {
    url,
    port,
    start,
    /** As `pg_ctl stop -m immediate`: no checkpoint, and recovery at the next start. */
    crash,
    async close(): Promise<void> {
      await crash().catch(() => {});
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

/** Runs statements as someone with the credentials would, and gives what they print. */
export function psql(url: string, statements: string): string {
  const args = ['-XAtq', '-v', 'ON_ERROR_STOP=1', '-c', `SET search_path = governor`, '-c', statements, url];
  return execFileSync(postgresProgram('psql'), args, { encoding: 'utf8', stdio: 'pipe' }).trim();
}

/** Gives the URL of an empty database on the same server. */
export function newDatabase(serverUrl: string): string {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  psql(serverUrl, `CREATE DATABASE ${name}`);
  return serverUrl.replace(/\w+$/, name);
}

export function setDatabaseClock(url: string, aheadMs: number): void {
  const time = `floor(extract(epoch FROM clock_timestamp()) * 1000) + ${Math.round(aheadMs)}`;
  psql(url, `CREATE OR REPLACE FUNCTION now_ms() RETURNS bigint LANGUAGE sql RETURN ${time}`);
}

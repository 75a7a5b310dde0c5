import { existsSync, globSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';

/** Debian keeps the server's programs off the PATH, in a folder for each version. */
export function postgresFolder(): string | undefined {
  const onPath = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, process.platform === 'win32' ? 'initdb.exe' : 'initdb'));
  const initdb = [...onPath, ...globSync('/usr/lib/postgresql/*/bin/initdb').toSorted().toReversed()].find(
    (path) => existsSync(path),
  );
  return initdb && dirname(realpathSync(initdb));
}

export function postgresProgram(name: string): string {
  const folder = postgresFolder();
  if (!folder)
    throw new Error('These tests need PostgreSQL 14 or newer. Install it, and put initdb on the PATH.');
  return join(folder, name);
}

/** Debian puts it in /usr/sbin, which is on root's PATH only. */
export function pgbouncerProgram(): string | undefined {
  return [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
    .map((folder) => join(folder, process.platform === 'win32' ? 'pgbouncer.exe' : 'pgbouncer'))
    .find((path) => existsSync(path));
}

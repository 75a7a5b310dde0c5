// The system's users and programs, as root sees them.
import { spawnSync, type SpawnSyncOptions } from 'node:child_process';
import { chmodSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { syncDirectory } from '../../main/platform/storage/private-file.ts';
import { GovernorError } from '../../shared/errors.ts';

export interface User {
  name: string;
  uid: number;
  gid: number;
  home: string;
}

/** The caller's PATH may hold folders that the operator's user can write. */
const OPTIONS = { cwd: '/', env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin', LC_ALL: 'C' } };

export const failed = (message: string) => new GovernorError('ISOLATION_FAILED', message);

export const tryRun = (command: string, args: string[], options: SpawnSyncOptions = {}) =>
  spawnSync(command, args, { ...OPTIONS, ...options, encoding: 'utf8' });

export function run(command: string, args: string[], options?: SpawnSyncOptions): void {
  const { status, error, stderr, signal } = tryRun(command, args, options);
  if (status !== 0)
    throw failed(
      `\`${[command, ...args].join(' ')}\` failed: ${error?.message ?? signal ?? stderr.trim().split('\n')[0]}`,
    );
}

export function findUser(nameOrId: string | number): User | null {
  const { status, stdout } = tryRun('getent', ['passwd', '--', String(nameOrId)]);
  if (status !== 0) return null;
  const [name = '', , uid, gid, , home = ''] = stdout.trim().split(':');
  return { name, uid: Number(uid), gid: Number(gid), home };
}

/**
 * Does synchronous work with a user's rights alone. Root never touches that user's files, where a link could lead
 * it anywhere.
 */
export function asUser<Result>({ uid, gid }: User, work: () => Result): Result {
  process.setgroups?.([gid]);
  process.setegid?.(gid);
  process.seteuid?.(uid);
  try {
    if (process.geteuid?.() !== uid) throw failed('This runtime cannot act as another user.');
    return work();
  } finally {
    process.seteuid?.(0);
    process.setegid?.(0);
  }
}

/** Replaces a file of root's that everyone may read, whole or not at all. */
export function writeSystemFile(path: string, content: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, content, { flush: true });
  chmodSync(`${path}.new`, 0o644);
  moveDurably(`${path}.new`, path);
}

export function moveDurably(from: string, to: string): void {
  renameSync(from, to);
  syncDirectory(dirname(to));
}

export const remove = (folder: string) => rmSync(folder, { recursive: true, force: true });

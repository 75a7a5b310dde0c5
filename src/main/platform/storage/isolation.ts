// Where an isolated install keeps its parts. Only root can write the record or make the sockets, so no program of
// the operator's user can point a command at itself, or listen in the service's place.
import { existsSync, realpathSync } from 'node:fs';
import { z } from 'zod';
import { badSetting } from '../../../shared/errors.ts';
import { readJsonFile } from './json-file.ts';

export const ISOLATED = {
  user: 'governor-core',
  dataDir: '/var/lib/governor',
  program: '/usr/local/lib/governor',
  record: '/etc/governor/isolation.json',
  environmentFile: '/etc/governor/service.env',
  unlockFile: '/etc/governor/unlock.key',
  operatorSocket: '/run/governor/operator.sock',
  programsSocket: '/run/governor/programs.sock',
} as const;

/** The descriptor on which systemd passes a service its listening socket. */
export const PASSED_SOCKET = { fd: 3 };

const isolationSchema = z.object({
  stage: z.enum(['moving-in', 'isolated', 'moving-out']),
  operatorUid: z.int(),
  serviceUid: z.int(),
  /** The operator's data directory, from which the data came. */
  dataDir: z.string(),
  /** Where agents reach the service. */
  port: z.int(),
});
export type Isolation = z.output<typeof isolationSchema>;

/** Null on a machine with no isolated install. */
export function readIsolation(): Isolation | null {
  if (process.platform !== 'linux') return null;
  const isolation = readJsonFile(ISOLATED.record, isolationSchema);
  if (isolation || !existsSync(ISOLATED.record)) return isolation;
  throw badSetting(`${ISOLATED.record} is damaged or cannot be read. The data is in ${ISOLATED.dataDir}.`);
}

const realOf = (path: string) => (existsSync(path) ? realpathSync(path) : path);

export const isSameFolder = (one: string, other: string) => realOf(one) === realOf(other);

/** Null unless this directory's data is with the service. Throws while it is on its way there or back. */
export function isolationOf(dataDir: string): Isolation | null {
  const isolation = readIsolation();
  if (!isolation || !isSameFolder(isolation.dataDir, dataDir)) return null;
  if (isolation.stage === 'isolated') return isolation;
  const flag = isolation.stage === 'moving-out' ? ' --undo' : '';
  throw badSetting(
    `Governor's data is being moved. If that was cut off, nothing is lost. Finish it with: sudo governor isolate${flag}`,
  );
}

/** A ledger or a shop that was opened in the emptied directory would be a second one, with caps of its own. */
export function assertNotIsolated(dataDir: string): void {
  if (!isolationOf(dataDir)) return;
  throw badSetting(
    `The data of ${dataDir} is with the isolated service, which already serves agents and the vendor. To open it here, first: sudo governor isolate --undo`,
  );
}

/**
 * The data directory of a command with no --data-dir, if this user's is isolated. A variable may not name another,
 * because a planted `.env` could then send the passphrase to a program that poses as Governor there.
 */
export function isolatedDataDir(fromVariable: string | undefined): string | undefined {
  const isolation = readIsolation();
  if (!isolation || isolation.operatorUid !== process.getuid?.()) return undefined;
  if (fromVariable === undefined || isSameFolder(fromVariable, isolation.dataDir)) return isolation.dataDir;
  throw badSetting(
    'Your Governor is isolated, so GOVERNOR_DATA_DIR may not name another. Remove it from the shell and from .env. If you mean another, give --data-dir.',
  );
}

/** Whether this process can read the isolated data. */
export function isServiceUser(): boolean {
  const isolation = readIsolation();
  return isolation !== null && isolation.serviceUid === process.getuid?.();
}

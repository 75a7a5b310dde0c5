// Checks of this computer. They need no ledger.
import { accessSync, constants, existsSync, statfsSync, type StatsFs, statSync } from 'node:fs';
import { join } from 'node:path';
import { logFolder } from '../../../platform/log/log.ts';
import type { Settings } from '../../../platform/settings/settings.ts';
import { check, type Finding, fine, problem, type Verdict, warning } from './findings.ts';

const MEBIBYTE = 2 ** 20;
/** SQLite's log alone may take 32 MiB. */
const [TOO_LITTLE_MIB, LITTLE_MIB] = [64, 512];

/** Linux's numbers for NFS, SMB, SMB2, CIFS and 9P. */
const NETWORK_FILE_SYSTEMS = [0x6969, 0x517b, 0xfe534d42, 0xff534d42, 0x01021997];

function mayUse(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

const mayWriteIn = (folder: string) =>
  statSync(folder).isDirectory() && mayUse(folder, constants.R_OK | constants.W_OK | constants.X_OK);

function dataDirectory(dataDir: string): Verdict {
  if (!existsSync(dataDir))
    return warning(
      `${dataDir} does not exist. Governor makes it on its first run; if it has run, check --data-dir.`,
    );
  if (!mayWriteIn(dataDir))
    return problem(
      `${dataDir} is not a folder that this user can write to. Run as its owner, or change --data-dir.`,
    );
  // Windows has access lists, of which these bits say nothing.
  const othersMay = process.platform === 'win32' ? 0 : statSync(dataDir).mode & 0o077;
  const fix = `Make it private: chmod 700 "${dataDir}"`;
  if (othersMay & 0o022) return problem(`Other users can replace the files in ${dataDir}. ${fix}`);
  const exposed = ['ledger.sqlite3', 'vault.json', 'owner.json', 'remote.json'].filter(
    (name) =>
      othersMay & 0o011 && (statSync(join(dataDir, name), { throwIfNoEntry: false })?.mode ?? 0) & 0o066,
  );
  return exposed.length > 0
    ? warning(`Other users can open ${exposed.join(' and ')}. ${fix}`)
    : fine(dataDir);
}

export function diskVerdict({ type, bavail, bsize }: Pick<StatsFs, 'type' | 'bavail' | 'bsize'>): Verdict {
  if (process.platform === 'linux' && NETWORK_FILE_SYSTEMS.includes(type))
    return problem(
      "The data is on a network file system, where SQLite's locks are not safe. Move it to a local disk.",
    );
  const freeMib = Math.floor((bavail * bsize) / MEBIBYTE);
  const free = `${freeMib.toLocaleString('en')} MiB free.`;
  if (freeMib >= LITTLE_MIB) return fine(free);
  return (freeMib < TOO_LITTLE_MIB ? problem : warning)(
    `Only ${free} Make room: on a full disk, nothing is paid.`,
  );
}

function settingsInUse({ agentEnvironment, unlockFile }: Settings): Verdict {
  if (unlockFile !== null && !mayUse(unlockFile, constants.R_OK))
    return problem(
      `GOVERNOR_UNLOCK_FILE names ${unlockFile}, which cannot be read, so the wallet stays locked. Correct it.`,
    );
  const unusable = Object.entries(agentEnvironment.unusable).map((entry) => entry.join(' '));
  return unusable.length > 0
    ? warning(unusable.join(' '))
    : fine('The shell and .env hold nothing unusable.');
}

function logs({ dataDir, logFormat }: Settings): Verdict {
  if (logFormat === 'json') return fine('JSON lines on stderr.');
  const folder = logFolder(dataDir);
  if (!existsSync(folder)) return fine(`Nothing has been logged yet. It will be in ${folder}`);
  return mayWriteIn(folder)
    ? fine(folder)
    : warning(`${folder} cannot be written to, so no log is kept. Move it away.`);
}

export function checkMachine(settings: Settings): Promise<Finding[]> {
  const { dataDir } = settings;
  return Promise.all([
    check('Settings', () => settingsInUse(settings)),
    check('Data directory', () => dataDirectory(dataDir)),
    ...(existsSync(dataDir) ? [check('Disk', () => diskVerdict(statfsSync(dataDir)))] : []),
    check('Logs', () => logs(settings)),
  ]);
}

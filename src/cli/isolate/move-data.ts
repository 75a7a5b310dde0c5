// Moves the data between the operator and the service. A file is removed only once an equal copy is on the disk, and
// the record's stage keeps both sides from opening the data meanwhile. Each step can be cut off and run again.
//
// Files are copied and never renamed across, because the operator's programs could have kept a link to one, or have it open.
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { isLedgerInUse, ledgerPath } from '../../main/core/ledger/sqlite/sqlite-store.ts';
import { ISOLATED, type Isolation } from '../../main/platform/storage/isolation.ts';
import { takeDataDirectory } from '../../main/platform/storage/data-directory.ts';
import { makePrivateFolder, syncDirectory } from '../../main/platform/storage/private-file.ts';
import { GovernorError } from '../../shared/errors.ts';
import { timeText } from '../../shared/fields.ts';
import { asUser, failed, moveDurably, remove, type User, writeSystemFile } from './system.ts';

/** A data directory, and the user whose rights reach it. */
export interface DataDirectory {
  folder: string;
  user: User;
}

const INCOMING = `${ISOLATED.dataDir}.new`;
const RETURNED = `${ISOLATED.dataDir}.old`;
const DRAFT = 'moving.tmp';
const BLOCK_BYTES = 1024 * 1024;

/** These belong to the window, the operator or a running process, and hold neither money nor keys. */
const STAYS = /^(desktop|logs|reports|restoring|directory\.lock|owner\.(json|lock)|moving\.tmp)$/;

const below = ({ folder, user }: DataDirectory, name: string): DataDirectory => ({
  folder: join(folder, name),
  user,
});

export const writeRecord = (isolation: Isolation) =>
  writeSystemFile(ISOLATED.record, `${JSON.stringify(isolation, null, 2)}\n`);

/** The files, and the folders with the deepest first. */
function contentsOf({ folder, user }: DataDirectory) {
  const [files, folders]: [string[], string[]] = [[], []];
  function walk(inside: string): void {
    for (const entry of fs.readdirSync(join(folder, inside), { withFileTypes: true })) {
      const name = join(inside, entry.name);
      if (STAYS.test(name)) continue;
      if (entry.isFile()) files.push(name);
      else if (entry.isDirectory()) {
        walk(name);
        folders.push(name);
      } else
        throw failed(`${join(folder, name)} is a link or a special file. Put a plain copy in its place.`);
    }
  }
  asUser(user, () => walk(''));
  return { files, folders };
}

function readBlocks({ folder, user }: DataDirectory, name: string, take: (block: Buffer) => void): void {
  const flags = fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;
  using opened = new DisposableStack();
  const file = opened.adopt(
    asUser(user, () => fs.openSync(join(folder, name), flags)),
    fs.closeSync,
  );
  const block = Buffer.allocUnsafe(BLOCK_BYTES);
  for (let bytes; (bytes = fs.readSync(file, block)) > 0;) take(block.subarray(0, bytes));
}

function hashOf(place: DataDirectory, name: string): string | null {
  if (!asUser(place.user, () => fs.existsSync(join(place.folder, name)))) return null;
  const hash = createHash('sha256');
  readBlocks(place, name, (block) => hash.update(block));
  return hash.digest('hex');
}

function copyFile(from: DataDirectory, to: DataDirectory, name: string): void {
  const draft = join(to.folder, DRAFT);
  using opened = new DisposableStack();
  asUser(to.user, () => fs.rmSync(draft, { force: true }));
  const file = opened.adopt(
    asUser(to.user, () => fs.openSync(draft, 'wx', 0o600)),
    fs.closeSync,
  );
  readBlocks(from, name, (block) => fs.writeFileSync(file, block));
  // Old goods are removed by their age.
  const { atime, mtime } = asUser(from.user, () => fs.statSync(join(from.folder, name)));
  fs.futimesSync(file, atime, mtime);
  fs.fsyncSync(file);
  moveWithin(to, DRAFT, name);
  if (hashOf(from, name) !== hashOf(to, name))
    throw failed(`${join(from.folder, name)} changed while it was copied.`);
}

function copyFolder(from: DataDirectory, to: DataDirectory): void {
  if (!asUser(from.user, () => fs.existsSync(from.folder))) return;
  asUser(to.user, () => makePrivateFolder(to.folder));
  for (const name of contentsOf(from).files) copyFile(from, to, name);
}

function moveWithin({ folder, user }: DataDirectory, from: string, to: string): void {
  asUser(user, () => {
    makePrivateFolder(dirname(join(folder, to)));
    fs.renameSync(join(folder, from), join(folder, to));
    for (let inside = to; inside !== '.';) syncDirectory(join(folder, (inside = dirname(inside))));
  });
}

/** Keeps every Governor out of the directory, and finishes a restore that was cut off there. */
export function lockDirectory({ folder, user }: DataDirectory): Disposable {
  const directory = asUser(user, () => takeDataDirectory(folder));
  const taken = { [Symbol.dispose]: () => asUser(user, () => directory?.[Symbol.dispose]()) };
  // An older Governor holds only the ledger.
  if (directory && !asUser(user, () => isLedgerInUse(ledgerPath(folder)))) return taken;
  taken[Symbol.dispose]();
  throw new GovernorError('LEDGER_BUSY', `Governor is running on ${folder}. Quit it, then run this again.`);
}

/** Copies the data to where the service will have it. Until the record is written, the operator's copy is the one in use. */
export function beginMoveIn(operator: DataDirectory, service: User, isolation: Isolation): void {
  remove(RETURNED);
  remove(INCOMING);
  try {
    fs.mkdirSync(INCOMING, { mode: 0o700 });
    fs.chownSync(INCOMING, service.uid, service.gid);
    copyFolder(operator, { folder: INCOMING, user: service });
    syncDirectory(dirname(INCOMING));
  } catch (error) {
    remove(INCOMING);
    throw error;
  }
  writeRecord({ ...isolation, stage: 'moving-in' });
}

/** Gives the names of the operator's files that differ from the service's, and so were left. */
export function finishMoveIn(
  operator: DataDirectory,
  service: DataDirectory,
  isolation: Isolation,
): string[] {
  if (fs.existsSync(INCOMING)) moveDurably(INCOMING, service.folder);
  const { files, folders } = contentsOf(operator);
  const left = files.filter((name) => hashOf(operator, name) !== hashOf(service, name));
  asUser(operator.user, () => {
    for (const name of new Set(files).difference(new Set(left))) fs.rmSync(join(operator.folder, name));
    for (const path of folders.map((name) => join(operator.folder, name)))
      if (fs.readdirSync(path).length === 0) fs.rmdirSync(path);
    syncDirectory(operator.folder);
  });
  writeRecord({ ...isolation, stage: 'isolated' });
  return left;
}

/** Gives the folder to which files that were in the way have gone, if any were. */
export function moveOut(
  operator: DataDirectory,
  service: DataDirectory,
  isolation: Isolation,
): string | null {
  writeRecord({ ...isolation, stage: 'moving-out' });
  const aside = `set-aside-${timeText(Date.now()).replaceAll(':', '-')}`;
  let foreign: string[] = [];
  if (fs.existsSync(service.folder)) {
    {
      using _service = lockDirectory(service);
      // Whatever was put there meanwhile must not mix with the real data: SQLite would replay a stray log.
      const present = contentsOf(operator).files;
      foreign = present.filter((name) => hashOf(operator, name) !== hashOf(service, name));
      for (const name of foreign) moveWithin(operator, name, join(aside, name));
      const arrived = new Set(present).difference(new Set(foreign));
      for (const name of contentsOf(service).files) if (!arrived.has(name)) copyFile(service, operator, name);
      copyFolder(below(service, 'reports'), below(operator, 'reports'));
      copyFolder(below(service, 'logs'), below(operator, 'logs/service'));
    }
    moveDurably(service.folder, RETURNED);
  }
  remove(RETURNED);
  fs.rmSync(ISOLATED.record);
  syncDirectory(dirname(ISOLATED.record));
  return foreign.length > 0 ? join(operator.folder, aside) : null;
}

/** Removes the copy that a move left if it was cut off before its record was written. */
export const discardIncoming = () => remove(INCOMING);

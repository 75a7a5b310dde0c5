// `sudo governor isolate`, and its --undo. Either first finishes a move that was cut off.
import { chownSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { VAULT_NAME } from '../../main/core/custody/vault.ts';
import { checkPortIsFree } from '../../main/platform/http/listen.ts';
import {
  ISOLATED,
  type Isolation,
  isSameFolder,
  readIsolation,
} from '../../main/platform/storage/isolation.ts';
import { DEFAULT_PORT } from '../../main/platform/settings/settings.ts';
import { tryProcessLock } from '../../main/platform/storage/process-lock.ts';
import { whyNoIsolation } from '../../main/platform/settings/isolation-support.ts';
import { callRemote } from '../../main/shells/remote/calls.ts';
import { configOfService } from '../../main/shells/remote/config.ts';
import { badSetting, errorOf, GovernorError, invalid, messageOf } from '../../shared/errors.ts';
import { ok } from '../../shared/reply.ts';
import type { GlobalOptions, Invocation } from '../invocation.ts';
import { printLines, printProblem } from '../terminal.ts';
import {
  beginMoveIn,
  discardIncoming,
  finishMoveIn,
  moveOut,
  type DataDirectory,
  lockDirectory,
  writeRecord,
} from './move-data.ts';
import { COMMAND, discardProgram, prepareProgram, removeProgram, switchProgram } from './program-copy.ts';
import { asUser, failed, findUser, moveDurably, run, tryRun, type User } from './system.ts';
import { assertUnitsAreFree, removeService, startService, stopService } from './units.ts';

export interface IsolateFlags extends GlobalOptions {
  undo?: boolean;
  user?: string;
  port?: number;
  unlockAtStart?: boolean;
  run?: 'core' | 'programs';
}

const LOCK = '/run/governor-isolate/lock';
/** A first start may upgrade a large ledger. */
const START_MS = 10 * 60_000;
/** Each of these lets its members become root with no password. */
const ROOT_GROUPS = ['docker', 'lxd', 'incus-admin', 'disk'];

export async function changeIsolation(flags: IsolateFlags, invocation: Invocation): Promise<void> {
  const obstacle = whyNoIsolation();
  if (obstacle) throw badSetting(obstacle);
  if (process.getuid?.() !== 0)
    throw badSetting(`This takes root. Run: sudo governor isolate${flags.undo ? ' --undo' : ''}`);
  process.umask(0o022);
  using lock = tryProcessLock(LOCK);
  if (!lock) throw failed('Another `governor isolate` is under way. Wait for it to end.');

  try {
    await (flags.undo ? undo : isolate)(flags, invocation);
  } catch (error) {
    if (error instanceof GovernorError) throw error;
    throw failed(`${messageOf(error)}. No data is lost. Remove the cause, and run this again.`);
  }
}

function userNamed(nameOrId: string | number): User {
  const user = findUser(nameOrId);
  if (user) return user;
  throw invalid(`This machine has no user ${nameOrId}.`);
}

function operatorOf(flags: IsolateFlags, isolation: Isolation | null): DataDirectory {
  const caller = [process.env.SUDO_UID, process.env.PKEXEC_UID].find((uid) => uid && uid !== '0');
  const user = userNamed(flags.user ?? caller ?? isolation?.operatorUid ?? 0);
  if (user.uid === 0 || user.name === ISOLATED.user)
    throw invalid("Name the operator's own user with --user. Nothing can be kept from root.");
  const folder = resolve(flags.dataDir ?? isolation?.dataDir ?? join(user.home, '.local/share/governor'));
  if (!isolation) return { user, folder };
  if (isolation.operatorUid === user.uid && isSameFolder(isolation.dataDir, folder))
    return { user, folder: isolation.dataDir };
  throw invalid(
    `This machine already isolates ${isolation.dataDir}, of the user with id ${isolation.operatorUid}. It can isolate only one.`,
  );
}

function serviceUser(): User {
  const settings = ['--system', '--user-group', '--no-create-home', '--shell', '/usr/sbin/nologin'];
  if (!findUser(ISOLATED.user)) run('useradd', [...settings, '--home-dir', ISOLATED.dataDir, ISOLATED.user]);
  return userNamed(ISOLATED.user);
}

function assertCanMove({ user, folder }: DataDirectory): void {
  const has = (name: string) => asUser(user, () => existsSync(join(folder, name)));
  if (has('remote.json') || has('database.url'))
    throw badSetting(
      `The ledger of ${folder} is on a server or in a team's database, so there is none here to isolate. Run \`governor serve\` on a machine that agents cannot log in to.`,
    );
  if (!has('ledger.sqlite3'))
    throw new GovernorError(
      'STORAGE_MISSING',
      `${folder} has no ledger. Start Governor once, or give --data-dir.`,
    );
  // Otherwise any program could choose the first one, and be the operator.
  if (!has(VAULT_NAME))
    throw new GovernorError(
      'PASSPHRASE_NOT_SET',
      'Set a passphrase first, without sudo: governor passphrase set',
    );
  if (existsSync(ISOLATED.dataDir) && readdirSync(ISOLATED.dataDir).length > 0)
    throw failed(`${ISOLATED.dataDir} holds other data. Move it away first.`);
}

function moveBack(operator: DataDirectory, isolation: Isolation): void {
  const service = { user: userNamed(isolation.serviceUid), folder: ISOLATED.dataDir };
  using _operator = lockDirectory(operator);
  if (isolation.stage === 'moving-in') finishMoveIn(operator, service, isolation);
  removeService();
  const aside = moveOut(operator, service, isolation);
  if (aside) printProblem(`Files that were put in ${operator.folder} meanwhile are now in ${aside}`);
}

async function isolate(flags: IsolateFlags, invocation: Invocation): Promise<void> {
  const earlier = readIsolation();
  const operator = operatorOf(flags, earlier);
  const port = flags.port ?? earlier?.port ?? DEFAULT_PORT;
  if (port < 1024) throw invalid('--port must be from 1024 to 65535.');
  assertUnitsAreFree();
  if (earlier?.stage === 'moving-out') moveBack(operator, earlier);
  const stage = readIsolation()?.stage;
  if (!stage) assertCanMove(operator);
  const passphrase = flags.unlockAtStart ? await invocation.prompter.ask('Passphrase', 'Governor') : null;

  using moving = new DisposableStack();
  if (stage !== 'isolated') moving.use(lockDirectory(operator));
  if (port !== earlier?.port) await checkPortIsFree(port);
  const service = { user: serviceUser(), folder: ISOLATED.dataDir };
  const ids = { operatorUid: operator.user.uid, serviceUid: service.user.uid };
  const isolation: Isolation = { stage: 'isolated', ...ids, dataDir: operator.folder, port };
  moving.defer(discardProgram);
  prepareProgram(service.user);

  if (!stage) beginMoveIn(operator, service.user, isolation);
  stopService();
  switchProgram();
  if (stage === 'isolated') writeRecord(isolation);
  else
    for (const name of finishMoveIn(operator, service, isolation))
      printProblem(`${join(operator.folder, name)} changed after it was copied, so it was left where it is.`);
  moving.dispose();

  if (flags.unlockAtStart === false) rmSync(ISOLATED.unlockFile, { force: true });
  startService(isolation.operatorUid);
  const call = callerOf(isolation, invocation.signal);
  await call('get_custody', {}).catch((error: unknown) => {
    throw failed(
      `The data is safe in ${ISOLATED.dataDir}, but the service does not work: ${messageOf(error)} See \`journalctl -u governor\`, or go back with --undo.`,
    );
  });
  if (passphrase !== null) {
    const draft = `${ISOLATED.unlockFile}.new`;
    rmSync(draft, { force: true });
    await call('write_unlock_file', { path: draft, passphrase });
    chownSync(draft, service.user.uid, service.user.gid);
    moveDurably(draft, ISOLATED.unlockFile);
    await call('unlock', { passphrase });
  }
  reportIsolated(isolation, operator.user, invocation);
}

/** systemd holds a call until the service takes it. A refusal is thrown. */
const callerOf = (isolation: Isolation, stop: AbortSignal) => async (name: string, input: object) => {
  const signal = AbortSignal.any([stop, AbortSignal.timeout(START_MS)]);
  const service = { remoteConfig: configOfService(isolation), dataDir: ISOLATED.dataDir };
  const reply = await callRemote(service, name, input, { signal });
  if (!reply.ok) throw errorOf(reply);
};

function reportIsolated(isolation: Isolation, { name }: User, invocation: Invocation): void {
  const { url } = configOfService(isolation);
  const unlocksAtStart = existsSync(ISOLATED.unlockFile);
  invocation.report(ok({ url, data_dir: ISOLATED.dataDir, unlocks_at_start: unlocksAtStart }), () =>
    printLines(
      `Governor is isolated. It runs as ${ISOLATED.user}, starts with the machine, and serves agents at ${url}.`,
      `The app and the commands of ${name} now use it. A copy of the command that only root can change is ${COMMAND}.`,
      ...(unlocksAtStart ? [] : ['Its wallet is locked after each start, until: governor wallet unlock']),
      'Run this again after each upgrade. To go back: sudo governor isolate --undo',
    ),
  );
  const groups = tryRun('id', ['-nG', '--', name]).stdout.trim().split(' ');
  for (const group of groups.filter((one) => ROOT_GROUPS.includes(one)))
    printProblem(`${name} is in the group ${group}, so its programs can become root and reach the keys.`);
  if (/NOPASSWD:\s*ALL/.test(tryRun('sudo', ['-n', '-l', '-U', name]).stdout ?? ''))
    printProblem(`${name} can use sudo with no password, so its programs can reach the keys.`);
}

async function undo(flags: IsolateFlags, invocation: Invocation): Promise<void> {
  const isolation = readIsolation();
  if (isolation) moveBack(operatorOf(flags, isolation), isolation);
  removeService();
  discardIncoming();
  rmSync(ISOLATED.unlockFile, { force: true });
  removeProgram();
  invocation.report(ok({ data_dir: isolation?.dataDir ?? null }), () =>
    printLines(
      isolation
        ? `The data is back in ${isolation.dataDir}, and the service is removed. Start the app or \`governor serve\` to serve agents.`
        : 'Governor is not isolated.',
    ),
  );
}

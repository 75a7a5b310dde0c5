// The checks of `governor doctor`. They never open the core, which would create a data directory or fail on a bad one.
import manifest from '../../package.json' with { type: 'json' };
import { checkFiles } from '../main/features/monitoring/doctor/files.ts';
import {
  check,
  diagnosisOf,
  type Finding,
  fine,
  problem,
  warning,
} from '../main/features/monitoring/doctor/findings.ts';
import { checkMachine } from '../main/features/monitoring/doctor/machine.ts';
import { checkPortIsFree } from '../main/platform/http/listen.ts';
import { placeOf, readRemoteConfig } from '../main/shells/remote/config.ts';
import { findOwner } from '../main/shells/server/owner-file.ts';
import { readSettings, type Settings } from '../main/platform/settings/settings.ts';
import { messageOf } from '../shared/errors.ts';
import type { Invocation } from './invocation.ts';

/** Returns whether the running core answered, as a finding called `name`, and that core's own findings. */
async function askCore(invocation: Invocation, name: string, running: string): Promise<[Finding, Finding[]]> {
  const reply = await invocation.call('diagnose', {}, { create: false });
  const reached = await check(name, () => (reply.ok ? fine(running) : problem(reply.message)));
  return [reached, reply.ok ? reply.data.findings : []];
}

const checkPort = (port: number) =>
  checkPortIsFree(port).then(
    (free) => fine(`Governor is not running, and port ${free} is free for it.`),
    (error: unknown) => warning(`Governor is not running. ${messageOf(error)}`),
  );

async function checkInstance(invocation: Invocation, settings: Settings): Promise<Finding[]> {
  const { dataDir, port } = settings;
  const remoteConfig = readRemoteConfig(dataDir);
  if (remoteConfig) {
    const [reached, theirs] = await askCore(
      invocation,
      'Server',
      `This machine operates ${placeOf(remoteConfig)}`,
    );
    return [reached, ...theirs.map((finding) => ({ ...finding, check: `Server: ${finding.check}` }))];
  }
  const files = await checkFiles(settings);
  const owner = findOwner(dataDir);
  if (!owner) return [...files, await check('App', () => checkPort(port))];
  const [reached, theirs] = await askCore(invocation, 'App', `Governor is running, on port ${owner.port}.`);
  return [...files, reached, ...theirs.filter((finding) => finding.check === 'Signing')];
}

/** With bad settings the rest is still checked, in the data directory that the flag or the shell names. */
function settingsOf(flags: { dataDir?: string; port: number }): [Settings, fault: string | null] {
  try {
    return [readSettings(flags), null];
  } catch (error) {
    return [readSettings(flags, { GOVERNOR_DATA_DIR: process.env.GOVERNOR_DATA_DIR }), messageOf(error)];
  }
}

export async function runChecks(invocation: Invocation, flags: { dataDir?: string; port: number }) {
  const [settings, fault] = settingsOf(flags);
  const machine = await checkMachine(settings);
  const failed = (name: string) => async (error: unknown) => [
    await check(name, () => problem(messageOf(error))),
  ];
  return diagnosisOf([
    await check('Version', () =>
      fine(
        `Governor ${manifest.version}, Node ${process.versions.node}, ${process.platform} ${process.arch}`,
      ),
    ),
    ...(fault === null
      ? machine
      : [...(await failed('Settings')(fault)), ...machine.filter((one) => one.check !== 'Settings')]),
    ...(await checkInstance(invocation, settings).catch(failed('App'))),
  ]);
}

// The remote server that this machine operates. While remote.json exists, the app and the CLI open no local ledger.
// Like the tokens in owner.json, its token can read and tighten limits, but loosening needs the passphrase.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { badSetting } from '../../../shared/errors.ts';
import {
  assertNotIsolated,
  ISOLATED,
  type Isolation,
  isolationOf,
} from '../../platform/storage/isolation.ts';
import { readJsonFile } from '../../platform/storage/json-file.ts';
import { writePrivateFile } from '../../platform/storage/private-file.ts';

const configSchema = z.object({
  url: z.string(),
  token: z.string().regex(/^[\w-]+$/),
  ca: z.string().optional(),
});
/** Only the isolated service has a `socketPath`. Its `url` is then for agents alone, and is never sent a passphrase. */
export type RemoteConfig = z.output<typeof configSchema> & { socketPath?: string };

/** The socket's permissions say who calls, so the token only names the role. */
export const configOfService = ({ port }: Isolation): RemoteConfig => ({
  url: `http://127.0.0.1:${port}`,
  token: 'operator',
  socketPath: ISOLATED.operatorSocket,
});

export const forRole = (remoteConfig: RemoteConfig, role: string): RemoteConfig =>
  remoteConfig.socketPath ? { ...remoteConfig, token: role } : remoteConfig;

export const placeOf = ({ url, socketPath }: RemoteConfig) => (socketPath ? 'the isolated service' : url);

const configPath = (dataDir: string) => join(dataDir, 'remote.json');

/** A damaged file is an error, because ignoring it would send a freeze to the wrong ledger. */
export function readRemoteConfig(dataDir: string): RemoteConfig | null {
  // This comes first, because any program of the operator's user could write remote.json or owner.json.
  const isolation = isolationOf(dataDir);
  if (isolation) return configOfService(isolation);
  const path = configPath(dataDir);
  if (!existsSync(path)) return null;
  const config = readJsonFile(path, configSchema);
  if (config) return config;
  throw badSetting(`${path} is damaged. Delete it, and connect to the server again.`);
}

export const writeRemoteConfig = (dataDir: string, remoteConfig: RemoteConfig) =>
  writePrivateFile(configPath(dataDir), JSON.stringify(remoteConfig));
export const removeRemoteConfig = (dataDir: string) => rmSync(configPath(dataDir), { force: true });

/** Guards commands that work only on a local ledger. */
export function assertNotRemote(dataDir: string): void {
  assertNotIsolated(dataDir);
  const remoteConfig = readRemoteConfig(dataDir);
  if (!remoteConfig) return;
  throw badSetting(
    `This machine operates the server at ${remoteConfig.url}, and this cannot be done from afar. Do it at the server, or first: governor remote disconnect`,
  );
}

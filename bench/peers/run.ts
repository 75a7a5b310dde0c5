// Installs the peers' packages if need be, and runs the comparison where only loopback can be reached.
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import spawn from 'cross-spawn';
import { inOwnNetwork } from '../../test/support/offline.ts';

const NO_TELEMETRY = { DISABLE_CDP_ERROR_REPORTING: 'true', DISABLE_CDP_USAGE_TRACKING: 'true' };

async function run(...[command = '', ...words]: string[]): Promise<void> {
  const env = { ...process.env, ...NO_TELEMETRY };
  const child = spawn(command, words, { cwd: import.meta.dirname, env, stdio: 'inherit' });
  await once(child, 'exit');
  if (child.exitCode !== 0) throw new Error(`The comparison stopped, because ${command} failed.`);
}

async function install(): Promise<void> {
  const lock = hash('sha256', readFileSync(join(import.meta.dirname, 'package-lock.json')));
  const installed = join(import.meta.dirname, 'node_modules', `.${lock}`);
  if (existsSync(installed)) return;
  await run('npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund');
  writeFileSync(installed, '');
}

/** Each script, with its arguments, prints its own tables. */
async function compare(...scripts: string[][]): Promise<void> {
  await install();
  const offline = inOwnNetwork();
  console.log(
    offline.length > 0
      ? 'In a network namespace with only loopback, and with telemetry off.'
      : 'This machine allows no network namespace. Every URL is on loopback, and telemetry is off.',
  );
  for (const script of scripts) await run(...offline, process.execPath, ...script);
}

export const againstPeers = () =>
  compare(
    ...(process.env.PEERS_CHAIN?.split(',') ?? ['solana', 'base']).map((chain) => ['compare.ts', chain]),
  );

export const againstModelGateways = () => compare(['../models/compare.ts']);

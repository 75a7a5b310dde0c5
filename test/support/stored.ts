// What released versions stored, kept under test/stored/VERSION.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { PASSPHRASE } from './governor.ts';
import { scratchDirectory } from './scratch.ts';

export const STORED = join(import.meta.dirname, '../stored');

export const RELEASES = globSync('*/answers.json', { cwd: STORED }).map((path) => ({
  version: dirname(path),
  folder: join(STORED, dirname(path)),
  ...JSON.parse(readFileSync(join(STORED, path), 'utf8')),
}));

export function copyOf(folder: string): string {
  const dataDir = join(scratchDirectory(), 'data');
  cpSync(join(folder, 'data'), dataDir, { recursive: true });
  return dataDir;
}

export const askAsOwner = (governor, name: string, input: object) =>
  governor.must(name, input, { caller: { role: name.startsWith('vendor_') ? 'vendor' : 'operator' } });

/** Runway forecast against a session's own cap then, and now goes by all that limits the session. */
const withoutRunwaysRemainder = (data) =>
  JSON.parse(JSON.stringify(data), (_name, value) => {
    if (!value?.burnRate && value?.burnRate !== null) return value;
    const { remaining: _remaining, runwayTasks: _runwayTasks, ...rest } = value;
    return rest;
  });

/** A later version may add fields, and must keep every one that was there. */
export async function expectWhole(governor, { token }, answers) {
  for (const { name, input, data } of answers)
    expect(await askAsOwner(governor, name, input), name).toMatchObject(withoutRunwaysRemainder(data));
  expect(await governor.authenticate(token)).toMatchObject({ role: 'agent', agentId: 'buyer' });
  await governor.must('unlock', { passphrase: PASSPHRASE });
  await governor.must('verify_audit');

  const buy = async (session_id: string, service_id: string, text: string) =>
    (await governor.as('buyer').ask('purchase_service', { session_id, service_id, text })).code;
  expect(await buy('real', 'seller', 'Delivered.')).toBe('ALREADY_SETTLED');
  expect(await buy('real', 'seller', 'Open.')).toBe('PAYMENT_PENDING');
  expect(await buy('play', 'summary', 'New.')).toBe('SETTLED');
  return buy;
}

/** Whether an upgrade that is to be killed at this step was. */
export async function isKilledUpgrading(args: string[], env = {}): Promise<boolean> {
  const script = join(import.meta.dirname, 'dying-upgrade.ts');
  const child = spawn(process.execPath, [script, ...args], {
    env: { ...process.env, ...env },
    stdio: 'inherit',
  });
  const [code, signal] = await once(child, 'exit');
  expect(code ?? 0).toBe(0);
  return signal === 'SIGKILL';
}

/** A clock that goes on from when the release was stored. */
export function clockOf(release) {
  const began = Date.now();
  return () => release.now + Date.now() - began;
}

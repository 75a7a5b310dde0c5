// What released versions stored, kept under test/stored/VERSION.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { PASSPHRASE } from './governor.ts';
import { scratchDirectory } from './scratch.ts';

export const STORED = join(import.meta.dirname, '../stored');

export const RELEASES = globSync('*/answers.json', { cwd: STORED })
  .sort()
  .map((path) => ({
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

/** Runway went by a session's own cap then. Now it also counts what the release said was left of the wallet's day. */
function asForecastNow(data, answers) {
  const overviews = answers.filter(({ name }) => name === 'get_overview').map((one) => one.data);
  return JSON.parse(JSON.stringify(data), function (_name, value) {
    if (value?.burnRate === undefined) return value;
    const { available } = overviews.find(({ network }) => network === (this.network ?? 'sandbox'));
    const remaining = Math.min(value.remaining, available);
    const runwayTasks = value.runwayTasks && Math.floor(remaining / value.burnRate.p90);
    return { ...value, remaining: String(remaining), runwayTasks };
  });
}

/** A later version may add fields, and must keep every one that was there. */
export async function expectWhole(governor, { token, answers: all }, answers) {
  for (const { name, input, data } of answers)
    expect(await askAsOwner(governor, name, input), name).toMatchObject(asForecastNow(data, all));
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

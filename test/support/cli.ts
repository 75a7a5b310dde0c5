import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { onTestFinished } from './teardown.ts';

/** It runs the build, which starts twice as fast, or the source if that has changed since. */
export const MAIN = join(import.meta.dirname, '../../bin/governor.js');

/** The developer's own settings must not reach a test. */
const cleanEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(GOVERNOR|GEMINI|GOOGLE)_/.test(name)),
);

export function spawnCli(dataDir: string, args: string[], { env = {}, cwd = join(dataDir, '..') } = {}) {
  const child = spawn(process.execPath, [MAIN, '--data-dir', dataDir, ...args], {
    cwd,
    env: { ...cleanEnvironment, ...env },
  });
  const exited = once(child, 'exit').then(([code]) => code);
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, exited };
}

export async function runCli(dataDir: string, args: string[], { stdin = '', ...options }: any = {}) {
  const { child, exited } = spawnCli(dataDir, args, options);
  child.stdin.end(stdin);
  const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), exited]);
  return { code, stdout, stderr, json: args.includes('--json') ? JSON.parse(stdout) : undefined };
}

/** `governor serve` in a process of its own, once it is ready. */
export async function startServe(dataDir: string, args: string[] = [], options = {}) {
  const { child, exited } = spawnCli(dataDir, ['serve', '--port', '0', '--json', ...args], options);
  child.stderr.resume();
  const [line] = await once(createInterface({ input: child.stdout }), 'line');
  return { ...JSON.parse(line), child, exited };
}

/** Calls the HTTP API as an agent. */
export async function post(url: string, token: string, operation: string, body: unknown = {}): Promise<any> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(`${url}/v1/${operation}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(body),
  });
  return { status: response.status, ...((await response.json()) as object) };
}

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { openGovernor } from '../src/main/governor.ts';
import type { Call } from '../src/main/platform/operations/operation.ts';
import { readSettings } from '../src/main/platform/settings/settings.ts';
import type { Reply } from '../src/shared/reply.ts';

export const ROOMY = Object.fromEntries(
  ['per_call', 'session', 'minute', 'agent_daily', 'payee_daily', 'wallet_daily'].map((name) => [
    `${name}_cap`,
    '1000000000000',
  ]),
);

export function scratchDirectory(cleanup: AsyncDisposableStack): string {
  const directory = mkdtempSync(join(tmpdir(), 'governor-bench-'));
  cleanup.defer(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export function succeeded(reply: Pick<Reply, 'ok' | 'code' | 'message'>, code = reply.code): void {
  if (!reply.ok || reply.code !== code) throw new Error(`The benchmark met ${reply.code}: ${reply.message}`);
}

/** The core as the app runs it, with durability and upkeep on. */
export async function openCore(
  cleanup: AsyncDisposableStack,
  dataDir = scratchDirectory(cleanup),
  environment = {},
  options = { isDaemon: true },
) {
  const settings = readSettings({ dataDir, port: 0 }, environment);
  const governor = cleanup.adopt(await openGovernor(settings, options), ({ close }) => close());
  const asAgent: Call = { caller: { role: 'agent', agentId: 'buyer' } };

  async function operate(name: string, input: object, passphrase?: string) {
    const reply = await governor.dispatch(name, input, { caller: { role: 'operator' }, passphrase });
    succeeded(reply);
    return z.record(z.string(), z.unknown()).parse(reply.data);
  }

  /** An agent with a session that no cap will stop. */
  async function openSession(network: string, passphrase?: string) {
    await operate('set_policy', { network, ...ROOMY }, passphrase);
    const { token } = await operate('add_agent', { name: 'buyer', networks: [network] }, passphrase);
    const session_id = 'bench';
    succeeded(
      await governor.dispatch('start_session', { task: 'A benchmark', session_id, network }, asAgent),
    );
    return {
      session_id,
      token: String(token),
      buy: async (service_id: string, text: string) => {
        succeeded(
          await governor.dispatch('purchase_service', { session_id, service_id, text }, asAgent),
          'SETTLED',
        );
      },
    };
  }

  return { governor, operate, openSession };
}

let texts = 0;

/** Never the same twice, so that no purchase is answered from an earlier one. */
export function freshText(characters = 80): string {
  return `Document ${texts++}. `.padEnd(characters, 'Agents buy services. Governor keeps the budget. ');
}

export async function inFlight(width: number, count: number, work: () => Promise<unknown>): Promise<void> {
  let left = count;
  const worker = async () => {
    while (left-- > 0) await work();
  };
  await Promise.all(Array.from({ length: width }, worker));
}

export async function millisecondsOf(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function median(values: readonly number[]): number {
  return values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)] ?? NaN;
}

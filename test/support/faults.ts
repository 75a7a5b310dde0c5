import { cpSync } from 'node:fs';
import { expect, onTestFinished, vi } from 'vitest';
import { systemClock } from '../../src/main/platform/timing/clock.ts';
import { startDevnet } from './devnet.ts';
import { openTestGovernor } from './governor.ts';
import { skipWait } from './public-limits.ts';
import { scratchDirectory } from './scratch.ts';

type TestGovernor = Awaited<ReturnType<typeof openTestGovernor>>;

/** The budget of a session with the default cap. */
export const budgetOf = ({ settled = 0, held = 0 }) => ({
  settled: String(settled),
  held: String(held),
  available: String(10_000 - settled - held),
});

/** For what a lasting Governor does by itself. */
export const eventually = <Result>(check: () => Promise<Result>) =>
  vi.waitFor(check, { timeout: 25_000, interval: 50 });

/** Opens what a power cut at this moment would leave on the disk. */
export function openAfterPowerCut(governor: TestGovernor, options = {}) {
  const dataDir = scratchDirectory();
  cpSync(governor.dataDir, dataDir, { recursive: true });
  return openTestGovernor({ ...options, dataDir });
}

const identityOf = ({ transaction, authorization, permit2Authorization }) =>
  transaction ?? (authorization ?? permit2Authorization).nonce;

/** Devnet, on the chain that `on` names, with ways to see a fault from the seller's side, the chain's and the operator's. */
export async function startScene(options = {}) {
  // Nothing lands unless a test makes it, so the rail's pauses between looks would only slow the suite.
  const pauses = vi.spyOn(systemClock, 'sleep').mockImplementation(skipWait);
  onTestFinished(() => pauses.mockRestore());

  const devnet = await startDevnet(options);
  const { governor, seller, address, balanceOf } = devnet;
  /** How many of the payments that the seller was handed could all land. */
  const signatures = () => new Set(seller.sales.map(({ payment }) => identityOf(payment.payload))).size;

  return {
    ...devnet,
    signatures,
    approve: (service: object) =>
      governor.must(
        'approve_service',
        { network: 'devnet', ...devnet.service, ...service },
        devnet.asOperator,
      ),

    reconciled: async () => {
      await governor.must('reconcile');
      return governor.must('get_attention');
    },

    /** The chain, the ledger and the journal agree on this much, and nothing is held. */
    expectPaid: async (amount: number, { by = governor, to = seller.payTo } = {}) => {
      expect([1_000_000n - (await balanceOf(address)), await balanceOf(to)]).toEqual([
        BigInt(amount),
        BigInt(amount),
      ]);
      expect(await by.must('get_overview', { network: 'devnet' })).toMatchObject({
        settled: String(amount),
        held: '0',
      });
      await by.must('verify_audit');
    },
  };
}

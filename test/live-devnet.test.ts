// Opt-in: it reaches the public Devnet or Base Sepolia, and spends test USDC. See test/README.md.
import { describe, expect, test } from 'vitest';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { startOfficialSeller } from './support/official-seller.ts';

describe.for([
  ['solana', 'LIVE_DEVNET', startOfficialSeller],
  [
    'base',
    'LIVE_BASE',
    async (terms) => (await import('./support/official-base.ts')).startOfficialBaseSeller(terms),
  ],
] as const)('on %s', ([chain, prefix, startSeller]) => {
  const [path, payTo, rpc_url, facilitatorUrl = 'https://x402.org/facilitator'] = [
    'KEYPAIR',
    'PAY_TO',
    'RPC_URL',
    'FACILITATOR_URL',
  ].map((name) => process.env[`${prefix}_${name}`]);

  test.runIf(path && payTo)(
    'an agent pays 0.002 test USDC, once',
    { timeout: 300_000 },
    async ({ onTestFinished }) => {
      const seller = await startSeller({ facilitatorUrl, payTo });
      onTestFinished(() => seller.close());
      const governor = await openTestGovernor();
      const [network, asOperator] = ['devnet', { passphrase: PASSPHRASE }];

      await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
      await governor.must(
        'enable_network',
        { network, chain, rpc_url, facilitator_url: facilitatorUrl },
        asOperator,
      );
      await governor.must('import_wallet', { network, chain, path, ...asOperator });
      const { url, method, pay_to, max_amount } = await governor.must('inspect_seller', {
        network,
        url: `${seller.url}/weather`,
      });
      await governor.must(
        'approve_service',
        { network, service_id: 'weather', url, method, pay_to, max_amount },
        asOperator,
      );
      const session = await (
        await governor.addAgent('buyer', { networks: [network] }, asOperator)
      ).session({ network });

      const usdc = async () => BigInt((await governor.must('get_wallet', { network, chain })).balances.usdc);
      const before = await usdc();
      const first = await session.buy('weather');
      expect(first.data?.status, first.message).toMatch(/SETTLED|AUTHORIZING/);

      const recheck = async () =>
        (await session.ask('reconcile_receipt', { attempt_id: first.data.attempt_id })).data.status;
      await expect.poll(recheck, { timeout: 180_000, interval: 5000 }).toBe('SETTLED');
      expect((await session.buy('weather')).code).toBe('ALREADY_SETTLED');
      await expect.poll(usdc, { timeout: 30_000, interval: 2000 }).toBe(before - 2000n);
      await governor.must('verify_audit');
    },
  );
});

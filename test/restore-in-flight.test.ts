import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startScene } from './support/faults.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { backUp, restoreAndOpen } from './support/restore.ts';
import { conduct } from './support/scripted-seller.ts';

const asOperator = { passphrase: PASSPHRASE };

test('a key whose payment lands only after the ledger was lost and restored is not paid again', async () => {
  const { governor, session, seller, chain, address, balanceOf } = await startScene();
  const folder = await backUp(governor);
  seller.onPayment = conduct.neverBroadcasts500;
  await session.buy('seller', 'Late.', { idempotency_key: 'late' });
  await governor.close();
  rmSync(join(governor.dataDir, 'ledger.sqlite3'));

  const restored = await restoreAndOpen(governor.dataDir, folder, [PASSPHRASE]);
  await restored.must('unfreeze', {}, asOperator);
  await restored.must('confirm_agent', { name: 'buyer' }, asOperator);
  await restored.close();

  /** Each from a process of its own, as with commands, so the wait must be in the ledger. */
  async function buy(idempotency_key: string) {
    const command = await openTestGovernor({ dataDir: governor.dataDir });
    await command.must('unlock', asOperator);
    const fresh = await command.as('buyer').session({ network: 'devnet' });
    const reply = await fresh.buy('seller', 'Late.', { idempotency_key });
    await command.close();
    return reply;
  }

  seller.onPayment = conduct.honest;
  expect(await buy('late')).toMatchObject({ data: { reason: expect.stringMatching(/just restored/) } });
  await seller.sales[0]!.settle();
  expect((await buy('late')).code).toBe('PAYMENT_SETUP_REQUIRED');

  chain.skipBlocks(300);
  expect((await buy('late')).code).toBe('ALREADY_SETTLED');
  expect(await balanceOf(address)).toBe(1_000_000n - 2_000n);
  expect((await buy('another')).code).toBe('SETTLED');
});

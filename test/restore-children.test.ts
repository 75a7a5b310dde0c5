import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { backUp, restoreAndOpen } from './support/restore.ts';

/** On a public network. After the backup, the budget is topped up, one child is revoked, and a new one pays. */
async function restored({ isLedgerLost }) {
  const { governor, asOperator, chain } = await startDevnet();
  const night = await governor.addAgent('night', { budget: '5000', networks: ['devnet'] }, asOperator);
  const tokenOf = async (name) => (await night.ask('delegate_budget', { name, amount: '5000' })).data.token;
  const early = await tokenOf('early');
  const folder = await backUp(governor);

  await governor.must('set_agent', { name: 'night', top_up: '90000' }, asOperator);
  await night.ask('revoke_delegation', { name: 'early' });
  const late = await tokenOf('late');
  expect(
    (
      await (
        await governor.as('late').session({ network: 'devnet' })
      ).buy('seller', 'Late.', { idempotency_key: 'late' })
    ).code,
  ).toBe('SETTLED');
  await governor.close();
  chain.skipBlocks(300);
  if (isLedgerLost) rmSync(join(governor.dataDir, 'ledger.sqlite3'));

  const after = await restoreAndOpen(governor.dataDir, folder, [PASSPHRASE]);
  await after.must('unlock', asOperator);
  await after.must('unfreeze', {}, asOperator);
  await after.must('confirm_agent', { name: 'night' }, asOperator);
  await expect(after.authenticate(early)).rejects.toThrow(/revoked/);
  await after.close();

  // After a loss the wallet waits until every forgotten payment has landed or expired. A new process looks at once.
  async function buy(text: string) {
    chain.skipBlocks(300);
    const command = await openTestGovernor({ dataDir: governor.dataDir });
    await command.must('unlock', asOperator);
    const { code } = await (await command.as('night').session({ network: 'devnet' })).buy('seller', text);
    return command.close().then(() => code);
  }
  if (isLedgerLost) expect(await buy('One.')).toBe('PAYMENT_SETUP_REQUIRED');
  expect([await buy('One.'), await buy('Two.')]).toEqual(['SETTLED', 'BUDGET_EXCEEDED']);
  const reopened = await openTestGovernor({ dataDir: governor.dataDir });
  await reopened.must('verify_audit');
  return { after: reopened, late, token: night.token, asOperator };
}

test('a restore keeps a new child, its spending and a revocation, and undoes a top-up', async () => {
  const { after, late } = await restored({ isLedgerLost: false });
  expect(await after.authenticate(late)).toMatchObject({ agentId: 'late' });
});

test("with the ledger lost, every child ends, and a forgotten child's payment still counts against the budget", async () => {
  const { after, late, token, asOperator } = await restored({ isLedgerLost: true });
  await expect(after.authenticate(late)).rejects.toMatchObject({ code: 'UNAUTHENTICATED' });

  await after.must('unlock', asOperator);
  await after.as('night', token).ask('delegate_budget', { name: 'late', amount: '1000' });
  const session = await after.as('late').session({ network: 'devnet' });
  expect((await session.buy('seller', 'Late.', { idempotency_key: 'late' })).code).toBe('ALREADY_SETTLED');
});

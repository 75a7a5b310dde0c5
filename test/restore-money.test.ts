// A restore never forgets money and never loosens.
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { startScene } from './support/faults.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { CHAIN_NAMES, startPublicChain } from './support/public-chain.ts';
import { backUp, restoreAndOpen } from './support/restore.ts';
import { scratchDirectory } from './support/scratch.ts';
import { conduct } from './support/scripted-seller.ts';

const asOperator = { passphrase: PASSPHRASE };
const ledgerIn = (dataDir: string) => join(dataDir, 'ledger.sqlite3');

function edit(dataDir: string, sql: string) {
  const database = new Sqlite(ledgerIn(dataDir));
  expect(database.prepare(sql).run().changes).toBeGreaterThan(0);
  database.close();
}

describe.for(CHAIN_NAMES)('on %s', (on) => {
  /** After the backup: two purchases under keys, which fill two caps, a withdrawal and a revocation. */
  async function aDayAfterTheBackup() {
    const scene = await startScene({ on });
    const { governor, session, wallet, outlast } = scene;
    await governor.must('set_policy', {
      network: 'devnet',
      agent_daily_cap: '4000',
      payee_daily_cap: '4000',
    });
    await governor.addAgent('other', { networks: ['devnet'] }, asOperator);
    const folder = await backUp(governor);

    for (const key of ['one', 'two'])
      expect((await session.buy('seller', key, { idempotency_key: key })).code).toBe('SETTLED');
    const to = scene.newPayee();
    const withdrawal = { ...wallet, to, amount: '50000', idempotency_key: 'rent', ...asOperator };
    await governor.must('withdraw', withdrawal);
    await governor.must('revoke_agent', { name: 'buyer' });
    await governor.close();
    outlast();

    async function restore() {
      const restored = await restoreAndOpen(governor.dataDir, folder, [PASSPHRASE]);
      await restored.must('unlock', asOperator);
      await restored.must('unfreeze', {}, asOperator);
      return restored;
    }
    async function expectRemembered(restored) {
      const other = await restored.as('other').session({ network: 'devnet' });
      expect((await other.buy('seller')).code).toBe('PAYEE_CAP_EXCEEDED');
      expect(await restored.must('get_overview', { network: 'devnet' })).toMatchObject({
        settled: '4000',
        settled_today: '4000',
        agents: [{ agent_id: 'buyer', available: '0' }, { agent_id: 'other' }],
      });
      await restored.must('withdraw', withdrawal);
      const { transfers } = await restored.must('list_transfers');
      expect(transfers).toMatchObject([{ amount: '50000', destination: to, status: 'SETTLED' }]);
      expect(await scene.balanceOf(scene.address)).toBe(1_000_000n - 54_000n);
      expect((await restored.must('get_attention')).freeze).toBeNull();
      await restored.must('verify_audit');
    }
    return { ...scene, restore, expectRemembered };
  }

  test('payments, goods, the withdrawal and the revocation are carried forward from a readable ledger', async () => {
    const { agent, session, restore, expectRemembered } = await aDayAfterTheBackup();
    const restored = await restore();
    await expect(restored.authenticate(agent.token)).rejects.toThrow(/revoked/);
    const { attempts } = await restored.must('get_session', { session_id: session.id });
    expect(attempts).toMatchObject([{ delivered: true }, { delivered: true }]);
    expect((await restored.must('get_attention')).suspended_agents).toEqual([]);
    await expectRemembered(restored);
  });

  test.each([
    ['gone', (dataDir) => rmSync(ledgerIn(dataDir))],
    [
      'damaged from the second purchase on',
      (dataDir) =>
        edit(
          dataDir,
          "UPDATE journal SET at = 1 WHERE seq = (SELECT max(seq) FROM journal WHERE kind = 'AUTHORIZING')",
        ),
    ],
  ])(
    'with the ledger %s, agents wait to be confirmed and payments are rebuilt from the chain',
    async (_, lose) => {
      const { governor, agent, restore, expectRemembered } = await aDayAfterTheBackup();
      lose(governor.dataDir);
      const restored = await restore();
      await expect(restored.authenticate(agent.token)).rejects.toThrow(/suspended/);
      expect((await restored.must('get_attention')).suspended_agents).toEqual(['buyer', 'other']);

      expect((await restored.ask('confirm_agent', { name: 'buyer' })).code).toBe('PASSPHRASE_REQUIRED');
      for (const name of ['buyer', 'other']) await restored.must('confirm_agent', { name }, asOperator);
      const session = await restored.as('buyer').session({ network: 'devnet' });
      for (const key of ['two', 'one'])
        expect((await session.buy('seller', key, { idempotency_key: key })).code).toBe('ALREADY_SETTLED');
      expect((await session.buy('seller', 'three')).code).toBe('AGENT_CAP_EXCEEDED');
      await expectRemembered(restored);
    },
  );

  test('a backup from before the wallet was watched still has its payments rebuilt from the chain', async () => {
    const { node, seller, fund, finalize, outlast } = await startPublicChain(on);
    const wallet = { network: 'devnet', chain: on };
    const governor = await openTestGovernor();
    await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
    await governor.must('enable_network', { ...wallet, rpc_url: node.url }, asOperator);
    const service = {
      service_id: 'seller',
      url: seller.url,
      method: 'POST',
      pay_to: seller.payTo,
      max_amount: '3000',
    };
    await governor.must('approve_service', { network: 'devnet', ...service }, asOperator);
    const agent = await governor.addAgent('buyer', { networks: ['devnet'] }, asOperator);
    const folder = await backUp(governor);

    const { address } = await governor.must('create_wallet', { ...wallet, ...asOperator });
    await fund(address, 1_000_000n);
    finalize();
    const buy = async (buyer) =>
      (await (await buyer.session({ network: 'devnet' })).buy('seller', 'Once.', { idempotency_key: 'one' }))
        .code;
    await backUp(governor);
    expect(await buy(agent)).toBe('SETTLED');
    await governor.close();
    outlast();
    rmSync(ledgerIn(governor.dataDir));

    const restored = await restoreAndOpen(governor.dataDir, folder, [PASSPHRASE]);
    await restored.must('unlock', asOperator);
    await restored.must('unfreeze', {}, asOperator);
    await restored.must('confirm_agent', { name: 'buyer' }, asOperator);
    expect(await buy(restored.as('buyer'))).toBe('ALREADY_SETTLED');
    expect((await restored.must('get_overview', { network: 'devnet' })).settled).toBe('2000');
  });

  test('a hold that was open at the restore is still held, and still ends', async () => {
    const { governor, session, seller, finalize, expectPaid } = await startScene({ on });
    const folder = await backUp(governor);
    seller.onPayment = conduct.neverBroadcasts500;
    await session.buy('seller');
    await governor.close();

    const restored = await restoreAndOpen(governor.dataDir, folder, [PASSPHRASE]);
    expect((await restored.must('get_overview', { network: 'devnet' })).held).toBe('2000');
    await seller.sales[0]!.settle();
    finalize();
    await restored.must('reconcile');
    await expectPaid(2000, { by: restored });
  });
});

test('each limit ends up as the tighter of the backup and the replaced ledger, and the operator is told', async () => {
  const { governor, service } = await startScene();
  const approve = (service_id, max_amount) =>
    governor.must('approve_service', { network: 'devnet', ...service, service_id, max_amount }, asOperator);
  const guard = (name) => governor.must('set_guard', { name, template: 'vendor_failures' });
  await approve('removed', '1000');
  await guard('old');
  const folder = await backUp(governor);

  await governor.must(
    'set_policy',
    { network: 'devnet', per_call_cap: '1000', minute_cap: '9000000' },
    asOperator,
  );
  await governor.must(
    'set_agent',
    { name: 'buyer', daily_cap: '7000', networks: ['devnet', 'local'] },
    asOperator,
  );
  await governor.must('remove_service', { network: 'devnet', service_id: 'removed' });
  await approve('seller', '9000');
  await approve('added', '1000');
  await governor.must('remove_guard', { name: 'old' }, asOperator);
  await guard('new');
  await governor.addAgent('late', {}, asOperator);
  await governor.must('freeze', { reason: 'My own reason.' });
  await governor.close();

  const restored = await restoreAndOpen(governor.dataDir, folder, [PASSPHRASE]);
  expect(await restored.must('get_policy', { network: 'devnet' })).toMatchObject({
    per_call_cap: '1000',
    minute_cap: '500000',
  });
  expect((await restored.must('list_agents', { kind: 'external' })).agents).toMatchObject([
    { name: 'late', suspended_at: expect.any(String) },
    { name: 'buyer', suspended_at: null, daily_cap: '7000', networks: ['devnet'] },
  ]);
  const { services } = await restored.must('list_catalogue', { network: 'devnet' });
  expect(services).toMatchObject([{ id: 'seller', advertised_amount: '3000' }]);
  expect((await restored.must('list_guards')).guards.map(({ name }) => name).sort()).toEqual(['new', 'old']);
  const { freeze } = await restored.must('get_attention');
  expect(freeze.reasons).toMatchObject([{ reason: 'My own reason.' }, { cause: 'restore' }]);
  expect(restored.result.kept.join(' ')).toMatch(/per call cap 0\.001.*removed on devnet.*guard new/);
  expect(restored.result.lost.join(' ')).toMatch(
    /minute cap 0\.5.*late is suspended.*added on devnet.*guard old/,
  );
  await restored.must('verify_audit');
});

test('a backup from a line that was itself replaced forgets the payments of neither', async () => {
  const first = await openTestGovernor();
  await first.addAgent();
  const buyOn = async (governor, text) => {
    const session = await governor.as('buyer').session({ session_id: 'same' });
    expect((await session.buy('summary', text)).code).toBe('SETTLED');
  };
  const dataDir = scratchDirectory();
  await first.close();
  cpSync(first.dataDir, dataDir, { recursive: true });

  const [one, other] = [
    await openTestGovernor({ dataDir: first.dataDir }),
    await openTestGovernor({ dataDir }),
  ];
  await buyOn(one, 'Here.');
  await buyOn(other, 'There.');
  await one.must('set_policy', { per_call_cap: '9000' });
  const folder = await backUp(one);
  await other.close();

  const restored = await restoreAndOpen(dataDir, folder);
  expect(await restored.must('get_overview')).toMatchObject({ settled: '4000' });
  expect(await restored.must('get_policy')).toMatchObject({ per_call_cap: '3000' });
  await restored.must('verify_audit');
});

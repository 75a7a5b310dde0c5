import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { createLedger } from '../src/main/core/ledger/ledger.ts';
import { hashEntry } from '../src/main/core/ledger/journal.ts';
import { digestOf } from '../src/main/platform/digest.ts';
import { ledgerPath, openSqliteStore } from '../src/main/core/ledger/sqlite/sqlite-store.ts';
import { PROJECTIONS } from '../src/main/features/projections/projections.ts';
import { createAuditor } from '../src/main/core/audit/auditor.ts';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, PASSPHRASE, ROOMY, skippingClock } from './support/governor.ts';

function edit(dataDir, change) {
  const database = new Sqlite(join(dataDir, 'ledger.sqlite3'));
  if (typeof change === 'string') database.exec(change);
  else change(database);
  database.close();
}

/** Recomputes every hash, as someone who has read the source would. */
function rehash(database) {
  let head = { seq: 0, hash: '' };
  for (const entry of database.prepare('SELECT * FROM journal ORDER BY seq').all()) {
    head = {
      seq: entry.seq,
      hash: hashEntry(head, { ...entry, content_digest: entry.content && digestOf(entry.content) }),
    };
    database.prepare('UPDATE journal SET hash = ? WHERE seq = ?').run(head.hash, head.seq);
  }
  database.prepare('UPDATE journal_head SET seq = ?, hash = ?').run(head.seq, head.hash);
}

async function afterDemo() {
  const governor = await openTestGovernor();
  await governor.must('run_demo', { session_id: 'demo-1' });
  await governor.close();
  return governor.dataDir;
}

const ROW_EDITS = [
  [
    `UPDATE totals SET settled = 0 WHERE scope = 'session/demo-1'`,
    /"session\/demo-1" of totals was changed: settled is 0 \(0.000 USDC\), and the journal gives 8000 \(0.008 USDC\)/,
  ],
  [
    `UPDATE totals SET day = '' WHERE scope = 'wallet/sandbox'`,
    /"wallet\/sandbox" of totals was changed: day/,
  ],
  [`UPDATE totals SET day = 'x,y' WHERE scope = 'wallet/sandbox'`, /"wallet\/sandbox" of totals/],
  [`DELETE FROM purchases WHERE seq = (SELECT min(seq) FROM purchases)`, /of purchases was removed/],
  [
    `UPDATE policies SET session_cap = 99999 WHERE network = 'sandbox'`,
    /"sandbox" of policies was changed: session_cap/,
  ],
  [`UPDATE sessions SET session_cap = 99999`, /"demo-1" of sessions was changed: session_cap/],
  [`DELETE FROM holds`, /of holds was removed/],
  [`INSERT INTO tokens VALUES ('abc', 'operator')`, /"abc" of tokens was added/],
  [`INSERT INTO tokens VALUES ('', 'operator')`, /"" of tokens was added/],
];

test.each([
  ...ROW_EDITS,
  [
    `UPDATE journal SET data = replace(data, '10000', '90000') WHERE seq = 4`,
    /entry 4 \(SESSION_CREATED\) was changed/,
  ],
  [`UPDATE journal SET at = at + 1 WHERE seq IN (6, 9)`, /entry 6 .* was changed/],
  [`DELETE FROM journal WHERE seq = 7`, /entry 7 was removed/],
  [`DELETE FROM journal WHERE seq > 20`, /cut off: entry 21 is missing/],
  [`UPDATE journal SET content = x'00' WHERE kind = 'SETTLED'`, /\(SETTLED\) was changed/],
])('after %s, the audit names it and nothing more is bought', async (change, finding) => {
  const dataDir = await afterDemo();
  edit(dataDir, change);
  const governor = await openTestGovernor({ dataDir });
  expect(await governor.ask('verify_audit')).toMatchObject({
    code: 'LEDGER_TAMPERED',
    message: expect.stringMatching(finding),
  });
  expect((await governor.must('get_attention')).freeze).toMatchObject({ cause: 'tampering' });
  expect(
    (await governor.ask('pay_service', { network: 'sandbox', service_id: 'summary', text: 'x' })).ok,
  ).toBe(false);
  expect((await governor.ask('unfreeze')).code).toBe('LEDGER_TAMPERED');
});

test('entries beyond the head are named, and nothing can be committed over them', async () => {
  const dataDir = await afterDemo();
  edit(dataDir, `UPDATE journal_head SET (seq, hash) = (SELECT seq, hash FROM journal WHERE seq = 20)`);
  const governor = await openTestGovernor({ dataDir });
  expect((await governor.ask('verify_audit')).message).toMatch(/entry 21 .* was added after/);
  expect(
    (await governor.ask('pay_service', { network: 'sandbox', service_id: 'summary', text: 'x' })).ok,
  ).toBe(false);
});

test.each(ROW_EDITS)('after %s, a repair brings the rows back to the journal', async (change) => {
  const dataDir = await afterDemo();
  edit(dataDir, change);
  const governor = await openTestGovernor({ dataDir });
  await governor.ask('verify_audit');
  expect(await governor.must('repair_ledger')).toEqual({ rows_mended: 1 });
  await governor.must('unfreeze');
  expect(await governor.must('resume_run', { session_id: 'demo-1' })).toMatchObject({
    simulated_authorizations_this_run: 0,
    budget: { settled: '8000', held: '2000', available: '0' },
  });
});

test('an app that starts on an edited ledger freezes unasked', async () => {
  const dataDir = await afterDemo();
  edit(dataDir, `UPDATE totals SET settled = 0`);
  const governor = await openTestGovernor({ dataDir, isDaemon: true });
  await expect
    .poll(async () => (await governor.must('get_attention')).freeze?.cause, { timeout: 20_000 })
    .toBe('tampering');
});

test('a ledger of several pages passes its audit, and an edit on its last page does not', async () => {
  const governor = await openTestGovernor();
  await governor.must('set_policy', ROOMY);
  const session = await (await governor.addAgent()).session();
  await Promise.all(
    Array.from({ length: 2100 }, (_, index) => session.buy('summary', `Text ${index} \ud800.`)),
  );
  expect((await governor.must('verify_audit')).entries).toBeGreaterThan(4200);
  edit(governor.dataDir, `UPDATE purchases SET amount = 1 WHERE id = (SELECT max(id) FROM purchases)`);
  expect((await governor.ask('verify_audit')).message).toMatch(/amount is 1 \(/);
});

test('an audit under way keeps no real payment from reading the trusted books', async () => {
  const governor = await openTestGovernor();
  await governor.must('set_policy', ROOMY);
  const session = await (await governor.addAgent()).session();
  await Promise.all(Array.from({ length: 150 }, (_, index) => session.buy('summary', `Text ${index}`)));

  const ledger = createLedger(
    openSqliteStore(ledgerPath(governor.dataDir), Date.now, { create: false, projections: PROJECTIONS }),
  );
  const auditor = createAuditor({ ledger, dataDir: governor.dataDir, now: Date.now, log() {} });
  onTestFinished(() => auditor.close().then(() => ledger.close()));
  await auditor.warmUp();
  const [paused, resumed] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const audited = auditor.verify(() => (paused.resolve(), resumed.promise));
  await paused.promise;

  expect((await session.buy('summary', 'Meanwhile')).code).toBe('SETTLED');
  const seen = (await auditor.trusted('devnet').head()).seq;
  resumed.resolve();
  expect((await audited).entries).toBe(seen);
});

const append = (kind, data) => (database) => {
  const insert = `INSERT INTO journal SELECT max(seq) + 1, max(at), ?, NULL, NULL, ?, '', NULL, NULL, NULL FROM journal`;
  database.prepare(insert).run(kind, JSON.stringify(data));
  rehash(database);
};

test.each([
  ['the totals are zeroed', `UPDATE totals SET settled = 0, day = ''`],
  ['the policy is raised', `UPDATE policies SET wallet_daily_cap = 999999 WHERE network = 'devnet'`],
  [
    'a raise is forged into the journal',
    (database) => {
      append('POLICY_SET', { network: 'devnet', policy: { ...ROOMY, approval_above: null } })(database);
      database.exec(`UPDATE policies SET wallet_daily_cap = 999999 WHERE network = 'devnet'`);
    },
  ],
  [
    "an entry dated next week ages the day's spending out",
    (database) => {
      append('UNKNOWN_OUTFLOW', { network: 'devnet', receipt: '', amount: '0' })(database);
      const nextWeek = Date.now() + 7 * 86_400_000;
      database.exec(`UPDATE journal SET at = ${nextWeek} WHERE kind = 'UNKNOWN_OUTFLOW'`);
      database.exec(`UPDATE totals SET day = '${nextWeek},0' WHERE scope = 'wallet/devnet'`);
      rehash(database);
    },
  ],
  [
    'a sealed entry is rewritten',
    (database) => {
      database.exec(
        `UPDATE journal SET data = replace(data, '"3000"', '"9000"') WHERE kind = 'SERVICE_APPROVED'`,
      );
      database.exec(`UPDATE policies SET wallet_daily_cap = 999999 WHERE network = 'devnet'`);
      rehash(database);
    },
  ],
])(
  'on a public network nothing is signed past a cap when %s, running or restarted',
  async (_what, change) => {
    for (const restart of [false, true]) {
      const devnet = await startDevnet();
      await devnet.governor.must('set_policy', { network: 'devnet', wallet_daily_cap: '2000' });
      expect((await devnet.session.buy('seller', 'First.')).code).toBe('SETTLED');

      let { governor } = devnet;
      if (restart) await governor.close();
      edit(governor.dataDir, change);
      if (restart) governor = await openTestGovernor({ dataDir: governor.dataDir });
      await governor.ask('unlock', { passphrase: PASSPHRASE });

      const purchase = { session_id: devnet.session.id, service_id: 'seller', text: 'Second.' };
      expect((await governor.as('buyer').ask('purchase_service', purchase)).ok).toBe(false);
      expect(devnet.seller.sales).toHaveLength(1);
      expect((await governor.must('get_attention')).freeze).toMatchObject({ cause: 'tampering' });
    }
  },
);

test.each([
  ['a grant', `UPDATE agents SET networks = '["devnet"]' WHERE name = 'intruder'`],
  ['a revocation', `UPDATE agents SET revoked_at = NULL WHERE name = 'buyer'`],
  ['a freeze', `DELETE FROM freezes`],
])('editing away %s lets nothing be signed', async (what, change) => {
  const { governor, seller, session, asOperator } = await startDevnet();
  const intruder = await governor.addAgent('intruder', {}, asOperator);
  if (what === 'a revocation') await governor.must('revoke_agent', { name: 'buyer' });
  if (what === 'a freeze') await governor.must('freeze');
  edit(governor.dataDir, change);
  await setImmediate();

  const spender = what === 'a grant' ? await intruder.session({ network: 'devnet' }) : session;
  expect((await spender.buy('seller')).ok).toBe(false);
  expect(seller.sales).toEqual([]);
  expect((await governor.must('get_attention')).freeze).toMatchObject({ cause: 'tampering' });
});

test.each([
  `UPDATE networks SET rpc_url = 'http://127.0.0.1:1/'`,
  `UPDATE services SET url = url || '/elsewhere'`,
])('after %s, the edited address is never used', async (change) => {
  const { governor, seller, session } = await startDevnet();
  edit(governor.dataDir, change);
  await setImmediate();
  expect((await session.buy('seller')).code).toBe('FROZEN');
  expect(seller.requests).toEqual([]);
});

test('a hold forged into the ledger is never signed by reconciliation', async () => {
  const { governor, seller, session } = await startDevnet();
  seller.onPayment = (sale) => sale.response.writeHead(500).end();
  await session.buy('seller');
  edit(
    governor.dataDir,
    `UPDATE purchases SET status = 'SETTLED', receipt = '${'1'.repeat(87)}'; DELETE FROM holds`,
  );
  await governor.ask('reconcile');
  expect(seller.sales).toHaveLength(1);
});

test('a ledger that was rolled back whole no longer reaches its checkpoint', async () => {
  const { governor, asOperator } = await startDevnet();
  const [ledger, old] = ['ledger.sqlite3', 'old.sqlite3'].map((name) => join(governor.dataDir, name));
  edit(governor.dataDir, (database) => database.prepare('VACUUM INTO ?').run(old));
  await governor.must('set_policy', { network: 'devnet', per_call_cap: '4000' }, asOperator);
  await governor.close();
  copyFileSync(old, ledger);

  const restarted = await openTestGovernor({ dataDir: governor.dataDir });
  expect((await restarted.ask('verify_audit')).message).toMatch(/cut off/);
  expect((await restarted.ask('unfreeze')).code).toBe('PASSPHRASE_REQUIRED');
  await restarted.must('unfreeze', {}, asOperator);
  await restarted.must('verify_audit');
});

test('a clock that was set back freezes a real wallet until the operator vouches for the journal', async () => {
  const clock = skippingClock();
  const { governor, session, asOperator } = await startDevnet({ now: clock.now });
  await session.buy('seller', 'First.');
  clock.skip(-3_600_000);
  expect((await session.buy('seller', 'Second.')).code).toBe('FROZEN');
  await governor.must('unfreeze', {}, asOperator);
  expect((await session.buy('seller', 'Second.')).code).toBe('SETTLED');
});

test("another vault's passphrase opens nothing here", async () => {
  const { governor } = await startDevnet();
  const other = await openTestGovernor();
  await other.must('set_passphrase', { new_passphrase: 'a passphrase of my own' });
  writeFileSync(join(governor.dataDir, 'vault.json'), readFileSync(join(other.dataDir, 'vault.json')));
  const raise = await governor.ask(
    'set_policy',
    { network: 'devnet', ...ROOMY },
    { passphrase: 'a passphrase of my own' },
  );
  expect(raise.code).toBe('LEDGER_TAMPERED');
});

test('an app that was unlocked seals the journal when it quits', async () => {
  const { governor, session } = await startDevnet({ isDaemon: true });
  await session.buy('seller');
  await governor.close();
  const restarted = await openTestGovernor({ dataDir: governor.dataDir });
  expect((await restarted.must('list_events', { limit: 1 })).events).toMatchObject([{ kind: 'CHECKPOINT' }]);
  await restarted.must('verify_audit');
});

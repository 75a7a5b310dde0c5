import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { post, startServe } from '../support/cli.ts';
import { startWire } from '../support/database-wire.ts';
import { startDevnet } from '../support/devnet.ts';
import { PASSPHRASE, ROOMY } from '../support/governor.ts';
import { DATABASE_PASSWORD, psql, startPostgres } from '../support/postgres.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { conduct } from '../support/scripted-seller.ts';
import { newTeamDatabase, openInstance, PATIENTLY } from '../support/team.ts';

test('a commit that is cut off, before it arrives or before its answer does, happens exactly once', async () => {
  const url = newTeamDatabase();
  const wire = await startWire(url);
  const governor = await openInstance(wire.url);
  await governor.must('set_policy', ROOMY);
  const session = await (await governor.addAgent()).session();

  for (const when of ['before it arrives', 'before its answer'] as const) {
    for (const text of ['"AUTHORIZING"', '"SETTLED"']) {
      wire.cut = { text, when };
      expect(await session.buy('summary', `${when} ${wire.cuts}.`)).toMatchObject({ code: 'SETTLED' });
    }
  }
  expect(wire.cuts).toBe(4);
  expect(psql(url, 'SELECT count(*), sum(amount) FROM purchases')).toBe('4|8000');
  expect(await session.budget()).toMatchObject({ settled: '8000', held: '0' });
  await governor.must('verify_audit');
});

test('a fact whose commit lost its answer is looked up too', async () => {
  const url = newTeamDatabase();
  const wire = await startWire(url);
  const agent = await (await openInstance(wire.url)).addAgent();
  const state = (text) => agent.ask('logic_remember', { statement: text });

  wire.cut = { text: 'kept', when: 'before its answer' };
  expect(await state('mark(kept).')).toMatchObject({ ok: true });
  wire.cut = { text: 'dropped', when: 'before it arrives' };
  expect(await state('mark(dropped).')).toMatchObject({ code: 'STORAGE_UNAVAILABLE' });
  const query = { query: 'mark(X)' };
  for (const reply of [
    await agent.ask('logic_query', query),
    await (await openInstance(url)).as('buyer').ask('logic_query', query),
  ])
    expect(reply.data.results).toEqual([{ X: 'kept' }]);
});

test.each([
  ['logic_assert', { facts: ['mark(unheard).'] }],
  ['scheduler_create', { name: 'unheard', schedule: 'every 1 hour', tool: 'logic_worlds' }],
])('a database that goes silent in %s leaves the event loop running', async (name, input) => {
  const wire = await startWire(newTeamDatabase());
  const agent = await (await openInstance(wire.url)).addAgent();
  wire.cut = { text: 'unheard', when: 'into silence' };
  const writing = agent.ask(name, input);

  // The wire and these timers share the instance's thread, so they run only if the write does not block it.
  await expect.poll(() => wire.isSilent, PATIENTLY).toBe(true);
  expect(await Promise.race([writing, sleep(300, 'still waiting')])).toBe('still waiting');

  wire.isSilent = false;
  wire.goDown();
  wire.isDown = false;
  expect(await writing).toMatchObject({ code: 'STORAGE_UNAVAILABLE' });
  await expect.poll(async () => (await agent.ask(name, input)).ok, PATIENTLY).toBe(true);
});

test('with the database away, at the start or later, nothing is paid, and all comes back by itself', async () => {
  const url = newTeamDatabase();
  const wire = await startWire(url);
  const { id } = await (await (await openInstance(url)).addAgent()).session();
  wire.goDown();
  const governor = await openInstance(wire.url, { isDaemon: true });
  const buy = (text) =>
    governor.as('buyer').ask('purchase_service', { session_id: id, service_id: 'summary', text });

  for (const text of ['First.', 'Second.']) {
    expect(await buy(text)).toMatchObject({
      ok: false,
      code: 'STORAGE_UNAVAILABLE',
      message: expect.stringMatching(/The database at 127\.0\.0\.1:\d+\/test_\w+ cannot be used/),
    });
    wire.isDown = false;
    await expect.poll(async () => (await buy(text)).code, PATIENTLY).toBe('SETTLED');
    // It drives the loop again.
    const locks =
      "SELECT count(*) FROM pg_locks JOIN pg_database ON database = oid WHERE locktype = 'advisory' AND datname = current_database()";
    await expect.poll(() => psql(url, locks), PATIENTLY).toBe('1');
    wire.goDown();
  }
  expect(psql(url, 'SELECT count(*) FROM purchases')).toBe('2');
  expect(governor.logged.join()).not.toContain(DATABASE_PASSWORD);
});

test(
  'the ledger equals the chain after instances are killed, the server crashes and commits are cut',
  { timeout: 240_000 },
  async () => {
    const server = await startPostgres();
    onTestFinished(() => server.close());
    const { chain, seller, governor, asOperator, address, agent, balanceOf } = await startDevnet({
      env: { GOVERNOR_DATABASE_URL: server.url },
    });
    await governor.must('set_policy', { network: 'devnet', ...ROOMY }, asOperator);
    const { id: session_id } = await agent.session({ network: 'devnet' });
    const unlockFile = join(scratchDirectory(), 'unlock');
    await governor.must('write_unlock_file', { path: unlockFile, passphrase: PASSPHRASE });
    const wire = await startWire(server.url);
    const env = { GOVERNOR_DATABASE_URL: wire.url, GOVERNOR_UNLOCK_FILE: unlockFile };
    const apps = await Promise.all(
      [1, 2, 3].map(() => startServe(join(scratchDirectory(), 'data'), [], { env })),
    );

    const texts = [];
    const buyOn = (app, text) =>
      post(app.url, agent.token, 'purchase_service', { session_id, service_id: 'seller', text }).catch(
        () => null,
      );
    /** Twelve purchases at once, and the fault strikes as the third payment reaches the seller. */
    async function under(fault: () => unknown) {
      let payments = 0;
      seller.onPayment = async (sale) => {
        if (++payments === 3) await fault();
        // Some signed payments never reach the chain.
        await (payments % 4 === 0 ? conduct.neverBroadcasts500 : conduct.honest)(sale);
      };
      const fresh = Array.from({ length: 12 }, () => `Text ${texts.push(`Text ${texts.length + 1}.`)}.`);
      await Promise.all(fresh.map((text, index) => buyOn(apps[index % apps.length], text)));
      expect(payments).toBeGreaterThanOrEqual(3);
    }

    await under(() => (wire.cut = { text: '"SETTLED"', when: 'before its answer' }));
    await under(() => (wire.cut = { text: '"SETTLED"', when: 'before it arrives' }));
    expect(wire.cuts).toBe(2);
    await under(() => apps.shift().child.kill('SIGKILL'));
    await under(() => server.crash().then(server.start));
    const [survivor] = apps.splice(1);
    await expect
      .poll(async () => (await post(apps[0].url, agent.token, 'get_budget', { session_id })).ok, PATIENTLY)
      .toBe(true);
    await under(() => apps[0].child.kill('SIGKILL'));

    // Nobody asks the survivor to end the holds of the dead.
    seller.onPayment = conduct.honest;
    chain.skipBlocks(400);
    await expect.poll(() => psql(server.url, 'SELECT count(*) FROM holds'), { timeout: 90_000 }).toBe('0');
    const agrees = async () => {
      const { settled, held } = (await post(survivor.url, agent.token, 'get_budget', { session_id })).budget;
      expect([await balanceOf(seller.payTo), await balanceOf(address), held]).toEqual([
        BigInt(settled),
        1_000_000n - BigInt(settled),
        '0',
      ]);
      return Number(settled) / 2000;
    };
    expect(await agrees()).toBeLessThan(texts.length);

    await Promise.all(texts.map((text) => buyOn(survivor, text)));
    expect(await agrees()).toBe(texts.length);
    await governor.must('verify_audit');
  },
);

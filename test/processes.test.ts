import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Connection } from '@solana/web3.js';
import { expect, test } from 'vitest';
import { post, runCli, startServe } from './support/cli.ts';
import { openTestGovernor, ROOMY } from './support/governor.ts';
import { usdcBalance } from './support/local-chain.ts';
import { scratchDirectory } from './support/scratch.ts';

const count = (rows, field, value) => rows.filter((row) => row[field] === value).length;

function expectInvariant({ session_cap, settled, held, available }) {
  expect(BigInt(settled) + BigInt(held) + BigInt(available)).toBe(BigInt(session_cap));
  expect(BigInt(available)).toBeGreaterThanOrEqual(0n);
}

test('50 purchases at once from 4 processes, with room for 5, authorise exactly 5', async () => {
  const dataDir = join(scratchDirectory(), 'data');
  // They also race to create the ledger, and to run the local chain.
  const apps = await Promise.all([1, 2, 3, 4].map(() => startServe(dataDir, ['--local-chain'])));
  const { token } = (await runCli(dataDir, ['agent', 'add', 'buyer', '--json'])).json;

  for (const [network, service_id] of [
    ['sandbox', 'summary'],
    ['local', 'vendor-summary'],
  ]) {
    const { session_id } = (await post(apps[0].url, token, 'start_session', { task: 'Race', network })).data;
    const replies = await Promise.all(
      Array.from({ length: 50 }, (_, index) =>
        post(apps[index % 4].url, token, 'purchase_service', {
          session_id,
          service_id,
          text: `Text ${index}.`,
        }),
      ),
    );
    expect([count(replies, 'code', 'SETTLED'), count(replies, 'code', 'SESSION_CAP_EXCEEDED')]).toEqual([
      5, 45,
    ]);
    expect((await post(apps[3].url, token, 'get_session', { session_id })).data.authorizations).toBe(5);
  }
  expect(await usdcBalance(new Connection(apps[0].chain_url, 'confirmed'), apps[0].vendor_address)).toBe(
    10_000n,
  );
  expect((await runCli(dataDir, ['audit', 'verify'])).code).toBe(0);
});

test(
  'after kill -9 at each step of a purchase, it is paid exactly once and delivered',
  { timeout: 240_000 },
  async () => {
    // The chain stands still, so that every purchase takes the same steps and none is skipped.
    let time = Date.now();
    const governor = await openTestGovernor({ isDaemon: true, now: () => time });
    await governor.must('set_policy', { network: 'local', ...ROOMY });
    const { chainUrl, vendorAddress } = await governor.startLocalNetwork();
    const session = await (await governor.addAgent()).session({ network: 'local' });

    const texts = ['The first also starts the watch on the wallet.'];
    await session.buy('vendor-summary', texts[0]);
    let answered;
    for (let step = 1; !answered; step++) {
      const purchase = { session_id: session.id, service_id: 'vendor-summary', text: `Step ${step}.` };
      const argument = JSON.stringify({ dataDir: governor.dataDir, step, purchase });
      answered = await text(
        spawn(process.execPath, [join(import.meta.dirname, 'support/dying-buyer.ts'), argument]).stdout,
      );
      texts.push(purchase.text);
      expectInvariant(await session.budget());
    }
    expect(await session.buy('vendor-summary', texts.at(-1))).toMatchObject({
      code: 'ALREADY_SETTLED',
      data: JSON.parse(answered).data,
    });

    // Each is now absent, held but never signed, or paid and unrecorded. The chain tells them apart.
    time += 3 * 60_000;
    expect((await governor.must('reconcile')).holds).toEqual([]);
    const { attempts } = (await session.ask('get_session')).data;
    expect(count(attempts, 'code', 'PAYMENT_EXPIRED')).toBeGreaterThan(0);
    expect(count(attempts, 'status', 'SETTLED')).toBeGreaterThan(2);

    for (const one of texts)
      await expect
        .poll(async () => (await session.buy('vendor-summary', one)).data.output?.summary, {
          timeout: 20_000,
        })
        .toBe(one);
    const paid = 2000n * BigInt(texts.length);
    expect(await usdcBalance(new Connection(chainUrl, 'confirmed'), vendorAddress)).toBe(paid);
    expect(await session.budget()).toMatchObject({ settled: String(paid), held: '0' });
    await governor.must('verify_audit');
  },
);

test('after kill -9 under load, no answered purchase is missing and none is authorised twice', async () => {
  const governor = await openTestGovernor();
  await governor.must('set_policy', ROOMY);
  const agent = await governor.addAgent();
  const session = await agent.session();
  const answered = new Map();

  for (const killAfter of [40, 170, 420]) {
    const app = await startServe(governor.dataDir);
    let next = 0;
    const buyUntilKilled = async () => {
      for (;;) {
        const text = `Text ${next++}.`;
        const reply = await post(app.url, agent.token, 'purchase_service', {
          session_id: session.id,
          service_id: 'summary',
          text,
        });
        if (answered.has(text))
          expect(reply).toMatchObject({ code: 'ALREADY_SETTLED', data: { attempt_id: answered.get(text) } });
        if (reply.ok) answered.set(text, reply.data.attempt_id);
        if (answered.size >= killAfter) app.child.kill('SIGKILL');
      }
    };
    const endings = await Promise.allSettled(Array.from({ length: 16 }, buyUntilKilled));
    expect(endings.filter(({ reason }) => !(reason instanceof TypeError))).toEqual([]);
    await app.exited;
    expectInvariant(await session.budget());
  }

  const { attempts } = (await session.ask('get_session', { limit: 1000 })).data;
  expect(new Set(attempts.map(({ input_preview }) => input_preview)).size).toBe(attempts.length);
  const settled = new Set(
    attempts.filter(({ status }) => status === 'SETTLED').map(({ attempt_id }) => attempt_id),
  );
  expect([...answered.values()].filter((id) => !settled.has(id))).toEqual([]);
  await governor.must('verify_audit');
});

// The limits that docs/servers.md states. PostgreSQL keeps these times itself, so they take as long as they say.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { post, startServe } from '../support/cli.ts';
import { startWire } from '../support/database-wire.ts';
import { ROOMY } from '../support/governor.ts';
import { list } from '../support/limits.ts';
import { psql } from '../support/postgres.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { newTeamDatabase, openInstance } from '../support/team.ts';

/** For a loaded machine. */
const SLACK_SECONDS = 3;

async function expectWithin(seconds: number, work: Promise<unknown>) {
  const start = performance.now();
  await work;
  expect((performance.now() - start) / 1000).toBeLessThan(seconds + SLACK_SECONDS);
}

/** A server in a process of its own, which drives, behind a wire. And another instance. */
async function startTeam(options = {}) {
  const url = newTeamDatabase();
  const wire = await startWire(url);
  const app = await startServe(join(scratchDirectory(), 'data'), [], {
    env: { GOVERNOR_DATABASE_URL: wire.url },
  });
  onTestFinished(() => wire.goDown());
  const other = await openInstance(url, options);
  const agent = await other.addAgent();
  const session = await agent.session();
  return { url, wire, agent, session, askApp: (name, input) => post(app.url, agent.token, name, input) };
}

describe.runIf(process.env.SLOW_LIMITS)('a team', { timeout: 120_000 }, () => {
  test('an instance has up to 8 connections', async () => {
    const url = newTeamDatabase();
    const governor = await openInstance(url, { isDaemon: true });
    await governor.must('set_policy', ROOMY);
    const agent = await governor.addAgent();
    const session = await agent.session();
    await agent.ask('scheduler_create', { schedule: 'now', tool: 'logic_worlds' });
    await Promise.all(
      list(100, (at) =>
        Promise.all([
          session.buy('summary', `Text ${at}.`),
          governor.must('list_purchases'),
          agent.ask('logic_assert', { facts: [`a(${at}).`] }),
        ]),
      ),
    );
    const count = psql(
      url,
      "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'governor'",
    );
    expect(count).toBe('8');
  });

  test.each([
    [18, 'SETTLED'],
    [22, 'STORAGE_UNAVAILABLE'],
  ])('a commit whose answer is lost for %i s gives %s, and is stored once', async (seconds, code) => {
    const url = newTeamDatabase();
    const wire = await startWire(url);
    const session = await (await (await openInstance(wire.url)).addAgent()).session();
    [wire.cut, wire.isDown] = [{ text: '"AUTHORIZING"', when: 'before its answer' }, true];
    const [reply] = await Promise.all([
      session.buy('summary'),
      sleep(seconds * 1000).then(() => (wire.isDown = false)),
    ]);
    expect([reply.code, psql(url, 'SELECT count(*), sum(amount) FROM purchases')]).toEqual([code, '1|2000']);
  });

  test('one that vanishes in a commit stops the others for up to 10 s', async () => {
    const { wire, session, askApp } = await startTeam();
    wire.cut = { text: '"AUTHORIZING"', when: 'into silence' };
    askApp('purchase_service', { session_id: session.id, service_id: 'summary', text: 'Lost.' }).catch(
      () => {},
    );
    await expect.poll(() => wire.isSilent, { timeout: 10_000 }).toBe(true);
    await expectWithin(10, expect(session.buy('summary')).resolves.toMatchObject({ code: 'SETTLED' }));
  });

  test('a write of facts into silence fails after up to 20 s', async () => {
    const { wire, askApp } = await startTeam();
    await askApp('logic_assert', { facts: ['mark(kept).'] });
    wire.cut = { text: 'dropped', when: 'into silence' };
    const writing = askApp('logic_assert', { facts: ['mark(dropped).'] });
    await expectWithin(20, expect(writing).resolves.toMatchObject({ code: 'STORAGE_UNAVAILABLE' }));
  });

  test.each([
    ['ends', 5],
    ['vanishes', 35],
  ])('when the driver %s, another takes over within %i s', async (how, seconds) => {
    const { url, wire, agent } = await startTeam({ isDaemon: true });
    if (how === 'ends') wire.goDown();
    else wire.isSilent = true;
    const firing = async () => {
      await agent.ask('scheduler_create', {
        schedule: 'now',
        tool: 'purchase_service',
        args: { service_id: 'summary', text: 'A.' },
      });
      await expect
        .poll(() => psql(url, 'SELECT count(*) FROM purchases'), { timeout: 60_000, interval: 250 })
        .toBe('1');
    };
    await expectWithin(seconds, firing());
  });
});

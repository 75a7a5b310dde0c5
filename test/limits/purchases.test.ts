import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, vi } from 'vitest';
import { createClient, wrapFetchWithPayment } from '../../src/client/index.ts';
import { isExact, withCost } from '../../src/main/features/runway/tally.ts';
import { serve } from '../../src/main/shells/server/serve.ts';
import { startDevnet } from '../support/devnet.ts';
import { openAfterPowerCut } from '../support/faults.ts';
import { openCore, openStillCore } from '../support/limits-core.ts';
import { counter, dataOf, kept, LEFT_OUT, list, refuse, stillClock, tryEach, x } from '../support/limits.ts';
import { conduct } from '../support/scripted-seller.ts';

const MINUTE = 60;

tryEach(
  'sessions',
  openCore,
  [
    ["a purchase's text", 12_000, (n, { buy }) => buy({ text: x(n) })],
    ["a session's task", 20_000, (n, { ask }) => ask('start_session', { task: x(n) })],
    ['a page', 1000, (n, { operate }) => operate('list_purchases', { limit: n })],
    [
      "a passphrase's characters below 100",
      88,
      (n, { operate }) => operate('set_passphrase', { new_passphrase: x(100 - n) }),
      /12 to 1024/,
    ],
    [
      'the part of an input that is searched',
      120,
      async (n, { buy, operate }) => {
        await buy({ text: `${x(n - 5)}q${n}z` });
        kept((await operate('search_purchases', { text: `q${n}z` })).rows.length);
      },
      LEFT_OUT,
    ],
    [
      'the newest sessions among which MCP finds an open one',
      50,
      async (n, { governor, agent, session, upTo }) => {
        await upTo(n - 1, async () => (await agent.session()).ask('finish_session'));
        kept(dataOf(await governor.dispatchInSession('buyer', 'get_session', {})).session_id === session.id);
      },
      LEFT_OUT,
    ],
    [
      'the earlier sessions that give an estimate',
      20,
      async (n, { agent, upTo }) => {
        const task_list = [{ id: 'a', type: 'summary', text: 'A.' }];
        let latest;
        await upTo(n + 1, async (at) => {
          latest = await agent.session({ task_list });
          if (at === 0) await latest.buy('summary', 'A.');
        });
        kept(
          dataOf(await latest.ask('get_runway')).estimate.byTaskType.summary.source === 'earlier_sessions',
        );
      },
      LEFT_OUT,
    ],
  ],
  [
    [
      'purchases under way',
      10_000,
      async (n, { governor, session }) => {
        const before = BigInt((await session.budget()).settled);
        const replies = await Promise.all(list(n, (at) => session.buy('summary', `Text ${n} ${at}.`)));
        expect(BigInt((await session.budget()).settled) - before).toBe(10_000n * 2000n);
        await governor.must('verify_audit');
        replies.forEach(dataOf);
      },
    ],
  ],
);

tryEach(
  'Runway',
  openCore,
  [],
  [
    [
      'steps in the burn-down',
      200,
      async (n, { buy, operate, session, upTo }) => {
        await upTo(n, (at) => buy({ text: `Text ${at}.` }));
        const { burn_down } = await operate('get_runway_chart', { session_id: session.id });
        kept(burn_down.steps.length === n);
      },
      LEFT_OUT,
    ],
    [
      'exact prices for a service',
      64,
      (n) => {
        const prices = list(n, (at) => 1001n + 2n * BigInt(at));
        kept(isExact(prices.reduce((tally, price) => withCost(tally, price), undefined)));
      },
      LEFT_OUT,
    ],
  ],
);

tryEach('holds', openStillCore, [
  [
    'seconds before the doctor minds one',
    10 * MINUTE,
    async (n, { clock, session, operate, upTo }) => {
      await session.buy('timeout');
      await upTo(n, (_, seconds) => clock.skip(seconds * 1000), n);
      const finding = (await operate('diagnose')).findings.find(({ check }) => check === 'Holds');
      if (finding.status !== 'ok') refuse(JSON.stringify(finding));
    },
    /warning/,
  ],
  [
    'seconds that an approval waits',
    15 * MINUTE - 1,
    async (n, { clock, session, operate }) => {
      await operate('set_policy', { approval_above: '1' });
      const { attempt_id } = (await session.buy('summary', `Text ${n}.`)).data;
      clock.skip(n * 1000);
      await operate('decide_approval', { attempt_id, decision: 'approve' });
    },
    /expired|lapsed|in time/i,
  ],
]);

async function openDevnet(options = {}) {
  const clock = stillClock();
  return { clock, upTo: counter(), ...(await startDevnet({ now: clock.now, ...options })) };
}

tryEach(
  'a public network',
  openDevnet,
  [],
  [
    [
      'times that undelivered goods are asked for again',
      8,
      async (n, { clock, governor, seller, session, upTo }) => {
        seller.onPayment = seller.sales.length === 0 ? conduct.settlesThen500 : conduct.neverBroadcasts500;
        if (seller.sales.length === 0) await session.buy('seller');
        await upTo(n, async () => {
          clock.skip(3_600_000);
          await governor.must('reconcile');
        });
        kept(seller.sales.length === n + 1);
      },
      LEFT_OUT,
    ],
    [
      'seconds that a hold outlasts a crash after its approval',
      2 * MINUTE - 1,
      async (n, { clock, governor, asOperator, seller, session }) => {
        await governor.must('set_policy', { network: 'devnet', approval_above: '1000' });
        const { attempt_id } = (await session.buy('seller', `Text ${n}.`)).data;
        const [askPrice, asked] = [seller.onUnpaid, Promise.withResolvers<any>()];
        seller.onUnpaid = asked.resolve;
        const approving = governor.ask('decide_approval', { attempt_id, decision: 'approve' }, asOperator);
        const unanswered = await asked.promise;
        const restarted = await openAfterPowerCut(governor, { now: clock.now });
        unanswered.destroy();
        await approving;
        seller.onUnpaid = askPrice;
        clock.skip(n * 1000);
        await restarted.must('reconcile');
        if ((await restarted.must('get_attention')).holds.length === 0) refuse('Its hold was freed');
      },
      /was freed/,
    ],
    [
      'seconds that the fetch wrapper waits',
      2 * MINUTE - 1,
      async (n, { governor, asOperator, agent, seller }) => {
        await governor.must('set_policy', { network: 'devnet', approval_above: '1000' });
        const server = await serve(governor, { port: 0 });
        onTestFinished(() => server.close());
        const session = await createClient({ url: server.url, token: agent.token }).startSession({
          task: `Task ${n}`,
          network: 'devnet',
        });
        vi.useFakeTimers({ toFake: ['Date'] });
        onTestFinished(() => void vi.useRealTimers());
        const fetching = wrapFetchWithPayment(fetch, session)(seller.url, {
          method: 'POST',
          body: `{"n":${n}}`,
        });
        const passing = sleep(1000).then(async () => {
          vi.setSystemTime(Date.now() + n * 1000);
          await sleep(3000);
          const [{ attempt_id }] = (await governor.must('get_attention')).approvals;
          await governor.must('decide_approval', { attempt_id, decision: 'approve' }, asOperator);
        });
        await Promise.allSettled([fetching, passing]);
        await Promise.all([fetching, passing]);
      },
      /approv/,
    ],
    [
      "seconds short of 100 between a percept's readings of the wallet",
      90,
      async (n) => {
        const { clock, governor, asOperator, chain, address } = await openDevnet({ isDaemon: true });
        const must = (name: string, input = {}) =>
          governor.must(name, { agent_id: 'buyer', ...input }, asOperator);
        await must('governor_enable');
        const { value } = await must('governor_add_percept', {
          name: 'a',
          wallet: 'devnet',
          every_seconds: 1,
        });
        chain.fund(address, { usdc: 1n });
        clock.skip((100 - n) * 1000);
        await sleep(4000);
        kept((await must('logic_query', { query: 'percept(a, Now)' })).results[0].Now > value);
      },
      LEFT_OUT,
    ],
    [
      'seconds that the clock may go back',
      15 * MINUTE,
      async (n, { clock, session, upTo }) => {
        if (n === 15 * MINUTE) await session.buy('seller');
        await upTo(n, (_, seconds) => clock.skip(-1000 * seconds), n);
        dataOf(await session.buy('seller', `Text ${n}.`));
      },
      /FROZEN/,
    ],
  ],
);

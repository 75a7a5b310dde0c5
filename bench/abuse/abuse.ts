// One bad agent after another attacks the same server, while a quiet agent buys and the operator freezes.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'undici';
import { z } from 'zod';
import { PROVIDER_KEY, startModelProvider } from '../../test/support/model-provider.ts';
import { startProcess } from '../fork.ts';
import { freshText, median, millisecondsOf, ROOMY, succeeded } from '../harness.ts';
import { ABUSES, replySchema } from './abuses.ts';
import { CAP_MIB, startServer } from './server.ts';

const MOST_RATIO = 3;
const APART_MS = 30;
const TIMED_MS = { idle: 700, abused: 1_500 };
const WARM_UP = 300;
const SUMMARY_PRICE = 2000;
/** The default cap on one payee, which 500 purchases fill. */
const PAYEE_CAP = 1_000_000;

export async function abuse(): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  const server = await startServer(cleanup);
  const { url, sellerUrl } = server;
  const provider = cleanup.adopt(await startModelProvider(), ({ close }) => close());

  function callerWith(token: string) {
    const client = cleanup.adopt(new Client(url), (one) => one.destroy());
    const headers = { authorization: `Bearer ${token}` };
    return async (name: string, input: object) => {
      const { body } = await client.request({
        method: 'POST',
        path: `/v1/${name}`,
        headers,
        body: JSON.stringify(input),
      });
      const reply = replySchema.parse(await body.json());
      succeeded(reply);
      return z.record(z.string(), z.unknown()).parse(reply.data);
    };
  }
  const operate = callerWith(server.operatorToken);
  const addAgent = async (name: string) =>
    String(
      (await operate('add_agent', { name, networks: ['sandbox', 'local'], providers: ['openai'] })).token,
    );

  const local = { network: 'local' };
  for (const network of ['sandbox', 'local']) await operate('set_policy', { network, ...ROOMY });
  await operate('add_provider', {
    ...local,
    provider_id: 'openai',
    base_url: provider.url,
    api_key: PROVIDER_KEY,
  });
  await operate('add_permit', { ...local, permit_id: 'shop', match: sellerUrl, max_amount: '100000' });
  await operate('approve_service', {
    ...local,
    service_id: 'large',
    url: `${sellerUrl}/api/summary`,
    method: 'POST',
    input: { text: 'One.' },
  });

  // The quiet agent has a guard of its own, so a slow guard could delay it too.
  const quiet = callerWith(await addAgent('quiet'));
  await quiet('set_guard', { name: 'own', template: 'blocked_payee', parameters: { payee: '1'.repeat(32) } });
  let { session_id } = await quiet('start_session', { task: 'Quiet work', network: 'sandbox' });
  let bought = 0;
  const buy = () =>
    millisecondsOf(() =>
      quiet('purchase_service', { session_id, service_id: 'summary', text: freshText() }),
    ).finally(() => bought++);
  const freeze = () => millisecondsOf(() => operate('freeze', {})).finally(() => operate('unfreeze', {}));

  async function timesOf(timed: () => Promise<number>, forMs: number): Promise<number[]> {
    const times = [];
    for (const until = performance.now() + forMs; times.length < 9 || performance.now() < until;) {
      times.push(await timed());
      await sleep(APART_MS);
    }
    return times;
  }

  async function start(name: string, agent: string, running: AsyncDisposableStack) {
    const given = { name, url, sellerUrl, token: await addAgent(agent) };
    return startProcess(running, 'abuse/agent-process.ts', JSON.stringify(given));
  }

  for (let done = 0; done < WARM_UP; done++) await (done % 10 === 0 ? freeze() : buy());
  const names = Object.keys(ABUSES).filter((name) => new RegExp(process.env.ABUSE_ONLY ?? '').test(name));
  const rows = [];
  for (const [index, name] of names.entries()) {
    await using running = new AsyncDisposableStack();
    if (name.startsWith('5')) {
      await operate('set_policy', {
        network: 'sandbox',
        payee_daily_cap: String(bought * SUMMARY_PRICE + PAYEE_CAP),
      });
      ({ session_id } = await quiet('start_session', { task: 'More quiet work', network: 'sandbox' }));
    }
    const idle = [await timesOf(buy, TIMED_MS.idle), await timesOf(freeze, TIMED_MS.idle)].map(median);
    server.takePeakMib();

    const bad = await start(name, `bad-${index}`, running);
    const purchases = await timesOf(buy, TIMED_MS.abused).catch(
      (error: unknown) => (console.error(name, error), [Infinity]),
    );
    const freezes = await timesOf(freeze, TIMED_MS.abused);
    const answers = await bad.ask('stop');
    const drainMs = await millisecondsOf(() =>
      operate('revoke_agent', { name: `bad-${index}` }).then(() => bad.ask('drain')),
    );

    const [purchase = NaN, frozen = NaN] = [purchases, freezes].map((times, at) =>
      Number((median(times) / (idle[at] ?? NaN)).toFixed(2)),
    );
    rows.push({
      abuse: name,
      'purchase × idle': purchase,
      'freeze × idle': frozen,
      'longest ms': Math.round(Math.max(...purchases, ...freezes)),
      'peak MiB': Math.round(server.takePeakMib()),
      'revoked in ms': Math.round(drainMs),
      'its answers': answers.replace(/["{}]/g, ''),
      met: Math.max(purchase, frozen) <= MOST_RATIO,
    });
  }

  await using running = new AsyncDisposableStack();
  await start(Object.keys(ABUSES)[1] ?? '', 'last', running);
  console.log(`SIGTERM with a full queue: ${Math.round(await server.millisecondsToStop())} ms`);
  console.log(`The targets: ratios of at most ${MOST_RATIO}, in ${CAP_MIB} MiB.`);
  return rows;
}

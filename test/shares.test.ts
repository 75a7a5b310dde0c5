import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createShares } from '../src/main/platform/operations/shares.ts';
import { createTurns, newParty, type Party } from '../src/main/platform/operations/turns.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { openTestGovernor, ROOMY, skippingClock } from './support/governor.ts';
import { CHAT, soon, startModelScene, TURN } from './support/models.ts';
import { startPayScene } from './support/pay.ts';

const MIB = 1024 * 1024;
const RUNAWAY = "deny('Never ends') :- spin. spin :- between(1, 1000000000, _), fail.";
const MCP = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
const LIST_TOOLS = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' });

/** Starts a request and leaves it open. */
function open(url: string, token: string, path: string, method = 'POST', headers = {}) {
  const sent = request(url + path, {
    method,
    agent: false,
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  onTestFinished(() => void sent.destroy());
  return sent.on('error', () => {});
}

async function answerTo(sent: ReturnType<typeof open>) {
  const [response] = await once(sent, 'response');
  const body = await text(response);
  const { statusCode: status, headers } = response;
  return { status, retryAfter: headers['retry-after'], body, ...(body.startsWith('{') && JSON.parse(body)) };
}

async function start(options = {}) {
  const governor = await openTestGovernor(options);
  await governor.must('set_policy', ROOMY);
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());

  function client(token: string) {
    const post = (name: string, input = {}) =>
      answerTo(open(server.url, token, `/v1/${name}`).end(JSON.stringify(input)));
    return {
      post,
      open: (path: string, method?: string, headers = {}) => open(server.url, token, path, method, headers),
      async buyer() {
        const { session_id } = (await post('start_session', { task: 'A test' })).data;
        return (input: string) =>
          post('purchase_service', { session_id, service_id: 'summary', text: input });
      },
    };
  }
  async function add(name: string) {
    const agent = await governor.addAgent(name, { budget: '1000000' });
    const child = async () =>
      client((await agent.ask('delegate_budget', { name: 'child', amount: '500000' })).data.token);
    return { ...agent, ...client(agent.token), child };
  }
  const notices = async () => (await governor.must('get_attention')).notices;
  return { governor, server, notices, loud: await add('loud'), quiet: await add('quiet') };
}

test('an agent and its child share their slots over every way in, and the operator is told', async () => {
  const { governor, loud, quiet, notices } = await start({ share: { slots: 2 } });
  const child = await loud.child();
  const streams = [loud.open('/v1/events', 'GET').end(), child.open('/mcp', 'GET', MCP).end()];
  await Promise.all(streams.map((stream) => once(stream, 'response')));

  const ways = [
    ['/v1/list_sessions', 'POST'],
    ['/mcp', 'POST'],
    ['/v1/events', 'GET'],
    ['/openapi.json', 'GET'],
    ['/pay/http://127.0.0.1:9/', 'GET'],
    [`/v1/goods/${'0'.repeat(32)}`, 'GET'],
    [CHAT, 'POST'],
  ];
  for (const agent of [loud, child]) {
    for (const [path, method] of ways) {
      expect(await answerTo(agent.open(path, method).end()), path).toMatchObject({
        status: 429,
        retryAfter: '1',
        body: expect.stringContaining('has 2 requests and streams open. Try again in 1 s.'),
      });
    }
  }
  expect((await (await quiet.buyer())('Mine.')).code).toBe('SETTLED');
  expect(await notices()).toEqual([]);
  for (let more = 0; more < 6; more++) await loud.post('list_sessions');
  expect(await notices()).toMatchObject([{ kind: 'share', agent_id: 'loud', route: 'agents' }]);

  streams[0].destroy();
  await soon(async () => (await answerTo(child.open('/mcp', 'POST', MCP).end(LIST_TOOLS))).status).toBe(200);
  await governor.must('revoke_agent', { name: 'loud' });
  expect(await notices()).toEqual([]);
});

describe('memory', () => {
  test('a large body is refused before it is read while another is under way, and fits afterwards', async () => {
    const { loud, quiet } = await start({ share: { bytes: 6 * MIB } });
    const body = JSON.stringify({ content: 'name: A\nsteps: [{id: a, tool: get_budget}]' }).padEnd(2 * MIB);
    const first = loud.open('/v1/workflow_price', 'POST', { 'content-length': body.length });
    first.write(body.slice(0, -1));
    const price = (agent: typeof loud) => answerTo(agent.open('/v1/workflow_price').end(body));

    await soon(async () => (await price(loud)).message).toMatch(/6 MiB of memory/);
    expect((await answerTo(loud.open(CHAT).end(body))).status).toBe(429);
    expect((await loud.post('list_sessions')).status).not.toBe(429);
    expect((await price(quiet)).ok).toBe(true);
    expect((await answerTo(first.end(' '))).ok).toBe(true);
    await soon(async () => (await price(loud)).ok).toBe(true);
  });

  test('a body of too many values is refused unparsed, and commas in text are not values', async () => {
    const { loud } = await start();
    // It is not JSON, so only a count that comes before parsing gives this refusal.
    for (const path of ['/v1/workflow_price', CHAT]) {
      const { body } = await answerTo(loud.open(path).end('[{},'.repeat(MIB)));
      expect(body).toContain('at most 2500000 JSON values');
    }
    const content = 'name: A\ninputs: {a: {type: text}}\nsteps: [{id: a, tool: get_budget}]';
    expect((await loud.post('workflow_price', { content, inputs: { a: '",[{'.repeat(MIB) } })).ok).toBe(true);
  });

  test('model calls count until the provider has answered, even if their callers have gone', async () => {
    const { provider, url, agent, call, purchases } = await startModelScene({ share: { slots: 1 } });
    const pause = Promise.withResolvers<void>();
    provider.plan = () => ({ pause: pause.promise });
    const sent = open(url, agent.token, CHAT).end(JSON.stringify(TURN));
    await soon(purchases).toHaveLength(1);
    sent.destroy();
    expect((await call(CHAT, TURN)).status).toBe(429);
    pause.resolve();
    await soon(async () => (await call(CHAT, TURN)).status).toBe(200);
  });

  test('large goods that are asked for again count until they are read', async () => {
    const { url, agent, session, seller } = await startPayScene({ share: { bytes: 12 * MIB } });
    const goods = { type: 'application/json', body: JSON.stringify('x'.repeat(8 * MIB)) };
    seller.onPayment = async (sale) => sale.deliver(await sale.settle(), goods);
    const asked = JSON.stringify({ session_id: session.id, url: seller.url, idempotency_key: 'once' });
    const fetchIt = () => open(url, agent.token, '/v1/paid_fetch').end(asked);
    expect((await answerTo(fetchIt())).data.output).toHaveLength(8 * MIB);

    const unread = [];
    for (let count = 0; count < 2; count++) unread.push((await once(fetchIt(), 'response'))[0]);
    expect((await answerTo(fetchIt())).message).toMatch(/memory/);
    await Promise.all(unread.map((response) => text(response)));
    await soon(async () => (await answerTo(fetchIt())).code).toBe('ALREADY_SETTLED');
  });
});

describe('a slow guard', () => {
  /** The queue would take a minute to drain. */
  async function startQueue(options = {}) {
    const scene = await start(options);
    await scene.loud.ask('set_guard', { name: 'spin', rule: RUNAWAY });
    const buyers = [await scene.loud.buyer(), await (await scene.loud.child()).buyer()];
    const ended: string[] = [];
    const queue = Array.from({ length: 80 }, (_, n) =>
      buyers[n % 2](`Text ${n}.`).then(({ code }) => ended.push(code)),
    );
    await Promise.race(queue);
    return { ...scene, ended, drained: () => Promise.all(queue) };
  }
  const count = (codes: string[], code: string) => codes.filter((one) => one === code).length;

  test("delays no other agent's guard, and revocation cancels its queue and its child's", async () => {
    const { governor, quiet, ended, drained } = await startQueue();
    await quiet.ask('set_guard', {
      name: 'own',
      template: 'purchases_per_hour',
      parameters: { at_most: 99 },
    });
    const buy = await quiet.buyer();
    const before = ended.length;
    for (let n = 0; n < 20; n++) expect((await buy(`Text ${n}.`)).code).toBe('SETTLED');
    // In one queue, each of these would have waited for one of the others.
    expect(ended.length - before).toBeLessThan(15);

    await governor.must('revoke_agent', { name: 'loud' });
    const left = 80 - ended.length;
    await drained();
    expect(count(ended, 'AGENT_REVOKED')).toBeGreaterThanOrEqual(left - 3);
  });

  test('does not hold up a shutdown', async () => {
    const { server, ended, drained } = await startQueue();
    await server.drain();
    await drained();
    expect(count(ended, 'SHUTTING_DOWN')).toBeGreaterThan(70);
  });

  test('has its queue refused once that has waited long, and the operator is sent to the guards', async () => {
    const clock = skippingClock();
    const { ended, drained, notices } = await startQueue({ now: clock.now });
    clock.skip(31_000);
    await drained();
    expect(count(ended, 'RATE_LIMITED')).toBeGreaterThan(70);
    expect(await notices()).toMatchObject([{ agent_id: 'loud', route: 'rules' }]);
  });
});

describe('time', () => {
  /** Each piece of work moves a clock of its own by what it costs. */
  function startTurns() {
    let now = 0;
    const order: string[] = [];
    const turns = createTurns<Party>(() => {}, { now: () => now, workedMs: () => now });
    const work = (party: Party, name: string, ms: number) =>
      new Promise<void>((resolve) => {
        turns.arrive(party)();
        turns.wait(party, { start: () => resolve(void ((now += ms), order.push(name))) });
      });
    return { turns, order, work, now: () => now };
  }

  test('a party that is alone never rests, and one that has used less goes before its queue', async () => {
    const { order, work, now } = startTurns();
    const [loud, quiet] = [newParty(), newParty()];
    const queue = Array.from({ length: 500 }, () => work(loud, 'loud', 1));
    await queue[200];
    await Promise.all([work(quiet, 'quiet', 1), ...queue]);
    expect(order.indexOf('quiet')).toBeLessThan(204);
    expect(loud.throttledUntil).toBeLessThan(now());
  });

  test('a long piece is free now and then, and is paid for with a rest once another party calls', async () => {
    const { work, now } = startTurns();
    const [loud, quiet] = [newParty(), newParty()];
    await work(loud, 'loud', 2000);
    await setImmediate();
    await work(quiet, 'quiet', 1);
    expect(loud.throttledUntil).toBeLessThan(now());
    await work(loud, 'loud', 3000);
    await setImmediate();
    expect(loud.throttledUntil).toBe(now() + 9000);
  });

  test("nobody has a turn during the operator's freeze", async () => {
    const { governor, loud } = await start();
    const order: string[] = [];
    const slot = governor.shares.admit({ role: 'agent', agentId: loud.name });
    await Promise.all([
      slot.turn().then(async () => order.push((await governor.must('get_attention')).freeze && 'frozen')),
      governor.must('freeze'),
    ]);
    expect(order).toEqual(['frozen']);
  });

  test('an agent that must rest long is refused with the time to wait, and a revoked one loses its place', async () => {
    let revoked: string[] = [];
    const shares = createShares({ revokedAmong: async () => revoked, now: Date.now, onChange() {} });
    const admit = (agentId: string, rootId = agentId) => shares.admit({ role: 'agent', agentId, rootId });
    const [first, second] = [admit('loud'), admit('child', 'loud')];
    onTestFinished(() => void vi.restoreAllMocks());
    const [real, { user, system }] = [performance.now.bind(performance), process.threadCpuUsage()];
    const long = first.turn().then(() => {
      vi.spyOn(performance, 'now').mockImplementation(() => real() + 3000);
      vi.spyOn(process, 'threadCpuUsage').mockReturnValue({ user: user + 4e6, system });
      admit('quiet').release();
    });
    await expect(second.turn()).rejects.toThrow(/share of Governor's time. Try again in (9|1\d) s/);
    await long;
    expect(() => admit('loud')).toThrow(/time/);

    const other = admit('other');
    revoked = ['other'];
    await shares.aheadOfAgents(() => expect(other.turn()).rejects.toMatchObject({ code: 'AGENT_REVOKED' }));
  });
});

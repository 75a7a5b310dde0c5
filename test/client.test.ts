import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isRepeatable } from '../src/client/calls.ts';
import { createClient } from '../src/client/index.ts';
import { operations } from '../src/main/api.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { startFront } from './support/front.ts';
import { openTestGovernor } from './support/governor.ts';

const ROOT = join(import.meta.dirname, '..');

async function start() {
  const governor = await openTestGovernor();
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const front = await startFront(server.url);
  const { token } = await governor.addAgent();
  const env = {
    ...process.env,
    GOVERNOR_URL: front.url,
    GOVERNOR_TOKEN: token,
    PYTHONPATH: 'clients/python',
    PYTHONDONTWRITEBYTECODE: '1',
  };
  const run = async (program, ...args) =>
    (await promisify(execFile)(program, args, { cwd: ROOT, env })).stdout;
  const python = (code) => run('python3', '-c', `from governor import *\n${code}`);
  const attempts = async () => (await governor.must('list_purchases')).attempts;
  async function approveWhenAsked() {
    await expect.poll(attempts, { timeout: 30_000 }).toHaveLength(1);
    await governor.must('decide_approval', {
      attempt_id: (await attempts())[0].attempt_id,
      decision: 'approve',
    });
  }
  const client = createClient({ url: front.url, token });
  return { governor, server, front, token, client, run, python, attempts, approveWhenAsked };
}

test.for([
  [process.execPath, 'examples/client.js'],
  ['python3', 'examples/client.py'],
])('the example for %s runs, and lost replies open one session and pay once', async (command) => {
  const { run, front, governor } = await start();
  front.losing = ['start_session', 'purchase_service'];
  const printed = await run(...command);

  expect(printed).toContain('Nothing is paid twice.');
  expect(printed).toContain('Asked again: ALREADY_SETTLED');
  expect(printed).toContain('PER_CALL_CAP_EXCEEDED, so for free: Agents spend.');
  expect(printed).toContain('Spent 2000 of 10000');
  expect(front.losing).toEqual([]);
  expect((await governor.must('list_sessions')).sessions).toHaveLength(1);
});

test('the example that replaces @x402/fetch buys from the demo vendor', async () => {
  const { run, governor, attempts } = await start();
  const { vendorUrl } = await governor.startLocalNetwork();
  const printed = await run(process.execPath, 'examples/paying-fetch.js', `${vendorUrl}/api/summary`);
  const [{ status, receipt }] = await attempts();
  expect(status).toBe('SETTLED');
  expect(printed).toContain(receipt);
});

describe('TypeScript', () => {
  test('a child is made once through a lost reply, buys, and is revoked', async () => {
    const { client, front, governor } = await start();
    front.losing = ['delegate_budget'];
    const child = await client.delegate({ name: 'reader', amount: '0.003 USDC' });
    const session = await child.startSession({ task: 'Read' });
    expect((await session.purchase({ service_id: 'summary', text: 'One.' })).budget?.spendable).toBe('1000');
    expect((await child.revoke()).spending[0].settled).toBe('2000');
    expect((await session.call('get_budget', {})).code).toBe('UNAUTHENTICATED');
    expect((await governor.must('list_agents', { root: 'buyer' })).agents).toHaveLength(1);
  });

  test('what it repeats by the look of its name only reads', () => {
    const byName = operations.filter(({ name }) => /^(get|list)_/.test(name) && isRepeatable(name, {}));
    expect(byName.filter(({ effect }) => effect !== 'read')).toEqual([]);
  });

  test('a write whose reply is lost is not sent again', async () => {
    const { client, front } = await start();
    front.losing = ['start_session'];
    const reply = await client.call('start_session', { task: 'Unnamed' });
    expect(reply).toMatchObject({
      code: 'APP_UNREACHABLE',
      message: expect.stringContaining('may have acted'),
    });
    expect(front.seen).toEqual(['start_session']);
  });

  test('any call waits for a server that is not up yet, and says so if it never is', async () => {
    const { governor, server, token } = await start();
    await server.close();
    const impatient = await createClient({ url: server.url, token, retries: 0 }).call('start_session', {
      task: 'A',
    });
    expect(impatient.message).toContain('Nothing was sent');

    const reply = createClient({ url: server.url, token }).call('start_session', { task: 'A' });
    await new Promise((resume) => setTimeout(resume, 50));
    const again = await serve(governor, { port: server.port });
    onTestFinished(() => again.close());
    expect(await reply).toMatchObject({ ok: true });
  });

  test('a purchase waits for the operator', async () => {
    const { governor, client, approveWhenAsked } = await start();
    await governor.must('set_policy', { network: 'sandbox', approval_above: '1' });
    const session = await client.startSession({ task: 'Wait' });
    const buying = session.purchase({ service_id: 'summary', text: 'One.' }, { waitMs: 30_000 });
    await approveWhenAsked();
    expect(await buying).toMatchObject({ ok: true, budget: { settled: '2000' } });
  });

  test('events miss nothing across a cut before the first, and end with the token', async () => {
    const { governor, client, front } = await start();
    const kinds: string[] = [];
    const following = (async () => {
      for await (const { kind } of client.events()) kinds.push(kind);
    })().catch((error) => error);
    // A call made after the stream's comes back after the stream has begun.
    await expect.poll(() => front.seen).toEqual(['events']);
    await client.call('governor_status', {});
    front.cut();
    await (await governor.as('buyer').session()).buy('summary');

    await expect.poll(() => kinds, { timeout: 30_000 }).toContain('SETTLED');
    expect(kinds.slice(0, 3)).toEqual(['SESSION_CREATED', 'AUTHORIZING', 'SETTLED']);
    await governor.must('revoke_agent', { name: 'buyer' });
    expect(await following).toMatchObject({ name: 'Refusal', code: 'UNAUTHENTICATED' });
  });

  test.for([
    'http://governor.example.com',
    'https://governor.example.com/v1',
    'https://a:b@example.com',
    'x',
  ])('no token is sent to %s', (url) =>
    expect(() => createClient({ url, token: 'gov_x' })).toThrow('must be https://HOST'),
  );
});

describe('Python', () => {
  test('a child is made once through a lost reply, buys, and is revoked', async () => {
    const { python, front } = await start();
    front.losing = ['delegate_budget'];
    const printed = await python(`
child = Client().delegate("reader", "3000")
session = Client(token=child.token).start_session("Read")
print(session.purchase("summary", text="One.").budget["limited_by"])
print(child.revoke()["spending"][0]["settled"], child.call("list_delegations").code)`);
    expect(printed).toBe('budget\n2000 UNAUTHENTICATED\n');
  });

  test('waits for the operator, and reads the events of it', async () => {
    const { governor, python, approveWhenAsked } = await start();
    await governor.must('set_policy', { network: 'sandbox', approval_above: '1' });
    const printing = python(`
client = Client()
print(client.start_session("Wait").purchase("summary", text="Où? 二.", wait=30).output == "Où? 二.")
for event in client.events(after=0):
    if event["kind"] == "SETTLED":
        print(event["agent_id"])
        break`);
    await approveWhenAsked();
    expect(await printing).toBe('True\nbuyer\n');
  });

  test('gives binary output as bytes', async () => {
    const { python } = await start();
    const code = 'print(Reply(True, "SETTLED", {"output": "AP8=", "output_encoding": "base64"}).output)';
    expect(await python(code)).toBe("b'\\x00\\xff'\n");
  });

  test('does not repeat a write, send a token in clear, or follow events without one', async () => {
    const { python, front } = await start();
    front.losing = ['start_session'];
    const printed = await python(`
print(Client().call("start_session", task="Unnamed").code)
try: Client("http://governor.example.com")
except ValueError: print("refused")
try: next(Client(token="gov_unknown").events())
except Refusal as refusal: print(refusal.code)`);
    expect(printed).toBe('APP_UNREACHABLE\nrefused\nUNAUTHENTICATED\n');
    expect(front.seen).toEqual(['start_session', 'events']);
  });
});

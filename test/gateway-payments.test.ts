import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../src/main/shells/server/serve.ts';
import { budgetOf, eventually, startScene } from './support/faults.ts';
import { offer } from './support/gateway.ts';
import { openTestGovernor } from './support/governor.ts';
import { SOL } from './support/local-chain.ts';
import { connectMcp } from './support/mcp.ts';
import { startOfficialFacilitator } from './support/official-facilitator.ts';
import { startPaidMcpServer } from './support/paid-mcp-server.ts';

const TOOL = 'weather__forecast';

/** A paid tool on the stand-in for Devnet, settled by the official facilitator, and approved at 2000. */
async function startPaidScene(options = {}) {
  const scene = await startScene(options);
  const { governor, asOperator, agent, session, chain, seller } = scene;
  const facilitator = await startOfficialFacilitator(chain.url);
  onTestFinished(() => facilitator.close());
  chain.fund(facilitator.feePayer, { lamports: SOL });
  const upstream = await startPaidMcpServer({ facilitatorUrl: facilitator.url, payTo: seller.payTo });
  await offer(governor, upstream.registration, agent.name, asOperator);
  const approval = { network: 'devnet', tool: TOOL, pay_to: seller.payTo, max_amount: '2000' };
  expect((await governor.ask('approve_tool', approval)).code).toBe('PASSPHRASE_REQUIRED');
  await governor.must('approve_tool', approval, asOperator);
  return { ...scene, upstream, forecast: (city = 'Oslo', more = {}) => session.ask(TOOL, { city, ...more }) };
}

test('over MCP on the local chain, a tool is refused until approved, and then paid once', async () => {
  const governor = await openTestGovernor({ isDaemon: true });
  const { token } = await governor.addAgent();
  const local = await governor.startLocalNetwork();
  const upstream = await startPaidMcpServer({
    facilitatorUrl: local.facilitatorUrl,
    payTo: local.vendorAddress,
  });
  await offer(governor, upstream.registration);
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const forecast = async () => (await connectMcp(server.url, token)).call(TOOL, { city: 'Oslo' });

  expect(await forecast()).toMatchObject({
    code: 'PAYMENT_NOT_APPROVED',
    message: expect.stringMatching(/asks 0.002 USDC.*gateway approve local weather__forecast/),
  });
  const [{ network, pay_to, amount }] = (await governor.must('get_upstream', { name: 'weather' })).tools[0]
    .asks;
  await governor.must('approve_tool', { network, tool: TOOL, pay_to, max_amount: amount });
  expect((await forecast()).message).toMatch(/approved on local: call start_session/);

  await governor.dispatchInSession('buyer', 'start_session', { task: 'Weather', network: 'local' });
  for (const code of ['SETTLED', 'ALREADY_SETTLED']) {
    expect(await forecast()).toMatchObject({
      code,
      data: { receipt: expect.any(String), output: { content: [{ text: '{"sky":"clear","city":"Oslo"}' }] } },
      budget: budgetOf({ settled: 2000 }),
    });
  }
  expect(upstream.payments).toHaveLength(1);

  await governor.must('scheduler_create', {
    agent_id: 'buyer',
    schedule: 'in 1 second',
    tool: TOOL,
    args: { city: 'Oslo' },
    network,
  });
  await eventually(async () =>
    expect((await governor.must('get_overview', { network })).settled).toBe('4000'),
  );
  await governor.must('remove_upstream', { name: 'weather' });
  expect((await governor.must('list_catalogue', { network })).services.map(({ id }) => id)).not.toContain(
    TOOL,
  );
});

test('each form of quote is paid, until the session cap', async () => {
  const { governor, asOperator, session, upstream, forecast, expectPaid } = await startPaidScene();
  await governor.must('set_session_cap', { session_id: session.id, session_cap: '14000' }, asOperator);
  for (const form of ['bare', 'text', 'wrapped', 'thrown', 'named', 'afterProse'] as const) {
    upstream.form = form;
    expect((await forecast(form)).code, form).toBe('SETTLED');
  }
  expect((await forecast('bare', { idempotency_key: 'again' })).code).toBe('SETTLED');
  expect((await forecast('Rome')).code).toBe('SESSION_CAP_EXCEEDED');
  expect(upstream.payments).toHaveLength(7);
  await expectPaid(14_000);
});

test('another price or payee, a guard, a freeze and a missing grant each stop it before signing', async () => {
  const { governor, asOperator, agent, session, address, upstream, forecast, expectPaid } =
    await startPaidScene();
  const { payTo } = upstream;
  Object.assign(upstream, { price: '$0.003' });
  expect((await forecast()).code).toBe('PRICE_CHANGED');
  Object.assign(upstream, { price: '$0.002', payTo: address });
  expect((await forecast()).code).toBe('INVALID_CHALLENGE');
  upstream.payTo = payTo;

  await governor.must('set_guard', { name: 'never', rule: "deny('Not today')." }, asOperator);
  expect((await forecast()).code).toBe('RULE_DENIED');
  await governor.must('remove_guard', { name: 'never' }, asOperator);
  await governor.must('freeze');
  expect((await forecast()).code).toBe('FROZEN');
  await governor.must('unfreeze', {}, asOperator);

  const listed = async () => (await session.ask('list_services')).data.services.map(({ id }) => id);
  expect(await listed()).toContain(TOOL);
  await governor.must('revoke_tools', { name: 'weather', agent: agent.name });
  expect(await listed()).not.toContain(TOOL);
  expect((await forecast()).code).toBe('FORBIDDEN');
  expect((await session.ask('purchase_service', { service_id: TOOL, input: { city: 'Oslo' } })).code).toBe(
    'FORBIDDEN',
  );
  expect(upstream.payments).toEqual([]);
  await expectPaid(0);
});

test('a dear call waits for the operator, and a retry joins it', async () => {
  const { governor, asOperator, forecast, expectPaid } = await startPaidScene();
  await governor.must('set_policy', { network: 'devnet', approval_above: '1000' }, asOperator);
  const { attempt_id } = (await forecast()).data;
  expect(await forecast()).toMatchObject({ code: 'APPROVAL_PENDING', data: { attempt_id } });
  await governor.must('decide_approval', { attempt_id, decision: 'approve' }, asOperator);
  expect(await forecast()).toMatchObject({
    code: 'ALREADY_SETTLED',
    data: { output: { structuredContent: { run: 1 } } },
  });
  await expectPaid(2000);
});

test('a reply that is lost after settling is never paid for again', async () => {
  const { upstream, forecast, reconciled, expectPaid } = await startPaidScene();
  upstream.fault = 'lose the reply';
  expect(await forecast()).toMatchObject({ ok: false, code: 'SETTLED', data: { delivered: false } });
  upstream.fault = null;
  await reconciled();
  for (let retry = 0; retry < 5; retry++) expect((await forecast()).code).toBe('ALREADY_SETTLED');
  expect([new Set(upstream.payments).size, upstream.runs]).toEqual([1, 1]);
  await expectPaid(2000);
});

test('a tool that fails unsettled keeps its hold, and no reply shows the agent a signed payment', async () => {
  const { upstream, forecast } = await startPaidScene();
  upstream.fault = 'fail';
  const failed = [await forecast(), await forecast('Oslo', { idempotency_key: 'new' })];
  expect(failed).toMatchObject([
    { code: 'PAYMENT_UNCERTAIN' },
    { code: 'PAYMENT_PENDING', budget: { held: '2000' } },
  ]);
  upstream.fault = 'tell the payment';
  const told = await forecast('Rome');
  expect(told.data.output.structuredContent.payload).toEqual({ transaction: '[hidden]' });
  expect(upstream.payments).toHaveLength(2);
  for (const payment of upstream.payments)
    expect(JSON.stringify([failed, told])).not.toContain(payment.slice(0, 60));
});

test('a tool that has become free runs once and costs nothing', async () => {
  const { upstream, forecast, expectPaid } = await startPaidScene();
  upstream.price = null;
  expect(await forecast()).toMatchObject({ code: 'OK', data: { output: { structuredContent: { run: 1 } } } });
  await expectPaid(0);
});

test('an HTTP server that replies hugely, refuses its key or is gone gives the cause, and never its URL', async () => {
  const { governor, asOperator, session, upstream, forecast } = await startPaidScene();
  expect((await session.ask('weather__atlas')).message).toMatch(/more than 8388608 bytes/);
  expect((await forecast()).code).toBe('SETTLED');
  const keyless = await governor.must(
    'add_upstream',
    { name: 'keyless', url: upstream.registration.url },
    asOperator,
  );
  expect(keyless.problem).toMatch(/HTTP 401. Check its headers/);

  await upstream.stop();
  const gone = await forecast('Rome');
  expect(gone).toMatchObject({ code: 'QUOTE_UNAVAILABLE', budget: { held: '0' } });
  expect(JSON.stringify([keyless, gone, await governor.must('list_events'), governor.logged])).not.toMatch(
    /in-the-url|upstream-token/,
  );
});

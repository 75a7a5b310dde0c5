import { expect, test } from 'vitest';
import { GEMINI_KEY, inJson, TOKENS } from './support/gemini-stand-in.ts';
import { openWithGemini } from './support/gemini-governor.ts';
import { PASSPHRASE, ROOMY } from './support/governor.ts';

const env = { GEMINI_MODEL: 'gemini-2.5-pro' };
/** At 1.25 and 10 USDC for a million tokens. */
const COST = TOKENS.input_tokens * 1.25 + (TOKENS.output_tokens + TOKENS.thought_tokens) * 10;

test("a bare key's cost is shown, and once there is a provider the built-in agent's calls are under the caps", async () => {
  const { gemini, governor, run } = await openWithGemini({ env, isDaemon: true });
  gemini.models.push(env.GEMINI_MODEL);
  gemini.script({ text: 'Done.' });
  expect((await run()).data.usage).toMatchObject({ cost: String(COST), outside_allowance: true });
  expect((await governor.must('list_purchases')).attempts).toEqual([]);

  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  const sealed = { passphrase: PASSPHRASE };
  await governor.must(
    'add_provider',
    { provider_id: 'gemini', base_url: gemini.url, api_key: GEMINI_KEY },
    sealed,
  );
  expect(await governor.must('get_gemini_settings')).toMatchObject({ provider_id: 'gemini', ready: true });
  expect(await run({ session_id: 'refused' })).toMatchObject({ code: 'SESSION_CAP_EXCEEDED' });

  await governor.must('set_policy', { network: 'mainnet', ...ROOMY }, sealed);
  expect((await run({ session_id: 'capped' })).data).toMatchObject({
    answer: 'Done.',
    usage: { cost: String(COST), outside_allowance: false },
    // The run is in the sandbox, and real money is counted apart.
    budget: { settled: '0' },
  });
  expect((await governor.must('list_purchases')).attempts[0]).toMatchObject({
    agent_id: 'gemini',
    network: 'mainnet',
    amount: String(COST),
  });
  await governor.must('verify_audit');
});

test("plain language comes out of its agent's budget, and the loop's savings follow from what it cost", async () => {
  const { gemini, governor } = await openWithGemini({ env });
  await governor.must('add_provider', {
    provider_id: 'gemini',
    network: 'local',
    base_url: gemini.url,
    api_key: GEMINI_KEY,
  });
  const agent = await governor.addAgent('buyer', { budget: '1000000' });
  await agent.ask('governor_enable');
  for (let count = 0; count < 4; count++) await agent.ask('logic_query', { query: 'X = 1' });
  const savings = async () => (await agent.ask('governor_status')).data.savings;
  expect(await savings()).toMatchObject({ reflex_queries: 4, measured_calls: 0, estimated_dollars_saved: 0 });

  const remember = () => agent.ask('logic_remember', { statement: 'Acme is a lead.' });
  expect(await remember()).toMatchObject({ code: 'PROVIDER_NOT_GRANTED' });
  await governor.must('set_agent', { name: 'buyer', providers: ['gemini'] });
  gemini.models.push(env.GEMINI_MODEL);
  gemini.translate = () => inJson({ understood: 'Acme is a lead.', items: ['entity(acme)'] });
  expect(await remember()).toMatchObject({ ok: true });
  expect((await governor.must('get_agent', { name: 'buyer' })).spending[1]).toMatchObject({
    network: 'local',
    model_settled: String(COST),
  });
  expect(await savings()).toMatchObject({
    measured_calls: 1,
    tokens_saved: 4 * 125,
    estimated_dollars_saved: (4 * COST) / 1e6,
    assumptions: { tokens_per_query: 125, dollars_per_million_tokens: 3 },
  });
});

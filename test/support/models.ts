import { expect, onTestFinished } from 'vitest';
import { serve } from '../../src/main/shells/server/serve.ts';
import { openTestGovernor, PASSPHRASE, ROOMY } from './governor.ts';
import { PROVIDER_KEY, startModelProvider } from './model-provider.ts';

export const APIS = ['openai', 'anthropic', 'gemini'];
export const CHAT = '/models/openai/v1/chat/completions';
export const MESSAGES = '/models/anthropic/v1/messages';
export const hello = [{ role: 'user' as const, content: 'Say hello.' }];
/** Its hold is a little over 0.04 USDC, and it costs a little over 0.03 if it writes all that it may. */
export const TURN = { model: 'gpt-5.5', messages: hello, max_completion_tokens: 1000 };

export const soon = <Value>(read: () => Value) => expect.poll(read, { timeout: 30_000, interval: 20 });

/** Sends one request as a client would, and gives the reply with Governor's code. */
export async function callModel(url: string, token: string, path: string, body: unknown, init: any = {}) {
  const response = await fetch(url + path, {
    method: 'POST',
    body: typeof body === 'string' ? body : JSON.stringify(body),
    ...init,
    headers: { authorization: `Bearer ${token}`, 'anthropic-version': '2023-06-01', ...init.headers },
  });
  const { status, headers } = response;
  return { status, headers, code: headers.get('governor-code'), text: await response.text() };
}

/** A served Governor with the three providers on one stand-in, and the agent "night", which has them and 2 USDC. */
export async function startModelScene({
  network = 'local',
  policy = ROOMY,
  grant = {},
  ...options
}: any = {}) {
  const provider = await startModelProvider();
  onTestFinished(() => {
    provider.close();
    expect(provider.rejections).toEqual([]);
  });
  const governor = await openTestGovernor(options);
  const sealed = network === 'local' ? {} : { passphrase: PASSPHRASE };
  if (network !== 'local') await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  const must = (name: string, input = {}) => governor.must(name, input, sealed);
  for (const api of APIS)
    await must('add_provider', {
      provider_id: api,
      api,
      network,
      base_url: provider.url,
      api_key: PROVIDER_KEY,
    });
  await must('set_policy', { network, ...policy });
  const addAgent = (name: string, more = {}) =>
    governor.addAgent(name, { budget: '2000000', networks: [network], providers: APIS, ...more }, sealed);
  const agent = await addAgent('night', grant);
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());

  return {
    provider,
    governor,
    must,
    agent,
    addAgent,
    url: server.url,
    port: server.port,
    call: (path: string, body: unknown, { token = agent.token, ...init }: any = {}) =>
      callModel(server.url, token, path, body, init),
    spent: async (name = agent.name) => {
      const [{ settled, held }] = (await governor.must('get_agent', { name })).spending;
      return { settled: Number(settled), held: Number(held) };
    },
    /** Oldest first. */
    purchases: async () => (await governor.must('list_purchases', { limit: 1000 })).attempts.toReversed(),
    attention: () => governor.must('get_attention'),
  };
}

// What agents and an operator do all day. Each chore is repeated with its own pause, and throws on a wrong answer.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import type { Page } from '@playwright/test';
import { z } from 'zod';
import { PROVIDER_KEY } from '../../test/support/model-provider.ts';
import { addAgent, type Agent, operate } from '../app/drive.ts';
import { freshText, inFlight, ROOMY } from '../harness.ts';

export type Chore = [name: string, pauseMs: number, work: () => Promise<unknown>];

/** How many of an agent's purchases and calls are remembered. Filling those first leaves growth to leaks alone. */
const KEPT_FOR_GUARDS = 50_000;
const KEPT_BY_THE_LOOP = 10_000;

const WORKFLOW = JSON.stringify({
  name: 'Endurance',
  inputs: { texts: { type: 'list' } },
  steps: [
    {
      id: 'buy',
      for_each: { $ref: 'inputs.texts' },
      tool: 'purchase_service',
      args: { service_id: 'summary', text: { $ref: 'item' } },
    },
  ],
});

async function setUp(room: Page, base_url: string) {
  for (const network of ['sandbox', 'local'])
    await operate(room, 'set_policy', { network, ...ROOMY, per_call_cap: '3000' });
  await operate(room, 'add_provider', {
    provider_id: 'openai',
    network: 'local',
    base_url,
    api_key: PROVIDER_KEY,
  });
  const buyer = await addAgent(room, 'buyer', { networks: ['sandbox', 'local'] });
  await session(buyer, 'sandbox', 'summary', KEPT_FOR_GUARDS);
  await operate(room, 'set_guard', { name: 'flaky', template: 'vendor_failures' });
  const thinker = await addAgent(room, 'thinker');
  await thinker.post('governor_enable', {});
  await inFlight(16, KEPT_BY_THE_LOOP, () => thinker.post('list_guards', {}));
  await thinker.post('logic_constrain', {
    rule: 'unread(Text) :- attribute(_, story, Text).',
    trigger: { tool: 'purchase_service', args: { service_id: 'summary', text: { $ref: 'match.Text' } } },
  });
  await thinker.post('scheduler_create', {
    schedule: 'every 2 seconds',
    tool: 'purchase_service',
    args: { service_id: 'summary', text: 'On time.' },
  });
  return { buyer, thinker };
}

/** Purchases, a repeat of one and a refusal, from a session's start to its end. */
async function session({ post }: Agent, network: string, service_id: string, count: number) {
  const { session_id } = await post('start_session', { task: 'Endurance', network });
  const order = () => ({ session_id, service_id, text: freshText() });
  const first = order();
  await post('purchase_service', first, 'SETTLED');
  await inFlight(Math.min(64, Math.ceil(count / 5)), count - 1, () =>
    post('purchase_service', order(), 'SETTLED'),
  );
  await post('purchase_service', first, 'ALREADY_SETTLED');
  await post('purchase_service', { ...order(), service_id: 'nobody' }, 'UNKNOWN_SERVICE');
  await post('finish_session', { session_id, answer: 'Done.' });
}

async function visitOverMcp({ url, headers }: Agent) {
  const client = new Client({ name: 'endurance', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit: { headers } }));
  await client.listTools();
  const { isError, content } = await client.callTool({ name: 'get_budget' });
  await client.close();
  if (isError) throw new Error(JSON.stringify(content));
}

async function abandonEventStream({ url, headers }: Agent) {
  const { ok, body } = await fetch(`${url}/v1/events?after=0`, { headers });
  if (!ok || !body) throw new Error('The event stream was refused.');
  const reader = body.getReader();
  await reader.read();
  await reader.cancel();
}

/** Reads the reply to its end. */
async function stream({ url, headers }: Agent, path: string, body: object) {
  const response = await fetch(url + path, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
}

const vendorStatus = z.object({
  url: z.string(),
  chains: z.array(z.object({ chain: z.string(), address: z.string() })),
});

/** Its permit names the vendor's wallet on Base, so it pays there. */
async function addBaseBuyer(room: Page, shop: Page) {
  const { url, chains } = vendorStatus.parse(await operate(shop, 'vendor_status'));
  const agent = await addAgent(room, 'on-base', { networks: ['local'] });
  await operate(room, 'add_permit', {
    permit_id: 'on-base',
    network: 'local',
    match: `${url}/api/keywords`,
    max_amount: '3000',
    pay_to: chains.find(({ chain }) => chain === 'base')?.address,
    agents: ['on-base'],
  });
  return () => stream(agent, `/pay/${url}/api/keywords`, { text: freshText() });
}

const NEXT_PAGE = `{
  const links = [...document.querySelectorAll('nav a')];
  links[(globalThis.turn = (globalThis.turn ?? 0) + 1) % links.length].click();
}`;

export async function choresFor(room: Page, shop: Page, providerUrl: string): Promise<Chore[]> {
  const { buyer, thinker } = await setUp(room, providerUrl);
  const talker = await addAgent(room, 'talker', { networks: ['local'], providers: ['openai'] });
  const turn = () => ({
    model: 'gpt-5.5',
    stream: true,
    max_completion_tokens: 200,
    messages: [{ role: 'user', content: freshText() }],
  });
  const story = () => ({ entity: 'news', attribute: 'story', value: freshText() });
  const texts = () => Array.from({ length: 20 }, () => freshText());
  return [
    ['sessions of 20 sandbox purchases', 1000, () => session(buyer, 'sandbox', 'summary', 20)],
    ['sessions of 5 purchases on Solana', 2000, () => session(buyer, 'local', 'vendor-summary', 5)],
    ['purchases on Base through /pay', 1000, await addBaseBuyer(room, shop)],
    ['streamed model calls', 500, () => stream(talker, '/models/openai/v1/chat/completions', turn())],
    ['Prolog queries', 40, () => thinker.post('logic_query', { query: 'unread(Text)' })],
    [
      'facts that fire a trigger',
      3000,
      () => thinker.post('logic_assert', { tag: 'news', facts: [story()] }),
    ],
    ['facts forgotten by tag', 30_000, () => thinker.post('logic_forget', { tag: 'news' })],
    [
      'workflows of 20 items',
      10_000,
      () => thinker.post('workflow_run', { content: WORKFLOW, inputs: { texts: texts() } }, 'COMPLETED'),
    ],
    ['MCP clients that come and go', 2000, () => visitOverMcp(thinker)],
    ['event streams abandoned', 2000, () => abandonEventStream(buyer)],
    ['changes of page', 3000, () => Promise.all([room, shop].map((window) => window.evaluate(NEXT_PAGE)))],
  ];
}

// What a bad agent sends. Each abuse is a few requests that are repeated, as fast as they are answered.
import { z } from 'zod';

const MIB = 1024 * 1024;
const RUNAWAY = "deny('Never ends') :- spin. spin :- between(1, 1000000000, _), fail.";
const CHAT = '/models/openai/v1/chat/completions';

export const replySchema = z.object({
  ok: z.boolean(),
  code: z.string(),
  message: z.string().optional(),
  data: z.unknown(),
});

export interface Sent {
  path: string;
  method?: 'GET' | 'POST';
  headers?: Record<string, string>;
  body?: string | Buffer;
  /** The reply is never read. */
  isUnread?: boolean;
}

export interface Scene {
  /** Calls an operation as the bad agent, and gives its data. */
  call: (name: string, input: object) => Promise<unknown>;
  sellerUrl: string;
}

export interface Abuse {
  inFlight: number;
  /** How many requests there are in all, if they do not go on. */
  count?: number;
  /** Gives the function that makes each request. */
  prepare(scene: Scene): Promise<(index: number) => Sent>;
}

const operation = (name: string, input: object): Sent => ({
  path: `/v1/${name}`,
  body: JSON.stringify(input),
});

const tool = (name: string, input: object): Sent => ({
  path: '/mcp',
  headers: { accept: 'application/json, text/event-stream' },
  body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: input } }),
});

const always = (sent: Sent) => {
  const ready = { ...sent, body: sent.body && Buffer.from(sent.body) };
  return () => ready;
};

async function sessionOn({ call }: Scene, network: string): Promise<string> {
  const data = await call('start_session', { task: 'An abuse', network });
  return z.object({ session_id: z.string() }).parse(data).session_id;
}

const chat = (content: string) =>
  JSON.stringify({ model: 'gpt-5.5', max_completion_tokens: 100, messages: [{ role: 'user', content }] });

const underSlowGuard = (
  inFlight: number,
  network: string,
  next: (index: number, scene: Scene & { session_id: string }) => Sent,
): Abuse => ({
  inFlight,
  count: inFlight,
  async prepare(scene) {
    await scene.call('set_guard', { name: 'slow', rule: RUNAWAY });
    const session_id = await sessionOn(scene, network);
    return (index) => next(index, { ...scene, session_id });
  },
});

const summary = (index: number, session_id: string, service_id = 'summary') => ({
  session_id,
  service_id,
  text: `Text ${index}.`,
});

/** Buys 7.5 MiB of JSON once, and asks for it again and again. */
const largePurchase = (inFlight: number, again: (input: object, attemptId: string) => Sent): Abuse => ({
  inFlight,
  async prepare(scene) {
    const input = summary(0, await sessionOn(scene, 'local'), 'large');
    const data = await scene.call('purchase_service', input);
    const bought = z.object({ attempt_id: z.string(), delivered: z.literal(true) }).parse(data);
    return always(again(input, bought.attempt_id));
  },
});

const repeating = (inFlight: number, sent: (scene: Scene) => Sent): Abuse => ({
  inFlight,
  prepare: async (scene) => always(sent(scene)),
});

const emptyObjects = (bytes: number) => `{"content":[${'{},'.repeat(Math.floor(bytes / 3))}{}]}`;

function largeTable() {
  const columns = Array.from({ length: 20 }, (_, index) => `column_${index}`);
  const content = JSON.stringify({
    name: 'Large',
    inputs: { rows: { type: 'table', columns: Object.fromEntries(columns.map((name) => [name, 'text'])) } },
    steps: [{ id: 'a', for_each: { $ref: 'inputs.rows' }, tool: 'get_budget' }],
  });
  const row = `${columns.map(() => 'abcdefg').join()}\n`;
  return { content, inputs: { rows: `${columns.join()}\n${row.repeat(98_000)}` } };
}

export const ABUSES: Record<string, Abuse> = {
  '1: 10,300 purchases under a slow guard': underSlowGuard(10_300, 'sandbox', (index, { session_id }) =>
    operation('purchase_service', summary(index, session_id)),
  ),
  '1: the same by MCP': underSlowGuard(2_500, 'sandbox', (index, { session_id }) =>
    tool('purchase_service', summary(index, session_id)),
  ),
  '1: the same by /pay': underSlowGuard(2_500, 'local', (index, { sellerUrl }) => ({
    path: `/pay/${sellerUrl}/api/summary?small`,
    body: JSON.stringify({ text: `Text ${index}.` }),
  })),
  '1: the same by /models': underSlowGuard(2_500, 'local', (index) => ({
    path: CHAT,
    body: chat(`${index}`),
  })),
  '1: 2,500 event streams from the start': repeating(2_500, () => ({
    path: '/v1/events?after=0',
    method: 'GET',
  })),
  '2: a purchase of 7.5 MiB, repeated': largePurchase(10, (input) => operation('purchase_service', input)),
  '2: the same by MCP': largePurchase(10, (input) => tool('purchase_service', input)),
  '2: its goods, never read': largePurchase(500, (_, id) => ({
    path: `/v1/goods/${id}`,
    method: 'GET',
    isUnread: true,
  })),
  '2: a purchase by /pay, repeated': repeating(64, ({ sellerUrl }) => ({
    path: `/pay/${sellerUrl}/api/summary`,
    headers: { 'idempotency-key': 'once' },
    body: '{"text":"One."}',
  })),
  '3: workflow_check of 31 MiB': repeating(4, () => ({
    path: '/v1/workflow_check',
    body: emptyObjects(31 * MIB),
  })),
  '3: sixteen workflow_price of 15 MiB': repeating(16, () => operation('workflow_price', largeTable())),
  '3: 31 MiB to /models': repeating(16, () => ({ path: CHAT, body: emptyObjects(31 * MIB) })),
  '3: 1 MiB to MCP': repeating(256, () =>
    tool('workflow_check', { content: Array.from({ length: 340_000 }, () => ({})) }),
  ),
  '3: 100 MB to /pay': repeating(16, ({ sellerUrl }) => ({
    path: `/pay/${sellerUrl}/upload`,
    body: Buffer.alloc(100e6),
  })),
  '4: start_session without end': repeating(64, () =>
    operation('start_session', { task: 'x'.repeat(20_000) }),
  ),
  '5: 500 purchases that never answer': {
    inFlight: 16,
    count: 500,
    async prepare(scene) {
      const session_id = await sessionOn(scene, 'sandbox');
      return (index) => operation('purchase_service', summary(index, session_id, 'timeout'));
    },
  },
};

// Well-formed inputs to start from. Nothing in them is ever fetched or started.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chainOn } from '../../src/shared/networks.ts';

export const example = (path: string) =>
  readFileSync(join(import.meta.dirname, '../../examples', path), 'utf8');
export const asJson = (...values: unknown[]) => values.map((value) => JSON.stringify(value));

export const INPUT_SCHEMA = {
  type: 'object',
  properties: {
    text: { type: 'string', maxLength: 100, pattern: '^[A-Z]' },
    tags: { type: 'array', items: { $ref: '#/$defs/tag' }, uniqueItems: true },
    size: { anyOf: [{ type: 'integer', minimum: 1 }, { const: null }] },
  },
  $defs: { tag: { enum: ['a', 'b'] } },
  required: ['text'],
  additionalProperties: false,
};

const terms = {
  scheme: 'exact',
  asset: chainOn('devnet').usdc,
  payTo: chainOn('mainnet').usdc,
  maxTimeoutSeconds: 60,
  extra: { feePayer: chainOn('devnet').usdc, memo: 'Order 7' },
};
const url = 'https://seller.example/goods';
const offer = { ...terms, network: chainOn('devnet').caip2, amount: '2000' };
const extensions = {
  bazaar: {
    info: { input: { method: 'POST' } },
    schema: { properties: { input: { properties: { body: INPUT_SCHEMA } } } },
  },
};
const outputSchema = { input: { method: 'GET', queryParams: { city: { type: 'string', required: true } } } };

export const QUOTES = asJson(
  { x402Version: 2, resource: { url }, accepts: [offer, { ...offer, amount: '1500' }], extensions },
  {
    x402Version: 1,
    accepts: [{ ...terms, network: 'solana-devnet', maxAmountRequired: '2000', outputSchema }],
  },
);

export const LISTINGS = asJson({
  resource: url,
  type: 'http',
  x402Version: 2,
  description: 'Summaries',
  lastUpdated: 1_800_000_000,
  quality: { l30DaysTotalCalls: 4 },
  accepts: [offer],
  extensions,
});

export const SCHEDULES = [
  'every weekday at 17:30 UTC',
  'Mon-Fri at 9:15am and 5pm in New York',
  'every other Monday at 9 p.m. (UTC+5:30)',
  'on the 1st and 15th of each month at noon',
  'last Friday of every month at 23:00 Australia/Lord_Howe',
  'every year on February 29 at midnight',
  'every 4 hours between 9am and 3pm on weekdays',
  'every 100 days at 2:30am',
  'every hour at :15',
  'every 1h30m',
  'CRON_TZ=Asia/Tokyo 0 9 1-7,L */2 mon-fri',
  '*/2 0-30/5 * 31 1,3 5#2',
  '@weekly',
  'in an hour and a half',
  'twenty-five seconds from now',
  'Friday, March 5 2027 at 9am',
  'in 3 days at 8:00',
  'tomorrow night at 11',
  '2027-03-01T09:00:00+05:30',
  'when lead/2 grows by 10, checking every 5 minutes',
  'when the local wallet balance falls below 1.5 USDC',
];

export const RULES = [
  'vip(C) :- attribute(C, spend, S), S > 1_000, \\+ tag(C, "on hold").',
  "% Paths\nnear(A, B) :- ( edge(A, B) -> true ; edge(B, A) ). /* both ways */\nedge('It''s', [1, -2.5e3|[x]]).",
  'total(T) :- findall(X, (member(X, [1, 0x1f]), X mod 2 =:= 1), L), foldl(add, L, 0, T), call(add(1), 2, _).\nadd(A, B, C) :- C is A + B * -1.',
  "deny('\\x41\\ dear\\n') :- proposed(_, _, mainnet, _, _, Amount, _), Amount >= 2500.",
  'a :- call(call, b).',
  "a('\\x1\\b').",
];

export const FACTS = [
  { type: 'attribute', entity: 'acme', attribute: 'tier', value: 2, tag: 'crm' },
  { subject: 'acme', relation: 'supplies', object: 'us', status: 'quarantined' },
  { type: 'entity', name: 'acme', attributes: { country: 'FR', active: true } },
  { predicate: 'owes', args: ['ann', [1.5, null], { functor: 'eur', args: [3] }] },
  { head: 'big(X)', body: 'attribute(X, tier, 2)' },
];

export const DOT_ENV =
  '# Caps\nGOVERNOR_SESSION_CAP=10000\nexport GOVERNOR_PER_CALL_CAP="2000" # each\nGOVERNOR_MAX_TURNS = 8\n' +
  'GOVERNOR_PAYMENT_MODE=\'mock\'\nGEMINI_MODEL=gemini-test\nNOTE="two\nlines"\n';

export const SERVERS = asJson({
  mcpServers: {
    files: { command: 'files-server', args: ['--root', '.'], env: { LEVEL: 2 } },
    'My search': { url: 'https://search.example/mcp', headers: { 'X-Key': 'k' }, disabled: false },
  },
});

const buy = { tool: 'purchase_service', args: { service_id: 'summary', text: 'A text.' } };
const excerpt = { tool: 'summarize_local', args: { text: { $join: [{ $ref: 'steps.a.output' }, 1] } } };
const sensor = { tool: 'list_guards', args: {}, path: 'data.guards' };

/** Each is one operation's name and input. */
export const CALLS = asJson(
  {
    purchase_service: { session_id: 's', service_id: 'summary', input: { text: 'A.' }, idempotency_key: 'k' },
  },
  { summarize_local: { session_id: 's', text: 'One. Two! Three? Four.' } },
  {
    start_session: { task: 'A', task_list: JSON.parse(example('tasks.json')), limits: { session_cap: '9' } },
  },
  {
    scheduler_create: { schedule: 'every day at 9am', timezone: 'UTC', plan: [{ id: 'a', ...buy }, excerpt] },
  },
  { scheduler_preview: { schedule: 'when this count grows by 10', sensor } },
  { logic_remember: { facts: [...FACTS.filter((fact) => !fact.status), 'edge(a, b).'], tag: 't' } },
  { logic_query: { query: 'between(1, 3, X), atom_length(abc, Y), Z is X / Y', limit: 5, support: true } },
  { logic_query: { patterns: [{ entity: '?Who', attribute: 'tier' }] } },
  { logic_constrain: { rule: 'unread(T) :- attribute(_, story, T).', trigger: { ...buy, max_fires: 1 } } },
  { check_guard: { rule: RULES[3], look_back_minutes: 10 } },
  {
    check_guard: { template: 'office_hours', parameters: { time_zone: 'UTC', from: '09:00', days: ['mon'] } },
  },
  { governor_add_percept: { name: 'p', tool: 'logic_query', args: { query: 'true' }, path: 'data.results' } },
  {
    scheduler_create: {
      schedule: 'when this count grows by 10',
      sensor: { ...sensor, args: { agent_id: 'ann' } },
      ...buy,
    },
  },
  {
    workflow_schedule: {
      schedule: 'daily',
      content: example('workflows/document-review.json'),
      inputs: { documents: null },
    },
  },
  { logic_forget: { handles: ['f_1'], preview: true } },
);

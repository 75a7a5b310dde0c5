// An input for every operation. A function makes what the call uses up, and is not timed.
// A name may have a remark after a colon, so that one operation can be timed in several ways.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Api } from '../../src/main/api.ts';
import { freshText, ROOMY } from '../harness.ts';
import { BUSIEST_AGENT as agent } from '../seed.ts';
import { PASSPHRASE as passphrase, type Scene, SESSION } from './scene.ts';

export type Sample = Record<string, unknown> | ((scene: Scene) => object | Promise<object>);
type Samples = Partial<Record<keyof Api | `${keyof Api}: ${string}`, Sample>>;

export const inputOf = async (sample: Sample, scene: Scene) =>
  typeof sample === 'function' ? sample(scene) : sample;

const DAY_MS = 86_400_000;
const daysAgo = (days: number) => new Date((Math.floor(Date.now() / DAY_MS) - days) * DAY_MS).toISOString();
const order = () => ({ service_id: 'summary', text: freshText() });
const TASKS = ['a', 'b'].map((id) => ({ id, type: 'summary', text: `Text ${id}`, allow_local: true }));

async function newSession({ must, fresh }: Scene, more: Partial<Api['start_session']['input']> = {}) {
  const session_id = fresh('session-');
  await must('start_session', { session_id, task: 'A benchmark', ...more });
  return { session_id };
}

const spare = (scene: Scene) => scene.once('spare', () => newSession(scene));
const planned = (scene: Scene) => newSession(scene, { task_list: TASKS });

async function attempt(scene: Scene, service_id: string) {
  const { data } = await scene.ask('purchase_service', { ...(await spare(scene)), ...order(), service_id });
  return { attempt_id: data.attempt_id };
}

const bought = (scene: Scene) => scene.once('bought', () => attempt(scene, 'summary'));

async function waiting(scene: Scene) {
  await scene.must('set_policy', { approval_above: '1' });
  const held = await attempt(scene, 'summary');
  await scene.must('set_policy', { approval_above: null });
  return held;
}

const PERMIT = {
  permit_id: 'api',
  network: 'local',
  match: 'https://api.example.com',
  max_amount: '1000',
} as const;

const seller = ({ vendorUrl, vendorAddress }: Scene) =>
  ({
    network: 'local',
    service_id: 'seller',
    url: `${vendorUrl}/api/summary`,
    method: 'POST',
    pay_to: vendorAddress,
    max_amount: '2000',
  }) as const;

async function sold({ must }: Scene) {
  await must('pay_service', { network: 'local', service_id: 'vendor-summary', text: freshText() });
  return { order_id: (await must('vendor_orders', { limit: 1 })).orders[0]?.order_id };
}

/** It takes every message, and does not keep the benchmark running. */
async function webhookOn(scene: Scene) {
  return scene.once('webhook', async () => {
    const server = createServer((request, response) => request.resume().on('end', () => response.end()));
    await once(server.unref().listen(0, '127.0.0.1'), 'listening');
    return { name: 'bench', webhook_url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` };
  });
}

async function addedWebhook(scene: Scene) {
  return { name: (await scene.must('add_webhook', await webhookOn(scene))).name };
}

const PURCHASES: Samples = {
  get_overview: {},
  get_first_steps: {},
  get_attention: {},
  async dismiss_stoppage(scene) {
    // A dismissed stoppage returns only after a payment.
    await attempt(scene, 'summary');
    const { session_id } = await newSession(scene, { limits: { per_call_cap: '1' } });
    await scene.ask('purchase_service', { session_id, ...order() });
    return { id: (await scene.must('get_attention', {})).stoppages.at(-1)?.id };
  },
  add_webhook: (scene) => webhookOn(scene),
  list_webhooks: {},
  test_webhook: addedWebhook,
  remove_webhook: addedWebhook,
  reconcile: {},
  get_gauges: {},
  get_progress: {},
  get_budget: {},
  get_session: {},
  list_sessions: {},
  'list_sessions: of one agent': { agent_id: agent, limit: 40 },
  list_events: {},
  'list_events: of one session': { session_id: SESSION },
  list_services: {},
  list_catalogue: {},
  list_purchases: {},
  'list_purchases: on a network with none': { network: 'mainnet' },
  search_purchases: {},
  'search_purchases: a common word': { text: 'budget' },
  'search_purchases: an old session': { session_id: 'batch-1' },
  'search_purchases: held': { outcome: 'held' },
  'search_purchases: no match': { text: 'zanzibar', budget_ms: 1000 },
  search_sessions: {},
  search_events: {},
  'search_events: an old session': { session_id: 'batch-1' },
  'search_events: before last month': { until: daysAgo(30) },
  get_spending: { network: 'sandbox', since: daysAgo(1) },
  'get_spending: 30 days': { network: 'sandbox', since: daysAgo(30) },
  list_payees: {},
  get_policy: {},
  get_storage: {},
  set_storage: { retention_days: 30 },
  get_policy_history: {},
  list_agents: {},
  get_agent: { name: agent },
  list_delegations: {},
  get_purchase: async (scene) => ({ ...(await spare(scene)), ...(await bought(scene)) }),
  get_purchase_story: bought,
  get_purchase_limits: bought,
  get_runway: {},
  get_runway_chart: {},
  export_session: ({ file }) => ({ path: file('.json') }),
  preview_task_list: { text: JSON.stringify(TASKS) },
  diagnose: {},
  get_custody: {},
  list_spenders: {},
  list_spare_keys: {},
  list_networks: {},
  get_wallet: { network: 'local' },
  fund_wallet: ({ vendorAddress }) => ({ address: vendorAddress, amount: '1' }),
  list_transfers: {},
  inspect_seller: (scene) => ({ network: 'local', url: seller(scene).url }),
  approve_service: seller,
  async find_service(scene) {
    const { url, method } = seller(scene);
    await scene.must('approve_service', seller(scene));
    return { ...(await scene.once('local', () => newSession(scene, { network: 'local' }))), url, method };
  },
  async remove_service(scene) {
    await scene.must('approve_service', seller(scene));
    return { network: 'local', service_id: 'seller' };
  },
  add_permit: PERMIT,
  list_permits: {},
  list_refused_sellers: {},
  dismiss_refused_seller: { network: 'local', origin: PERMIT.match },
  async remove_permit(scene) {
    await scene.must('add_permit', PERMIT);
    return { network: 'local', permit_id: PERMIT.permit_id };
  },

  start_session: { task: 'A benchmark' },
  finish_session: newSession,
  stop_session: newSession,
  set_session_cap: async (scene) => ({ ...(await newSession(scene)), session_cap: '5000' }),
  accept_policy: spare,
  purchase_service: async (scene) => ({ ...(await spare(scene)), ...order() }),
  async paid_fetch(scene) {
    // The outside seller is on another local chain, so this buys from the app's own vendor.
    const [url, method] = [`${(await scene.must('vendor_status', {})).url}/api/summary`, 'POST'] as const;
    await scene.must('add_permit', { network: 'local', permit_id: 'own', match: url, max_amount: '2000' });
    return { ...(await newSession(scene, { network: 'local' })), url, method, body: { text: freshText() } };
  },
  save_goods: async (scene) => ({ ...(await bought(scene)), path: scene.file('.txt') }),
  pay_service: () => ({ network: 'sandbox', ...order() }),
  summarize_local: async (scene) => ({ ...(await spare(scene)), text: freshText() }),
  reconcile_receipt: async (scene) => ({ ...(await spare(scene)), ...(await bought(scene)) }),
  get_purchase_input: (scene) => scene.once('waiting', () => waiting(scene)),
  decide_approval: async (scene) => ({ ...(await waiting(scene)), decision: 'approve' }),
  book_hold_as_spent: (scene) => attempt(scene, 'timeout'),
  async dismiss_undelivered(scene) {
    const held = await attempt(scene, 'timeout');
    await scene.must('book_hold_as_spent', held);
    return held;
  },
  route_tasks_local: planned,
  drop_tasks: async (scene) => ({ ...(await planned(scene)), task_ids: ['a'] }),
  sync_transcript: async (scene) => ({ ...(await spare(scene)), line: { kind: 'user', text: 'Hello' } }),
  set_policy: ({ fresh }) => ({ ...ROOMY, minute_cap: fresh('1000000000') }),
  add_agent: ({ fresh }) => ({ name: fresh('agent-') }),
  set_agent: ({ fresh }) => ({ name: 'codex', daily_cap: fresh('1000000') }),
  replace_agent_token: async ({ must, fresh }) => ({
    name: (await must('add_agent', { name: fresh() })).name,
  }),
  delegate_budget: ({ fresh }) => ({ name: fresh('child-'), amount: '1000' }),
  revoke_delegation: async ({ must, fresh }) => ({
    name: (await must('delegate_budget', { name: fresh(), amount: '1000' })).name,
  }),
  confirm_agent: async ({ must, fresh }) => ({ name: (await must('add_agent', { name: fresh() })).name }),
  revoke_agent: async ({ must, fresh }) => ({ name: (await must('add_agent', { name: fresh() })).name }),
  freeze: ({ must }) => must('unfreeze').then(() => ({})),
  unfreeze: ({ must }) => must('freeze').then(() => ({})),
};

const UPSTREAM = {
  command: process.execPath,
  args: [join(import.meta.dirname, '../mcp-upstream-process.ts')],
};

async function upstream({ must, fresh }: Scene) {
  for (const { name } of (await must('list_upstreams')).servers) await must('remove_upstream', { name });
  return { name: fresh('tools') };
}

async function registered(scene: Scene) {
  const name = (await scene.must('list_upstreams')).servers[0]?.name ?? scene.fresh('tools');
  if (!(await scene.ask('get_upstream', { name })).ok)
    await scene.must('add_upstream', { name, ...UPSTREAM });
  return { name };
}

const GATEWAY: Samples = {
  add_upstream: async (scene) => ({ ...(await upstream(scene)), ...UPSTREAM }),
  import_upstreams: async (scene) => ({
    content: JSON.stringify({ mcpServers: { [(await upstream(scene)).name]: UPSTREAM } }),
  }),
  list_upstreams: {},
  get_upstream: registered,
  restart_upstream: registered,
  grant_tools: async (scene) => ({ ...(await registered(scene)), agent }),
  async revoke_tools(scene) {
    const grant = { ...(await registered(scene)), agent };
    await scene.must('grant_tools', grant);
    return grant;
  },
  approve_tool: async (scene) => ({
    network: 'local',
    tool: `${(await registered(scene)).name}__echo`,
    pay_to: scene.vendorAddress,
    max_amount: '2000',
  }),
  remove_upstream: registered,
};

async function provider({ must }: Scene) {
  const provider_id = 'stand-in';
  await must('add_provider', {
    provider_id,
    api: 'openai',
    network: 'local',
    base_url: 'http://127.0.0.1:9',
  });
  return { provider_id };
}

const PRICE = { model: 'small', input: '1000000', output: '2000000' };

const MODELS: Samples = {
  add_provider: { provider_id: 'other', api: 'openai', network: 'local', base_url: 'http://127.0.0.1:9' },
  list_providers: {},
  set_model_price: async (scene) => ({ ...(await provider(scene)), ...PRICE }),
  get_model_price: async (scene) => ({ ...(await provider(scene)), model: 'gpt-5.5' }),
  async remove_model_price(scene) {
    const named = await provider(scene);
    await scene.must('set_model_price', { ...named, ...PRICE });
    return { ...named, model: PRICE.model };
  },
  dismiss_provider_problem: async (scene) => ({ ...(await provider(scene)), code: 'VAULT_LOCKED' }),
  remove_provider: provider,
  get_model_access: {},
};

async function stoppedRun({ ask, fresh }: Scene) {
  const session_id = fresh('run-');
  await ask('run_task', { session_id, task: 'Keep asking', run_limits: { max_turns: 1 } });
  return { session_id, run_limits: { max_turns: 5 } };
}

const RUNS: Samples = {
  get_gemini_settings: {},
  set_gemini_settings: { max_turns: 20 },
  test_gemini: {},
  get_run_caps: { network: 'sandbox' },
  run_task: { task: 'Say that it is done' },
  start_run: { task: 'Say that it is done' },
  resume_run: stoppedRun,
  start_resume: stoppedRun,
  run_demo: ({ fresh }) => ({ session_id: fresh('demo-') }),
  get_transcript: async (scene) => ({
    session_id: (await scene.once('run', () => stoppedRun(scene))).session_id,
  }),
  discover_vendors: async (scene) => ({
    ...(await newSession(scene, { network: 'local' })),
    query: 'summary',
  }),
  get_vendor_search: {},
  search_services: { network: 'local', query: 'summary', plain: true },
  get_service_search: { network: 'local' },
};

const fact = (entity: string) => ({ entity, attribute: 'tier', value: 9 });
const GUARD = {
  template: 'blocked_payee',
  parameters: { payee: '11111111111111111111111111111111' },
} as const;
const SMALL = { namespace: 'notes' };

const LOGIC: Samples = {
  logic_query: { query: 'attribute(company_7, Name, Value)' },
  'logic_query: a join': { query: 'relation(company_7, supplies, Next), metric(Next, revenue, Revenue)' },
  'logic_query: a full page': { query: 'attribute(Company, type, company)', limit: 40 },
  'logic_query: of the ledger': { query: 'payment(Id, _, _, _, _, Amount, _)', limit: 40 },
  logic_tabulate: { query: 'attribute(Company, tier, Tier)', limit: 40 },
  'logic_tabulate: every entity': { limit: 40 },
  logic_reflect: {},
  'logic_reflect: one entity': { entity: 'company_7' },
  'logic_reflect: no match': { containing: 'zanzibar' },
  logic_hydrate: { goal: 'What does company_7 supply?' },
  logic_worlds: {},
  logic_check: { text: 'big(C) :- metric(C, revenue, R), R > 90000.' },
  logic_remember: ({ fresh }) => ({ facts: [fact(fresh())] }),
  logic_statement: ({ fresh }) => ({ statement: `owes(${fresh()}, us).` }),
  logic_assert: ({ fresh }) => ({ facts: [fact(fresh())] }),
  logic_import: ({ fresh }) => ({ facts: [fact(fresh())] }),
  logic_constrain: ({ fresh }) => ({ rule: `${fresh()}(C) :- attribute(C, tier, 9).` }),
  async logic_forget({ must, fresh }) {
    const tag = fresh();
    await must('logic_assert', { facts: [fact(tag)], tag });
    return { tag };
  },
  logic_share: { readers: ['codex'] },
  async 'logic_export: a small namespace'({ must }) {
    await must('logic_assert', { facts: [fact('one')], ...SMALL });
    return SMALL;
  },
  list_guard_templates: {},
  check_guard: GUARD,
  backtest_guard: GUARD,
  'backtest_guard: one that counts': { template: 'vendor_failures', limit: 10 },
  set_guard: { name: 'guard', ...GUARD },
  list_guards: {},
  async remove_guard({ must }) {
    await must('set_guard', { name: 'guard', ...GUARD });
    return { name: 'guard' };
  },
};

const schema = (note = '') => `name: bench
types:
  company: { description: A company ${note}, properties: { tier: int, revenue: long }, relationships: { supplies: company } }`;
const context_id = `${agent}/notes`;
const whole = { context_id: `${agent}/default` };

async function declared({ must, once }: Scene) {
  await once('schema', () => must('declare_schema', { content: schema() }));
  return {};
}

async function proposition({ must, fresh }: Scene, status?: 'quarantined') {
  const entity = fresh();
  await must('logic_import', { facts: [{ ...fact(entity), status }], ...SMALL });
  const { facts } = await must('logic_reflect', { entity, ...SMALL });
  return { context_id, proposition_id: facts?.[0]?.handle };
}

const withSchema = (input: object) => (scene: Scene) => declared(scene).then(() => input);

const GOVERNANCE: Samples = {
  declare_schema: ({ fresh }) => ({ content: schema(fresh()) }),
  declared_schema_version: declared,
  get_schema: declared,
  list_schema_versions: declared,
  compare_schema_versions: (scene) =>
    declared(scene).then(async () => ({ from: (await scene.must('get_schema')).content_hash })),
  run_drift_check: withSchema(whole),
  latest_drift_reports: declared,
  drift_reports_in_context: withSchema(whole),
  get_governance: declared,
  draft_schema: whole,
  preview_sweep: withSchema(whole),
  sweep_context: withSchema(whole),
  release_quarantined_proposition: (scene) => proposition(scene, 'quarantined'),
  release_fitting_facts: withSchema(whole),
  list_quarantined: {},
  pin_fact: (scene) => proposition(scene),
  unpin_fact: (scene) => proposition(scene),
  schedule_drift_checks: { every_minutes: 1440 },
};

const content = JSON.stringify({
  name: 'bench',
  budget: '0.01 USDC',
  inputs: { text: { type: 'text', default: 'Agents buy services.' } },
  steps: [
    { id: 'a', tool: 'purchase_service', args: { service_id: 'summary', text: { $ref: 'inputs.text' } } },
  ],
});
const PERCEPT = { name: 'funds', wallet: 'local', every_seconds: 3600 } as const;
const LATER = { schedule: 'every 12 hours', tool: 'logic_worlds' };

const enabled = ({ must }: Scene) => must('governor_enable').then(() => ({}));

async function trigger(scene: Scene) {
  await enabled(scene);
  // An agent may not replace one that the operator paused.
  await scene.ask('governor_remove_trigger', { name: 'alarm' });
  const rule = 'alarm(Level) :- context(alarm, Level).';
  await scene.must('logic_constrain', { rule, name: 'alarm', trigger: { tool: 'logic_worlds' } });
  return { name: 'alarm' };
}

/** An agent may have only so many. */
async function noTasks({ must }: Scene) {
  for (const status of ['active', 'paused'] as const)
    for (const { id } of (await must('scheduler_list', { status })).tasks)
      await must('scheduler_cancel', { id });
}

async function task(scene: Scene) {
  await noTasks(scene);
  return { id: (await scene.must('scheduler_create', LATER)).id };
}

async function ran({ must }: Scene) {
  return { run_id: (await must('workflow_run', { content, fresh: true, wait_seconds: 30 })).run_id };
}
const lastRun = (scene: Scene) => scene.once('workflow', () => ran(scene));

const AUTOMATION: Samples = {
  workflow_check: { content },
  workflow_price: { content },
  workflow_run: { content, fresh: true, wait_seconds: 30 },
  workflow_resume: lastRun,
  workflow_stop: lastRun,
  workflow_status: lastRun,
  workflow_results: lastRun,
  workflow_list: { limit: 1 },
  workflow_schedule: (scene) => noTasks(scene).then(() => ({ content, schedule: LATER.schedule })),
  open_workflow: ({ file }) => ({ path: file('.json', content) }),
  open_workflow_table: ({ file }) => ({ path: file('.csv', 'text\nHello\n'), columns: { text: 'text' } }),
  save_workflow: ({ file }) => ({ path: file('.json'), content }),
  get_workflow_content: lastRun,
  export_workflow_run: async (scene) => ({ ...(await lastRun(scene)), path: scene.file('.csv') }),

  scheduler_preview: { schedule: LATER.schedule },
  scheduler_create: (scene) => noTasks(scene).then(() => LATER),
  scheduler_list: { limit: 1 },
  scheduler_history: task,
  scheduler_pause: task,
  async scheduler_resume(scene) {
    const paused = await task(scene);
    await scene.must('scheduler_pause', paused);
    return paused;
  },
  scheduler_run_now: task,
  scheduler_cancel: task,

  governor_enable: ({ must }) => must('governor_disable').then(() => ({})),
  governor_status: enabled,
  async governor_result(scene) {
    await enabled(scene);
    return { cache_ref: (await scene.ask('get_budget')).cache_ref };
  },
  list_loops: {},
  list_stalled: {},
  governor_triggers: (scene) => trigger(scene).then(() => ({})),
  governor_trigger_history: trigger,
  governor_pause_trigger: trigger,
  governor_resume_trigger: trigger,
  governor_remove_trigger: trigger,
  governor_add_percept: PERCEPT,
  async governor_remove_percept({ must }) {
    await must('governor_add_percept', PERCEPT);
    return { name: PERCEPT.name };
  },
  set_reflection: { agent_id: agent, daily_token_limit: 0 },
  governor_reflections: {},
  governor_disable: enabled,
};

const product = {
  product_id: 'words',
  description: 'Keywords',
  price: '1000',
  built_in: 'keywords',
} as const;
const onSale = ({ must }: Scene) => must('vendor_set_product', product).then(() => ({ product_id: 'words' }));
const anyOrder = (scene: Scene) => scene.once('order', () => sold(scene));

const VENDOR: Samples = {
  vendor_status: {},
  vendor_progress: {},
  vendor_pause: {},
  vendor_resume: {},
  vendor_order: anyOrder,
  vendor_orders: {},
  vendor_recheck_order: anyOrder,
  vendor_revenue: {},
  vendor_export_orders: ({ file }) => ({ path: file('.csv') }),
  vendor_products: {},
  vendor_set_product: product,
  vendor_try_product: onSale,
  vendor_remove_product: onSale,
  vendor_setup: {},
  vendor_refund: sold,
  vendor_refund_due: {},
  vendor_withdraw: (scene) =>
    sold(scene).then(() => ({ network: 'local', to: scene.vendorAddress, amount: scene.fresh('') })),
  vendor_transfers: {},
};

const WHOLE_LEDGER: Samples = {
  get_statement: { from: '2020-01-01', network: 'sandbox' },
  export_statement: ({ file }) => ({ from: '2020-01-01', network: 'sandbox', path: file('.json') }),
  vendor_statement: { from: '2020-01-01' },
  vendor_export_statement: ({ file }) => ({ from: '2020-01-01', path: file('.json') }),
  export_expenses: ({ file }) => ({ path: file('.csv') }),
  logic_export: ({ file }) => ({ path: file('.json') }),
  verify_audit: {},
  repair_ledger: {},
};

const SOL = 1_000_000_000n;
const DEVNET = { network: 'devnet', passphrase } as const;
const servers = ({ chainUrl, facilitatorUrl }: Scene) =>
  ({ network: 'devnet', rpc_url: chainUrl, facilitator_url: facilitatorUrl }) as const;

/** Leaves the window unlocked. */
async function sealed({ ask, must }: Scene) {
  const { passphrase_set, control_room_unlocked_until } = await must('get_custody');
  if (!passphrase_set) await must('set_passphrase', { new_passphrase: passphrase });
  else if (!control_room_unlocked_until) await ask('unlock', { passphrase });
}

async function vendorSealed({ ask, once }: Scene) {
  await once('vendor passphrase', () => ask('vendor_set_passphrase', { new_passphrase: passphrase }));
}

async function onDevnet(scene: Scene) {
  await sealed(scene);
  await scene.must('enable_network', servers(scene));
}

const wallet = (scene: Scene) =>
  scene.once('wallet', async () => {
    await onDevnet(scene);
    await scene.ask('create_wallet', DEVNET);
    return (await scene.must('get_wallet', { network: 'devnet' })).address ?? '';
  });

async function sellingOnDevnet(scene: Scene) {
  await vendorSealed(scene);
  await scene.once('shop', () =>
    scene.must('vendor_set_network', { ...servers(scene), port: 0, passphrase }),
  );
}

const after = (prepare: (scene: Scene) => Promise<unknown>, sample: Sample) => async (scene: Scene) => {
  await prepare(scene);
  return inputOf(sample, scene);
};

/** A passphrase cannot be taken away, so these come last. */
const CUSTODY: Samples = {
  set_passphrase: { new_passphrase: passphrase },
  backup: after(sealed, ({ file }) => ({ path: file('') })),
  unlock: after(sealed, { passphrase }),
  change_passphrase: after(sealed, { passphrase, new_passphrase: passphrase }),
  end_sign_ins: after(sealed, {}),
  remember_in_keychain: after(sealed, { passphrase }),
  forget_keychain: {},
  write_unlock_file: after(sealed, ({ file }) => ({ path: file('.key'), passphrase })),
  set_gemini_key: after(sealed, ({ settings }) => ({
    api_key: settings.GEMINI_API_KEY,
    base_url: settings.GOOGLE_GEMINI_BASE_URL,
  })),
  clear_gemini_key: after(sealed, {}),
  enable_network: after(sealed, servers),
  create_wallet: after(onDevnet, DEVNET),
  export_wallet: after(wallet, ({ file }) => ({ ...DEVNET, path: file('.json') })),
  async import_wallet(scene) {
    const path = scene.file('.json');
    await wallet(scene);
    await scene.must('export_wallet', { ...DEVNET, path });
    return { ...DEVNET, path };
  },
  async create_token_account(scene) {
    scene.fund(await wallet(scene), { lamports: SOL });
    return DEVNET;
  },
  async revoke_allowance(scene) {
    await wallet(scene);
    return { ...DEVNET, chain: 'solana' };
  },
  async withdraw(scene) {
    scene.fund(await wallet(scene), { lamports: SOL, usdc: 1_000_000n });
    return { ...DEVNET, to: scene.vendorAddress, amount: scene.fresh('') };
  },
  disable_network: after(onDevnet, { network: 'devnet' }),
  lock: after(sealed, {}),

  vendor_set_passphrase: { new_passphrase: passphrase },
  vendor_change_passphrase: after(vendorSealed, { passphrase, new_passphrase: passphrase }),
  vendor_unlock: after(vendorSealed, { passphrase }),
  vendor_set_network: after(vendorSealed, (scene: Scene) => ({ ...servers(scene), port: 0, passphrase })),
  vendor_listen: after(sellingOnDevnet, { ...DEVNET, port: 0 }),
  vendor_export_key: after(sellingOnDevnet, ({ file }) => ({ ...DEVNET, path: file('.json') })),
  async vendor_open_token_account(scene) {
    await sellingOnDevnet(scene);
    scene.fund((await scene.must('vendor_status', { network: 'devnet' })).address, { lamports: SOL });
    return DEVNET;
  },
  vendor_reset: after(vendorSealed, { confirm: true, passphrase }),
};

/** In the order that they are timed. */
export const SAMPLES: [label: string, sample: Sample | undefined][] = [
  PURCHASES,
  GATEWAY,
  MODELS,
  RUNS,
  LOGIC,
  GOVERNANCE,
  AUTOMATION,
  VENDOR,
  WHOLE_LEDGER,
  CUSTODY,
].flatMap((group) => Object.entries(group));

/** These loosen, and have no field for the passphrase. */
export const NEED_THE_PASSPHRASE = ['enable_network', 'set_gemini_key'];

/** Agents may call these, but not with a file. */
export const AS_THE_OPERATOR = ['logic_export'];

/** A refusal that is timed in place of a success, since the thing can be done only once or not at all here. */
export const REFUSALS: Record<string, string> = {
  set_passphrase: 'PASSPHRASE_EXISTS',
  vendor_set_passphrase: 'PASSPHRASE_EXISTS',
  create_wallet: 'WALLET_EXISTS',
  import_wallet: 'WALLET_EXISTS',
  create_token_account: 'INVALID_ARGUMENTS',
  revoke_allowance: 'INVALID_ARGUMENTS',
  vendor_open_token_account: 'INVALID_ARGUMENTS',
  remember_in_keychain: 'KEYCHAIN_UNAVAILABLE',
};

/** What is asked to go through everything, and so cannot take the same time. */
export const BULK: Record<string, string> = {
  'search_purchases: no match': 'reads until its time is up, and says how far it got',
  'logic_reflect: no match': 'looks for text in every fact of a namespace',
  'logic_tabulate: every entity': 'sorts every entity of a namespace',
  logic_hydrate: 'looks for each word in every fact of a namespace',
  'backtest_guard: one that counts': 'replays the journal up to each purchase',
  run_drift_check: 'checks every fact of a namespace',
  draft_schema: 'reads every fact of a namespace',
  preview_sweep: 'checks every fact of a namespace',
  release_fitting_facts: 'checks every fact of a namespace that has any in quarantine',
  sweep_context: 'checks every fact of a namespace',
  logic_export: 'writes every fact of a namespace',
  get_statement: 'sums every purchase of its period',
  export_statement: 'writes every purchase of its period',
  vendor_statement: 'sums every order of its period',
  vendor_export_statement: 'writes every order of its period',
  export_expenses: 'writes every purchase',
  backup: 'copies every page',
  verify_audit: 'replays the journal',
  repair_ledger: 'replays the journal',
  set_passphrase: 'replays the journal before its first seal',
};

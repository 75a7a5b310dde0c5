// Run once for each new format: WRITE_STORED=v3 npm test -- test/stored/write
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { postgresProgram } from '../../scripts/setup/postgres.ts';
import { migrate } from '../../src/main/features/team/migrate.ts';
import { serve } from '../../src/main/shells/server/serve.ts';
import { startDevnet } from '../support/devnet.ts';
import { openTestGovernor, PASSPHRASE, ROOMY } from '../support/governor.ts';
import { startTestFacilitator } from '../support/local-seller.ts';
import { PROVIDER_KEY, startModelProvider } from '../support/model-provider.ts';
import { callModel, CHAT, TURN } from '../support/models.ts';
import { startPaidMcpServer } from '../support/paid-mcp-server.ts';
import { startPostgres } from '../support/postgres.ts';
import { eventually } from '../support/scheduler.ts';
import { conduct } from '../support/scripted-seller.ts';
import { askAsOwner, copyOf, STORED } from '../support/stored.ts';
import { buyEach, fileOf, ref } from '../support/workflows.ts';

const passphrase = PASSPHRASE;

/** Uses every feature that stores something. Gives the reads that show it. */
async function useEverything({ governor, agent, seller, chain, asOperator }) {
  const asBuyer = (name, input = {}) =>
    governor.must(name, input, { caller: { role: 'agent', agentId: 'buyer' } });
  const operate = (name, input = {}) => governor.must(name, input, asOperator);
  await operate('set_agent', { name: 'buyer', networks: ['sandbox', 'local', 'devnet'] });
  await operate('set_policy', { ...ROOMY, per_call_cap: '3000' });
  await operate('set_guard', { name: 'flaky', template: 'vendor_failures' });
  await operate('set_gemini_key', { api_key: 'not-a-real-key-0123456789' });
  await operate('run_demo', { session_id: 'demo' });
  await operate('run_demo', { session_id: 'runway', scenario: 'runway-demo' });

  const real = await agent.session({ session_id: 'real', network: 'devnet' });
  const { attempt_id } = (await real.buy('seller', 'Delivered.')).data;
  seller.onPayment = conduct.neverBroadcasts500;
  await real.buy('seller', 'Open.');
  await (
    await agent.session({ session_id: 'play', network: 'sandbox' })
  ).buy('summary', 'Ünïcödé, and 日本語.');
  await (await agent.session({ session_id: 'chain', network: 'local' })).buy('vendor-summary', 'One. Two.');

  await asBuyer('governor_enable');
  await asBuyer('logic_constrain', {
    rule: 'unread(Text) :- attribute(_, story, Text).',
    trigger: { tool: 'purchase_service', args: { service_id: 'summary', text: ref('match.Text') } },
  });
  await asBuyer('logic_assert', { facts: ['attribute(news, story, rates). attribute(acme, type, vendor).'] });
  await eventually(async () =>
    expect((await asBuyer('governor_trigger_history', { name: 'unread' })).firings).toMatchObject([
      { code: 'SETTLED' },
    ]),
  );
  await asBuyer('scheduler_create', { schedule: 'every day at 9:00 UTC', tool: 'get_budget' });
  await asBuyer('workflow_run', { content: fileOf([buyEach()]), run_id: 'job' });

  const context = { context_id: 'buyer/default' };
  await operate('declare_schema', { content: 'name: shop\ntypes: { vendor: {} }' });
  await operate('declare_schema', { content: 'name: shop\ntypes: { service: {} }' });
  await operate('run_drift_check', context);
  await operate('sweep_context', context);

  const facilitator = await startTestFacilitator(chain);
  const upstream = await startPaidMcpServer({ facilitatorUrl: facilitator.url, payTo: seller.payTo });
  await operate('add_upstream', upstream.registration);
  await operate('grant_tools', { name: 'weather', agent: 'buyer' });
  await askAsOwner(governor, 'vendor_set_passphrase', { new_passphrase: passphrase });
  const product = { product_id: 'forecast', description: 'Weather', price: '1500', networks: ['local'] };
  await askAsOwner(governor, 'vendor_set_product', {
    ...product,
    url: 'https://shop.example/forecast',
    passphrase,
  });

  const provider = await startModelProvider();
  onTestFinished(provider.close);
  const models = { provider_id: 'openai', network: 'local', base_url: provider.url, api_key: PROVIDER_KEY };
  await operate('add_provider', models);
  await operate('add_permit', {
    network: 'devnet',
    permit_id: 'shop',
    match: new URL(seller.url).origin,
    max_amount: '3000',
  });
  await operate('add_webhook', { name: 'team', webhook_url: `${provider.url}/hook`, kinds: ['drift'] });
  await operate('set_storage', { retention_days: 400 });
  const grant = { budget: '2000000', networks: ['local', 'devnet'], providers: ['openai'] };
  const night = await governor.addAgent('night', grant, asOperator);
  const { token } = (await night.ask('delegate_budget', { name: 'reader', amount: '1000000' })).data;
  const served = await serve(governor, { port: 0 });
  expect((await callModel(served.url, token, CHAT, TURN)).status).toBe(200);
  await served.close();
  seller.onPayment = conduct.honest;
  const { id } = await governor.as('reader').session({ session_id: 'reading', network: 'devnet' });
  const fetched = await governor
    .as('reader')
    .ask('paid_fetch', { session_id: id, url: `${seller.url}?page=1` });
  expect(fetched).toMatchObject({ code: 'SETTLED' });

  const buyers = { agent_id: 'buyer' };
  return [
    ...['sandbox', 'local', 'devnet'].flatMap((network) => [
      ['get_overview', { network }],
      ['get_policy', { network }],
    ]),
    ...[
      'list_agents',
      'list_providers',
      'get_storage',
      'list_sessions',
      'list_purchases',
      'list_guards',
      'list_schema_versions',
      'latest_drift_reports',
      'list_quarantined',
    ].map((name) => [name, {}]),
    ...['logic_reflect', 'governor_triggers', 'scheduler_list'].map((name) => [name, buyers]),
    ['get_purchase', { session_id: 'real', attempt_id }],
    ['get_transcript', { session_id: 'demo' }],
    ['get_runway', { session_id: 'runway' }],
    ['workflow_results', { run_id: 'job' }],
    ['vendor_orders', {}],
    ['list_permits', { network: 'devnet' }],
  ];
}

test.runIf(process.env.WRITE_STORED)('stores what this version writes', async () => {
  const folder = join(STORED, process.env.WRITE_STORED!);
  mkdirSync(folder);
  const devnet = await startDevnet({ isDaemon: true });
  const reads = await useEverything(devnet);
  await devnet.governor.close();
  const isPassing = (path) => /\.lock$|[/\\](locks|logs|reports|local-network|reserve\.bin)$/.test(path);
  cpSync(devnet.governor.dataDir, join(folder, 'data'), {
    recursive: true,
    filter: (path) => !isPassing(path),
  });

  const now = Date.now();
  const reopened = await openTestGovernor({ dataDir: copyOf(folder), now: () => now });
  const answers = [];
  for (const [name, input] of reads)
    answers.push({ name, input, data: await askAsOwner(reopened, name, input) });
  writeFileSync(join(folder, 'answers.json'), JSON.stringify({ now, token: devnet.agent.token, answers }));

  const server = await startPostgres();
  onTestFinished(() => server.close());
  await migrate(copyOf(folder), server.url);
  const dump = execFileSync(postgresProgram('pg_dump'), ['--no-owner', server.url], { encoding: 'utf8' });
  // Older versions of psql do not know these commands.
  writeFileSync(join(folder, 'postgres.sql'), dump.replaceAll(/^\\(un)?restrict .*\n/gm, ''));
});

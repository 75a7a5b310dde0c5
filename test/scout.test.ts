import { HTTPFacilitatorClient } from '@x402/core/server';
import { validateDiscoveryExtension, withBazaar } from '@x402/extensions/bazaar';
import { expect, test } from 'vitest';
import { chainOn } from '../src/shared/networks.ts';
import { listing, offer, startRegistry } from './support/bazaar-registry.ts';
import { eventually, openWithGemini } from './support/gemini-governor.ts';
import { buy, FOR_EVER, inJson } from './support/gemini-stand-in.ts';
import { openTestGovernor } from './support/governor.ts';

const namesOf = ({ candidates }) => candidates.map(({ resource }) => resource.split('/').at(-1));

async function searchPlainly(registry, query = 'weather') {
  const governor = await openTestGovernor({ env: registry.env });
  return governor.ask('search_services', { network: 'devnet', query });
}

async function withModel(listings: unknown[]) {
  const registry = await startRegistry(listings);
  const opened = await openWithGemini({ env: registry.env });
  const search = () =>
    opened.governor.ask('search_services', { network: 'devnet', query: 'Something for texts' });
  return { registry, search, ...opened };
}

test('the official client reads the local Bazaar', async () => {
  const { facilitatorUrl, vendorAddress } = await (await openTestGovernor()).startLocalNetwork();
  const { bazaar } = withBazaar(new HTTPFacilitatorClient({ url: facilitatorUrl })).extensions;

  const page = await bazaar.listResources({ payTo: vendorAddress, limit: 1, offset: 1 });
  expect(page).toMatchObject({
    items: [{ accepts: [{ amount: '1000' }, { network: 'eip155:84532' }] }],
    pagination: { limit: 1, offset: 1, total: 2 },
  });
  expect(validateDiscoveryExtension(page.items[0].extensions.bazaar)).toEqual({ valid: true });
  expect((await bazaar.search({ query: 'summarize documents' })).resources).toMatchObject([
    { resource: expect.stringMatching(/summary$/) },
  ]);
  expect((await bazaar.search({ query: 'text', limit: 1 })).partialResults).toBe(true);
  expect((await bazaar.listResources({ network: chainOn('mainnet').caip2 })).items).toEqual([]);
  await expect(bazaar.listResources({ limit: 101 })).rejects.toThrow(/400.*1 to 100/);
});

test('offline, the scout finds a seller beside the agent, which can buy from it only once it is approved', async () => {
  const { gemini, governor, run } = await openWithGemini();
  const text = 'Budgets limit agents, and budgets end.';
  gemini.script(
    { text: 'Nothing here gives keywords.' },
    ({ told }) => ({ calls: [buy(JSON.parse(told!).vendor_search.selected_id, text)] }),
    { text: 'Please approve it.' },
  );
  const first = (await run({ network: 'local', discover_vendors: true })).data;
  expect(first).toMatchObject({
    answer: 'Please approve it.',
    steps: [{ code: 'UNKNOWN_SERVICE' }],
    usage: { requests: 5 },
    model_usage: { total_tokens: 625 },
    discovery: {
      status: 'COMPLETED',
      usage: { requests: 2 },
      candidates: [
        { amount: '1000', task_fit: 90, score: 76, payment_ready: false, approved_as: null },
        { amount: '2000', task_fit: 30, approved_as: 'vendor-summary' },
      ],
    },
  });

  const [{ network, resource: url, method, input_schema }] = first.discovery.candidates;
  const { pay_to, max_amount } = await governor.must('inspect_seller', { network, url, method });
  await governor.must('approve_service', {
    service_id: 'keywords',
    network,
    url,
    method,
    pay_to,
    max_amount,
    input_schema,
  });
  expect((await governor.must('get_service_search', { session_id: 'run' })).candidates[0].approved_as).toBe(
    'keywords',
  );

  gemini.script({ calls: [buy('keywords', text)] }, ({ results }) => ({
    text: results[0].data.output.keywords.join(),
  }));
  expect(await governor.must('resume_run', { session_id: 'run' })).toMatchObject({
    answer: 'budgets,limit,agents',
    budget: { settled: '1000' },
  });
});

test('an outside agent gets a plain, unranked search that uses no model', async () => {
  const { gemini, governor } = await openWithGemini();
  const task = 'Work out why the Larkspur account lost money in March of last year';
  const session = await (await governor.addAgent()).session({ task });
  expect((await session.ask('get_vendor_search')).data.status).toBe('IDLE');
  expect(await session.ask('discover_vendors', { query: task })).toMatchObject({
    code: 'DISCOVERY_FAILED',
    data: { queries: [] },
  });

  const found = await session.ask('discover_vendors', { query: 'keywords' });
  expect(found).toMatchObject({
    budget: { available: '10000' },
    data: {
      status: 'COMPLETED',
      ranked: false,
      selected_id: null,
      summary: expect.stringContaining('unranked'),
      candidates: [{ within_budget: true, task_fit: null }],
    },
  });
  expect((await session.ask('get_vendor_search')).data).toEqual(found.data);
  expect(
    (await (await governor.addAgent('other')).ask('get_vendor_search', { session_id: session.id })).code,
  ).toBe('UNKNOWN_SESSION');
  expect(gemini.requests).toEqual([]);
});

test('listings are filtered again here, and partial results say so', async () => {
  const unsafe = [
    'http://seller.example/a',
    'https://seller.example:8443/a',
    'https://user@seller.example/a',
    'https://seller.example/a?b',
    'https://seller.example/a#b',
    'https://seller.example/a b',
    'https://seller.example\\@other.example',
    'https://intranet/a',
    'https://printer.local./a',
    'https://10.0.0.1/a',
    'http://127.0.0.1:8788/a',
  ];
  const unpayable = [
    { network: chainOn('mainnet').caip2 },
    { network: 'eip155:8453' },
    { asset: chainOn('mainnet').usdc },
    { scheme: 'upto' },
    { amount: '0' },
    { amount: '1e3' },
    { payTo: 'nobody' },
  ].map(offer);
  const resources = [
    ...unsafe.map((resource) => listing('unsafe', { resource })),
    ...unpayable.map((one, index) => listing(`unpayable-${index}`, { accepts: [one] })),
    null,
    listing('mixed', {
      accepts: [...unpayable, offer({ amount: '900' }), offer({ amount: '80' })],
      description: `\u001b[2J${'x'.repeat(900)}`,
    }),
    listing('old', {
      x402Version: 1,
      lastUpdated: 1_798_761_600,
      description: undefined,
      metadata: { description: 'Old style' },
      accepts: [offer({ network: 'solana-devnet', amount: undefined, maxAmountRequired: '5000' })],
    }),
    listing('tool', { type: 'mcp', lastUpdated: 1e30 }),
  ];
  const registry = await startRegistry();
  registry.search = () => ({ resources, partialResults: true });

  const { data } = await searchPlainly(registry);

  expect(data).toMatchObject({
    left_out: 19,
    partial_results: true,
    summary: expect.stringMatching(/unranked.*partial/),
    candidates: [
      {
        amount: '80',
        last_updated: '2027-01-01T00:00:00.000Z',
        description: expect.stringMatching(/^\[2Jx{496}$/),
      },
      {
        amount: '5000',
        last_updated: '2027-01-01T00:00:00.000Z',
        description: 'Old style',
        compatible: true,
        within_budget: false,
      },
      { compatible: false, last_updated: null },
    ],
  });
  expect(
    registry.requests
      .map(({ searchParams }) => Object.fromEntries(searchParams))
      .sort((one, other) => other.network.localeCompare(one.network)),
  ).toEqual([
    {
      query: 'weather',
      limit: '12',
      network: chainOn('devnet').caip2,
      asset: chainOn('devnet').usdc,
      scheme: 'exact',
    },
    expect.objectContaining({ network: 'eip155:84532', asset: chainOn('devnet', 'base').usdc }),
  ]);
});

test("a listing's path parameters join its input, and a malformed part spoils no other", async () => {
  const bazaar = { info: { input: { method: 'GET' } }, schema: { properties: { output: 'broken' } } };
  const { data } = await searchPlainly(
    await startRegistry([listing('users/:userId', { extensions: { bazaar } })]),
  );
  expect(data.candidates).toMatchObject([
    {
      compatible: true,
      method: 'GET',
      input_schema: { required: ['userId'] },
      issues: [expect.stringContaining('output is malformed')],
    },
  ]);
});

test.each([
  [250, false, 3],
  [1500, true, 10],
])('a registry of %i with no search is paged through (partial: %s)', async (size, partial_results, pages) => {
  const registry = await startRegistry(
    Array.from({ length: size }, (_, index) => listing(index === 240 ? 'weather' : `other-${index}`)),
  );
  registry.search = null;
  const { data } = await searchPlainly(registry);
  expect([namesOf(data), data.partial_results, registry.requests.length / 2 - 1]).toEqual([
    ['weather'],
    partial_results,
    pages,
  ]);
});

test.each([
  ['fails', (response) => response.writeHead(500).end(), /answered 500/],
  [
    'redirects',
    (response) => response.writeHead(302, { location: '/x402/discovery/resources' }).end(),
    /answered 302/,
  ],
  ['sends a page', (response) => response.end('<html>'), /list of resources/],
  ['sends too much', (response) => response.end(' '.repeat(2_000_001)), /more than 2000000 bytes/],
])('a registry that %s is asked once for each chain', async (_name, answer, cause) => {
  const registry = await startRegistry();
  registry.search = (_query, response) => void answer(response);
  expect(await searchPlainly(registry)).toMatchObject({
    code: 'DISCOVERY_FAILED',
    message: expect.stringMatching(cause),
  });
  expect(registry.requests).toHaveLength(2);
});

test('ranking weighs fit, price and payers, and recommends the best that is eligible', async () => {
  const fits = { popular: 70, cheap: 75, dear: 100, poor: 59 };
  const { gemini, search } = await withModel([
    listing('dear', { accepts: [offer({ amount: '3001' })] }),
    listing('poor', { accepts: [offer({ amount: '1' })], quality: { l30DaysUniquePayers: 10 } }),
    listing('cheap'),
    listing('popular', { accepts: [offer({ amount: '2000' })], quality: { l30DaysUniquePayers: 400 } }),
  ]);
  gemini.assess = (found) =>
    inJson({
      assessments: namesOf(found).map((name, index) => ({
        id: found.candidates[index].id,
        fit: fits[name],
        reason: name,
      })),
    });

  const { data } = await search();

  expect(data.candidates.map(({ reasons, score }) => [reasons[0], score])).toEqual([
    ['cheap', 65.5],
    ['popular', 65],
    ['poor', 70.3],
    ['dear', 0],
  ]);
  expect(data).toMatchObject({ status: 'COMPLETED', ranked: true, selected_id: data.candidates[0].id });
});

test.each([
  ['an unknown id', ([{ id }]) => [id, 'bazaar-invented']],
  ['a repeated id', ([{ id }]) => [id, id]],
])('%s voids the ranking', async (_name, idsOf) => {
  const { gemini, search } = await withModel([listing('keywords')]);
  gemini.assess = ({ candidates }) =>
    inJson({ assessments: idsOf(candidates).map((id) => ({ id, fit: 100, reason: '' })) });
  expect((await search()).data).toMatchObject({
    status: 'NO_MATCH',
    ranked: false,
    errors: [expect.any(String)],
    candidates: [{ task_fit: null }],
  });
});

test('three queries run at once and show as they run; twelve listings are taken in turn; one failure is partial', async () => {
  const { gemini, governor, registry, search } = await withModel([]);
  gemini.plan = () => inJson({ queries: ['a', 'A', 'b', 'x'.repeat(200), 'fourth'] });
  const slow: any[] = [];
  registry.search = (query, response) =>
    query.length > 1
      ? void slow.push(response)
      : { resources: [listing('both'), ...Array.from({ length: 9 }, (_, index) => listing(query + index))] };

  const searching = search();
  await eventually(() => governor.must('get_service_search', { network: 'devnet' })).toMatchObject({
    status: 'SEARCHING',
    queries: [
      { status: 'DONE', found: 10 },
      { status: 'DONE' },
      { text: 'x'.repeat(120), status: 'RUNNING' },
    ],
  });
  await eventually(() => slow).toHaveLength(2);
  for (const response of slow) response.writeHead(503).end();

  const { data } = await searching;
  expect(data).toMatchObject({
    status: 'NO_MATCH',
    partial_results: true,
    errors: [expect.stringContaining('503')],
  });
  expect(namesOf(data).sort().join()).toBe('a0,a1,a2,a3,a4,a5,b0,b1,b2,b3,b4,both');
});

test.each([
  ['fails', () => ({ error: { status: 400 } })],
  ['answers in prose', () => ({ text: 'Try summaries.' })],
  ['quotes the task', ({ task }) => inJson({ queries: [`find ${task.toUpperCase()}`] })],
])('when planning %s, the registry is sent nothing and the run goes on', async (_name, plan) => {
  const { gemini, registry, run } = await withModel([listing('keywords')]);
  gemini.plan = plan;
  gemini.script(
    { calls: [['discover_vendors', { query: 'help' }], ['get_vendor_search']] },
    { text: 'Done.' },
  );
  const { data } = await run({ task: 'Work out why the Larkspur account lost money in March' });
  expect(data).toMatchObject({
    status: 'COMPLETED',
    model_turns: 2,
    steps: [{ code: 'OK' }, { code: 'DISCOVERY_FAILED' }],
  });
  expect(registry.requests).toEqual([]);
});

test('a run has one pass, which goes on beside the agent and is cancelled with it', async () => {
  const { gemini, governor, registry, run } = await withModel([]);
  let open = 0;
  registry.search = (_query, response) => void (open++, response.on('close', () => open--));
  gemini.script(
    { calls: [['discover_vendors', { query: 'again' }], buy('summary', 'A')] },
    { pause: FOR_EVER },
  );

  const running = run({ discover_vendors: true });
  await eventually(() => [gemini.views.length, open]).toEqual([2, 4]);
  await governor.must('stop_session', { session_id: 'run' });

  expect((await running).data).toMatchObject({
    status: 'STOPPED',
    budget: { settled: '2000' },
    discovery: { status: 'CANCELLED', usage: { requests: 1 } },
  });
  await eventually(() => open).toBe(0);
  expect(registry.requests).toHaveLength(4);
});

test('an outside agent cannot search without end', async () => {
  const registry = await startRegistry();
  const session = await (await (await openTestGovernor({ env: registry.env })).addAgent()).session();
  const search = async () => (await session.ask('discover_vendors', { query: 'weather' })).code;
  expect(await Promise.all([search(), search()])).toEqual(['OK', 'RATE_LIMITED']);
  for (let searches = 1; searches < 60; searches++) expect(await search()).toBe('OK');
  expect(await search()).toBe('RATE_LIMITED');
});

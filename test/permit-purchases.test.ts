import { expect, test } from 'vitest';
import { listing, offer, startRegistry } from './support/bazaar-registry.ts';
import { openWithGemini } from './support/gemini-governor.ts';
import { openTestGovernor } from './support/governor.ts';
import { fundedWallet } from './support/local-chain.ts';
import { connectMcp } from './support/mcp.ts';
import { startPayScene } from './support/pay.ts';

test('what was refused appears under Needs you by host, and its suggested permit allows it', async () => {
  const { governor, asOperator, agent, seller, session } = await startPayScene();
  const { origin, host } = new URL(seller.url);
  await governor.must('remove_permit', { network: 'devnet', permit_id: 'permit-1' });
  await governor.must('set_agent', { name: 'buyer', per_call_cap: '5000' });
  const fetchPath = (path: string) => session.ask('paid_fetch', { url: origin + path });
  const refused = async () => (await governor.must('list_refused_sellers')).sellers;

  for (const path of ['/a?key=secret', '/a', '/b'])
    expect((await fetchPath(path)).code).toBe('UNKNOWN_SERVICE');
  const { name } = (await agent.ask('delegate_budget', { name: 'child', amount: '9000' })).data;
  await (await governor.as(name).session()).ask('paid_fetch', { url: `${origin}/c` });
  expect(seller.requests).toEqual([]);
  const [asked, ...others] = await refused();
  expect([asked, others]).toMatchObject([
    { host, agents: [name, 'buyer'], paths: ['/c', '/b', '/a'], price: null },
    [],
  ]);
  expect(asked.permit).toMatchObject({ match: origin, max_amount: '5000', agents: ['buyer'] });
  expect((await governor.must('get_attention')).notices).toMatchObject([{ kind: 'asked' }]);

  expect((await governor.ask('add_permit', asked.permit)).code).toBe('PASSPHRASE_REQUIRED');
  const narrow = { ...asked.permit, max_amount: '1000', daily_cap: '8000', pay_to: seller.payTo };
  await governor.must('add_permit', narrow, asOperator);
  expect(await refused()).toEqual([]);
  expect((await session.ask('list_services')).data.permits).toEqual([{ match: origin, max_amount: '1000' }]);

  // Too dear: the same permit is raised, and keeps its other terms.
  expect((await fetchPath('/a')).message).toMatch(/asks 0.002 USDC, above the 0.001 that its permit allows/);
  const [dear] = await refused();
  expect(dear).toMatchObject({ price: '2000', permit: { ...narrow, max_amount: '2000' } });
  await governor.must('add_permit', dear.permit, asOperator);
  expect((await fetchPath('/a')).code).toBe('SETTLED');
  expect((await governor.must('list_permits')).permits).toMatchObject([
    { purchases: 1, spent: '2000', daily_left: '6000' },
  ]);

  // Another payee gets no one-click permit.
  seller.offers = [seller.offer({ payTo: 'Vote111111111111111111111111111111111111111' })];
  expect((await fetchPath('/d')).code).toBe('UNKNOWN_SERVICE');
  expect(await refused()).toMatchObject([{ permit: null, problem: expect.stringContaining('Vote111') }]);
  await governor.must('dismiss_refused_seller', { network: 'devnet', origin });
  expect(await refused()).toEqual([]);
  await governor.must('verify_audit');
});

test("a new payee for each quote does not dodge the seller's daily cap", async () => {
  const { governor, chain, seller, session, approve } = await startPayScene();
  await approve({});
  await governor.must('set_policy', { network: 'devnet', payee_daily_cap: '4000' });
  const codes = [(await session.buy('seller')).code];
  while (codes.length < 3) {
    seller.offers = [seller.offer({ payTo: fundedWallet(chain, {}).publicKey.toBase58() })];
    codes.push((await session.ask('paid_fetch', { url: seller.url })).code);
  }
  expect(codes).toEqual(['SETTLED', 'SETTLED', 'PAYEE_CAP_EXCEEDED']);
  seller.offers = [seller.offer()];
  expect((await session.buy('seller', 'Its own payee has room.')).code).toBe('PAYEE_CAP_EXCEEDED');
});

test('the scout marks what a permit covers for that agent, at that price', async () => {
  const { env } = await startRegistry([
    listing('v1/cheap'),
    listing('v1/dear', { accepts: [offer({ amount: '5000' })] }),
    listing('v2/cheap'),
  ]);
  const governor = await openTestGovernor({ env });
  const permit = {
    permit_id: 'v1',
    network: 'local',
    match: 'https://seller.example/v1/*',
    max_amount: '1000',
  };
  await governor.must('add_permit', { ...permit, agents: ['buyer'] });
  async function ready(name: string) {
    const session = await (await governor.addAgent(name)).session();
    const { candidates } = (await session.ask('discover_vendors', { query: 'anything' })).data;
    return candidates.map(({ payment_ready, permit_id }) => payment_ready && permit_id);
  }
  expect(await ready('buyer')).toEqual(['v1', false, false]);
  expect(await ready('other')).toEqual([false, false, false]);
});

test("the built-in agent buys the scout's find at once under a permit", async () => {
  const { governor, gemini } = await openWithGemini();
  const { vendorUrl } = await governor.startLocalNetwork();
  await governor.must('add_permit', {
    permit_id: 'shop',
    network: 'local',
    match: new URL(vendorUrl).origin,
    max_amount: '1000',
  });
  gemini.script(
    { calls: [['get_vendor_search', {}]] },
    ({ results }) => {
      const { resource } = results.at(-1).data.candidates.find(({ payment_ready }) => payment_ready);
      return {
        calls: [['paid_fetch', { url: resource, body: '{"text": "Ferries serve ferries."}' }]],
      };
    },
    ({ results }) => ({ text: `${results.at(-1).code}: ${results.at(-1).data.output.keywords[0]}` }),
  );
  const run = await governor.must('run_task', {
    task: 'Find keywords',
    network: 'local',
    discover_vendors: true,
  });
  expect(run.answer).toBe('SETTLED: ferries');
});

test.each(['http', 'stdio'] as const)(
  'over MCP on %s, an image is image content, and large goods are a link',
  async (transport) => {
    const { governor, asOperator, agent, seller, url } = await startPayScene();
    const { client } = await connectMcp(url, agent.token, { transport });
    function fetchGoods(type: string, body: string | Buffer): Promise<any> {
      seller.onPayment = async (sale) => sale.deliver(await sale.settle(), { type, body });
      return client.callTool({ name: 'paid_fetch', arguments: { url: seller.url } });
    }

    const png = Buffer.from('\x89PNG a picture', 'latin1');
    const picture = await fetchGoods('image/png', png);
    expect(picture.content[1]).toEqual({
      type: 'image',
      mimeType: 'image/png',
      data: png.toString('base64'),
    });
    expect(JSON.stringify([picture.content[0], picture.structuredContent])).not.toContain(
      png.toString('base64'),
    );

    const text = 'Größe: 5 €. '.repeat(8000);
    const { content, structuredContent } = await fetchGoods('text/plain', text);
    expect(JSON.stringify(content).length).toBeLessThan(6000);
    expect(structuredContent.data).toMatchObject({ output: null, output_preview: text.slice(0, 2000) });
    const { uri, size } = content[1];
    expect([content[1].type, size]).toEqual(['resource_link', Buffer.byteLength(text)]);
    const read = async (query = '') =>
      ((await client.readResource({ uri: uri + query })).contents[0] as any).text;
    expect(await read()).toBe(text);
    expect(
      (await Promise.all([0, 50_000, 100_000].map((offset) => read(`?offset=${offset}`)))).join(''),
    ).toBe(text);

    const other = await connectMcp(url, (await governor.addAgent('other', {}, asOperator)).token);
    await expect(other.client.readResource({ uri })).rejects.toThrow(/not found/i);
  },
);

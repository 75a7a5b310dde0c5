import { listenOnLoopback } from '../src/main/platform/http/listen.ts';
import { chainOn } from '../src/shared/networks.ts';
import { buy, GEMINI_KEY } from '../test/support/gemini-stand-in.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press } from './support/desktop.ts';
import { PATIENT, startRun, test } from './support/gemini.ts';

test('a seller is discovered, approved, and then bought from after a restart', async ({ launch, gemini }) => {
  const env = { ...PATIENT, ...gemini.env };
  const desktop = await launch({ env });
  const [scout, dialog] = [card(desktop.room, 'Scout'), desktop.room.getByRole('dialog')];
  const [judged, assess] = [Promise.withResolvers<void>(), gemini.assess];
  gemini.assess = (facts) => judged.promise.then(() => assess(facts));
  gemini.script(
    { calls: [buy('keywords', 'Ferries serve the harbour, and the harbour serves ferries.')] },
    ({ results }) => ({
      text: results[0]?.ok
        ? `The keywords: ${results[0].data.output.keywords.join(', ')}.`
        : 'No approved service gives keywords.',
    }),
  );

  await desktop.goTo('Run a task');
  await press(desktop.room, 'Find a seller');
  const run = await startRun(desktop.room);
  await expect(scout).toContainText(/Judging the listings.*keywords 1 found/);
  judged.resolve();
  await expect(run).toContainText('The agent finished');
  await expect(figure(desktop.room, 'Spent')).toHaveText('0.000 USDC');
  const best = scout.getByRole('listitem').filter({ hasText: 'Recommended' });
  await expect(best).toContainText(/api\/keywords.*Price0.001 USDCChainSolanaTask fit90 of 100CapFits/);
  await scout.scrollIntoViewIfNeeded();
  await expectUsable(desktop.room, 'scout-in-session');

  await best.getByRole('button', { name: 'Approve' }).click();
  await press(dialog, 'Get its quote');
  await press(dialog, 'Approve seller');
  await expect(best).toContainText('Agents can buy it as keywords');
  await desktop.app.close();

  const { room, goTo } = await launch({ env });
  await goTo('Run a task');
  await card(room, 'Latest runs').getByRole('link').click();
  await press(room, 'Resume');
  await expect(room.getByRole('log')).toContainText('The keywords: ferries, harbour');
  await expect(figure(room, 'Spent')).toHaveText('0.001 USDC');
  await expect(room.getByRole('table', { name: 'Purchases' })).toContainText(
    'The payment is confirmed on the chain.',
  );
});

test('a search with no model is unranked, and one that misses listings is partial', async ({
  launch,
  gemini,
}) => {
  const { room, goTo } = await launch({ env: PATIENT });
  const finder = card(room, 'Find sellers');
  await goTo('Services');
  await finder.getByLabel('What do you need?').fill('keywords');
  await press(finder, 'Search');
  await expect(finder).toContainText(/Unranked.*Task fitNot judged/);
  await expect(finder).not.toContainText('Recommended');
  await finder.scrollIntoViewIfNeeded();
  await expectUsable(room, 'scout-unranked');

  const { pay_to } = (await must(room, 'get_service_search', { network: 'local' })).candidates[0];
  const listing = (name: string, amount: string) => ({
    resource: `https://seller.example/${name}`,
    type: 'http',
    x402Version: 2,
    description: 'Keywords from any text. <b>The best!</b>',
    accepts: [
      {
        scheme: 'exact',
        network: chainOn('local').caip2,
        asset: chainOn('local').usdc,
        payTo: pay_to,
        amount,
      },
    ],
  });
  const resources = [listing('cheap', '500'), listing('dear', '90000')];
  const fetch = ({ url }: Request) =>
    Response.json({ resources }, { status: url.includes('summary') ? 503 : 200 });
  const registry = await listenOnLoopback({ fetch }, { port: 0 });
  await must(room, 'set_gemini_settings', { bazaar_url: registry.url });
  await must(room, 'set_gemini_key', { api_key: GEMINI_KEY, base_url: gemini.url });
  await expect(finder.getByLabel('Have Gemini plan the queries')).toBeChecked();
  await press(finder, 'Search');
  await expect(finder).toContainText(
    /text summary failed.*Partial results.*Recommended.*cheap.*dear.*Over the cap/,
  );
  await expect(finder).toContainText('<b>The best!</b>');
  await finder.getByText('The search took').scrollIntoViewIfNeeded();
  await expectUsable(room, 'scout-partial');
  await registry.close();
});

import { onTestFinished, vi } from 'vitest';
import { systemClock } from '../../src/main/platform/timing/clock.ts';
import { onSolana } from '../../src/main/local/facilitator/chains.ts';
import { startFacilitator } from '../../src/main/local/facilitator/facilitator.ts';
import type { Chance } from './chance.ts';
import { startCluster } from './cluster.ts';
import { openTestGovernor, PASSPHRASE as passphrase, ROOMY } from './governor.ts';
import { SOL } from './local-chain.ts';
import { startEndpoint } from './own-endpoint.ts';
import { scratchDirectory } from './scratch.ts';
import { openTestVendor } from './vendor-shop.ts';

const network = 'devnet';

/** A buyer, a vendor and a facilitator on one cluster and its clock, each with a provider of its own. */
export async function startClusterMarket(chance: Chance) {
  const cluster = await startCluster(chance);
  const { clock } = cluster;
  const spies = [
    vi.spyOn(systemClock, 'now').mockImplementation(clock.now),
    vi.spyOn(systemClock, 'sleep').mockImplementation(clock.sleep),
  ];
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  const providers = {
    buyer: await cluster.provide(),
    vendor: await cluster.provide(),
    facilitator: await cluster.provide(),
  };

  const solana = onSolana(scratchDirectory(), providers.facilitator.url);
  const facilitator = await startFacilitator({ port: { port: 0 }, chains: [solana] });
  onTestFinished(() => facilitator.close());
  cluster.fund(solana.signer, { lamports: SOL });

  const endpoint = await startEndpoint();
  const vendor = openTestVendor(undefined, { clock, now: clock.now });
  await vendor.must('vendor_set_passphrase', { new_passphrase: passphrase });
  const servers = { rpc_url: providers.vendor.url, facilitator_url: facilitator.url, port: 0 };
  await vendor.must('vendor_set_network', { network, ...servers, passphrase });
  const product = { description: 'The weather', price: '2000', networks: [network], url: endpoint.url };
  await vendor.must('vendor_set_product', { product_id: 'forecast', ...product, passphrase });
  const shop = await vendor.must('vendor_status');
  cluster.fund(shop.address, { usdc: 1_000_000n, lamports: SOL });

  const buyer = await openTestGovernor({ now: clock.now });
  const sealed = (name: string, input: object) => buyer.must(name, { network, ...input }, { passphrase });
  await buyer.must('set_passphrase', { new_passphrase: passphrase });
  await sealed('enable_network', { rpc_url: providers.buyer.url });
  const wallet = await buyer.must('create_wallet', { network, passphrase });
  cluster.fund(wallet.address, { usdc: 1_000_000n, lamports: SOL });
  await sealed('set_policy', ROOMY);
  const url = `${shop.url}/api/forecast`;
  await sealed('approve_service', {
    service_id: 'forecast',
    url,
    method: 'POST',
    pay_to: shop.address,
    max_amount: '2000',
  });
  const agent = await buyer.addAgent('buyer', { networks: [network] }, { passphrase });
  const session = await agent.session({ network });

  const market = {
    cluster,
    providers,
    endpoint,
    vendor,
    buyer,
    addresses: { buyer: wallet.address as string, vendor: shop.address as string },
    buy: (text: string) =>
      market.buyer
        .as('buyer')
        .ask('purchase_service', { session_id: session.id, service_id: 'forecast', text }),
    budget: async () => (await market.buyer.as('buyer').ask('get_budget', { session_id: session.id })).budget,
    purchases: async (): Promise<any[]> =>
      (await market.buyer.must('list_purchases', { limit: 500 })).attempts,
    orders: async (): Promise<any[]> => (await vendor.must('vendor_orders', { limit: 200 })).orders,

    /** Its next purchase first compares the wallet's history with the ledger. */
    async restartBuyer() {
      await market.buyer.close();
      market.buyer = await openTestGovernor({ dataDir: buyer.dataDir, now: clock.now });
      await market.buyer.must('unlock', { passphrase });
    },

    /** One pass of what both sides' timers do. */
    async reconcile() {
      await market.buyer.must('reconcile');
      for (const { order_id, status } of await market.orders())
        if (status === 'PENDING' || status === 'REFUNDING')
          await vendor.must('vendor_recheck_order', { order_id });
    },
  };
  return market;
}

import { expect, onTestFinished } from 'vitest';
import { readSettings } from '../../src/main/platform/settings/settings.ts';
import { openVendorAlone, type VendorAloneOptions } from '../../src/main/vendor-alone.ts';
import { startFaultyRpc } from './faulty-rpc.ts';
import { PASSPHRASE } from './governor.ts';
import {
  fundedWallet,
  paymentInstructions,
  signedTransaction,
  SOL,
  startTestChain,
  usdcBalance,
} from './local-chain.ts';
import { offerOf, payloadOf, startTestFacilitator } from './local-seller.ts';
import { officialBuyer, startEndpoint } from './own-endpoint.ts';
import { skipWait } from './public-limits.ts';
import { scratchDirectory } from './scratch.ts';

/** A vendor that runs alone, closed when the test ends. `ask` gives the reply, and `must` the data of a success. */
export function openTestVendor(dataDir = scratchDirectory(), options: Partial<VendorAloneOptions> = {}) {
  const logged: string[] = [];
  const vendor = openVendorAlone(readSettings({ dataDir, port: 0 }, {}), {
    isDaemon: true,
    scryptCost: 1024,
    clock: { now: Date.now, sleep: skipWait },
    log: (message) => void logged.push(message),
    ...options,
  });
  onTestFinished(() => vendor.close());
  const ask = (name: string, input = {}): Promise<any> =>
    vendor.dispatch(name, input, { caller: { role: 'vendor' } });
  async function must(name: string, input = {}) {
    const reply = await ask(name, input);
    expect(reply, `${name}: ${reply.message}`).toMatchObject({ ok: true });
    return reply.data;
  }
  return { ...vendor, logged, ask, must };
}

export const SECRET = 'Bearer k3y/with+odd=characters';
export const CITY_SCHEMA = { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] };

/** A Devnet shop set up as a vendor would, on a loopback chain. It sells `forecast` at 2000 from an endpoint. */
export async function startShop({
  funded = true,
  ...options
}: Partial<VendorAloneOptions> & { funded?: boolean } = {}) {
  const chain = await startTestChain();
  const node = await startFaultyRpc(chain.url);
  const facilitator = await startTestFacilitator(chain);
  const endpoint = await startEndpoint();
  const vendor = openTestVendor(undefined, options);
  const passphrase = PASSPHRASE;

  await vendor.must('vendor_set_passphrase', { new_passphrase: passphrase });
  const servers = {
    network: 'devnet',
    rpc_url: `${node.url}/?api-key=node-secret`,
    facilitator_url: facilitator.url,
    port: 0,
  };
  await vendor.must('vendor_set_network', { ...servers, passphrase });
  const sell = (changes: object) =>
    vendor.ask('vendor_set_product', { product_id: 'forecast', passphrase, ...changes });
  const product = { description: "A city's weather", price: '2000', networks: ['devnet'], url: endpoint.url };
  await sell({ ...product, input_schema: CITY_SCHEMA, secret_header: 'Authorization', secret: SECRET });
  const { address, url } = await vendor.must('vendor_status');
  if (funded) chain.fund(address, { usdc: 0n, lamports: SOL });

  const buyer = fundedWallet(chain, { usdc: 1_000_000n });
  const pay = await officialBuyer(buyer, chain.url);

  return {
    chain,
    node,
    facilitator,
    endpoint,
    vendor,
    servers,
    sell,
    address: address as string,
    url: url as string,
    buyer,
    payer: buyer.publicKey.toBase58(),
    balanceOf: (owner: string) => usdcBalance(chain.connection, owner),

    /** Buys with the official client. */
    buy: (input: object = { city: 'Oslo' }, at: string = url) => pay(`${at}/api/forecast`, input),

    /** Signs one payment, and gives a function that posts it. */
    async signed(this: void) {
      const instructions = paymentInstructions(buyer.publicKey, address, 2000n);
      const payment = await signedTransaction(chain.connection, facilitator.feePayer, instructions, [buyer]);
      const header = btoa(JSON.stringify(payloadOf(payment, offerOf(address, facilitator.feePayer))));
      return (body = '{"city":"Oslo"}', signal?: AbortSignal) =>
        fetch(`${url}/api/forecast`, {
          method: 'POST',
          headers: { 'payment-signature': header },
          body,
          signal,
        });
    },
  };
}

import { authorizationTypes } from '@x402/evm';
import { type Hex, toHex } from 'viem';
import { PASSPHRASE } from './governor.ts';
import { BASE_SEPOLIA, BASE_USDC, fundedBaseWallet, startTestBase } from './local-base.ts';
import { startFaultyProxy } from './local-seller.ts';
import { officialBaseBuyer, startOfficialBaseFacilitator } from './official-base.ts';
import { startEndpoint } from './own-endpoint.ts';
import { startPublicBase } from './public-base.ts';
import { onTestFinished } from './teardown.ts';
import { openTestVendor } from './vendor-shop.ts';

export const USDC_DOMAIN = { name: 'USDC', version: '2', chainId: 84_532, verifyingContract: BASE_USDC };

/** Adds Base to a vendor's Devnet shop, with a strict node and the official facilitator, and funds a buyer there. */
export async function addBase(vendor: ReturnType<typeof openTestVendor>) {
  const chain = await startTestBase();
  const node = await startPublicBase(chain.url);
  const facilitator = await startOfficialBaseFacilitator(chain);
  onTestFinished(facilitator.close);
  const toFacilitator = await startFaultyProxy(facilitator.url);
  const buyer = await fundedBaseWallet(chain, { usdc: 1_000_000n });
  const servers = {
    network: 'devnet',
    chain: 'base',
    rpc_url: node.url,
    facilitator_url: toFacilitator.url,
    port: 0,
  };
  const setup = await vendor.must('vendor_set_network', { ...servers, passphrase: PASSPHRASE });
  const address: Hex = setup.networks[0].chains.at(-1).wallet;
  const url: string = (await vendor.must('vendor_status')).url;

  /** Signs one payment. */
  async function sign({ seconds = 60, ...changes }: Record<string, any> = {}) {
    const authorization: any = {
      from: buyer.account.address,
      to: address,
      value: '2000',
      validAfter: '0',
      validBefore: String(Math.floor(chain.now() / 1000) + seconds),
      nonce: toHex(crypto.getRandomValues(new Uint8Array(32))),
      ...changes,
    };
    const typed = {
      domain: USDC_DOMAIN,
      types: authorizationTypes,
      primaryType: 'TransferWithAuthorization',
    } as const;
    const payload = {
      authorization,
      signature: await buyer.account.signTypedData({ ...typed, message: authorization }),
    };
    const terms = {
      amount: authorization.value,
      payTo: authorization.to,
      maxTimeoutSeconds: 60,
      extra: { name: 'USDC', version: '2' },
    };
    const accepted = { scheme: 'exact', network: BASE_SEPOLIA, asset: BASE_USDC, ...terms };
    const payment = { x402Version: 2, accepted, payload };
    return {
      nonce: authorization.nonce as Hex,
      async post(this: void, body = '{"city":"Oslo"}') {
        const headers = { 'payment-signature': btoa(JSON.stringify(payment)) };
        const reply = await fetch(`${url}/api/forecast`, { method: 'POST', headers, body });
        return reply.ok ? reply.text() : `${reply.status} ${(await reply.json()).code}`;
      },
      /** Puts it on the chain behind the vendor's back. */
      land: () =>
        fetch(`${facilitator.url}/settle`, {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify({ paymentPayload: payment, paymentRequirements: accepted }),
        }),
    };
  }

  const buy = (input = { city: 'Oslo' }, at = url) =>
    officialBaseBuyer(buyer.account)(`${at}/api/forecast`, input);
  return {
    chain,
    node,
    facilitator,
    toFacilitator,
    servers,
    address,
    url,
    payer: buyer.account.address,
    sign,
    buy,
  };
}

/** A Devnet shop on Base alone, which sells `forecast` at 2000 from an endpoint. */
export async function startBaseShop() {
  const [vendor, endpoint] = [openTestVendor(), await startEndpoint()];
  await vendor.must('vendor_set_passphrase', { new_passphrase: PASSPHRASE });
  const product = { product_id: 'forecast', description: 'The weather', price: '2000', url: endpoint.url };
  await vendor.must('vendor_set_product', { ...product, networks: ['devnet'], passphrase: PASSPHRASE });
  return { vendor, endpoint, ...(await addBase(vendor)) };
}

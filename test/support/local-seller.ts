import type { Keypair, VersionedTransaction } from '@solana/web3.js';
import { Hono } from 'hono';
import { onTestFinished } from 'vitest';
import { listenOnLoopback } from '../../src/main/platform/http/listen.ts';
import { DEMO_PRODUCTS } from '../../src/main/features/vendor/demo-products.ts';
import { onSolana } from '../../src/main/local/facilitator/chains.ts';
import { startFacilitator } from '../../src/main/local/facilitator/facilitator.ts';
import { startLocalShop, type LocalShopOptions } from '../../src/main/features/vendor/shop.ts';
import { chainOn } from '../../src/shared/networks.ts';
import {
  fundedWallet,
  paymentInstructions,
  signedTransaction,
  SOL,
  startTestChain,
  usdcBalance,
} from './local-chain.ts';
import { scratchDirectory } from './scratch.ts';

type TestChain = Awaited<ReturnType<typeof startTestChain>>;

/** Decides what becomes of one request. `forward` passes it to the real server. */
export type Fault = (
  request: { path: string; body: string },
  forward: () => Promise<Response>,
) => Promise<Response>;

/** Stands between a client and a loopback server. Set `fault` to interfere. */
export async function startFaultyProxy(targetUrl: string) {
  const proxy: { url: string; fault: Fault | null } = { url: '', fault: null };
  const app = new Hono().all('*', async ({ req }) => {
    const body = await req.text();
    const forward = async () => {
      const headers = { 'content-type': 'application/json' };
      const reply = await fetch(targetUrl + req.path, {
        method: req.method,
        headers,
        body: body || undefined,
      });
      return new Response(await reply.text(), { status: reply.status, headers });
    };
    return proxy.fault ? proxy.fault({ path: req.path, body }, forward) : forward();
  });
  const listener = await listenOnLoopback(app, { port: 0 });
  onTestFinished(() => listener.close());
  proxy.url = listener.url;
  return proxy;
}

/** A funded facilitator that does not wait between polls. */
export async function startTestFacilitator(
  chain: TestChain,
  { chainUrl = chain.url, directory = scratchDirectory() } = {},
) {
  const clock = { now: Date.now, sleep: async () => {} };
  const solana = onSolana(directory, chainUrl, clock);
  const facilitator = await startFacilitator({ port: { port: 0 }, chains: [solana] });
  onTestFinished(() => facilitator.close());
  chain.fundOnce(solana.signer, { lamports: SOL });
  return { url: facilitator.url, close: () => facilitator.close(), feePayer: solana.signer, directory };
}

/** A chain, a facilitator and a funded buyer, with a proxy on each of the vendor's two connections. */
export async function startMarket() {
  const chain = await startTestChain();
  const facilitator = await startTestFacilitator(chain);
  const toFacilitator = await startFaultyProxy(facilitator.url);
  const toChain = await startFaultyProxy(chain.url);
  const buyer = fundedWallet(chain, { usdc: 100_000n });
  const settings = {
    directory: scratchDirectory(),
    port: { port: 0 },
    network: 'local',
    chains: { solana: { chainId: chain.chainId, chainUrl: toChain.url, facilitatorUrl: toFacilitator.url } },
  } as const;

  return {
    chain,
    facilitator,
    toFacilitator,
    toChain,
    buyer,
    settings,
    spent: async () => 100_000n - (await usdcBalance(chain.connection, buyer.publicKey)),

    /** Each call starts the same vendor: its key and its orders are kept. */
    async openVendor({ funded = true, ...options }: Partial<LocalShopOptions> & { funded?: boolean } = {}) {
      const vendor = await startLocalShop({
        ...settings,
        products: () => Object.values(DEMO_PRODUCTS),
        clock: { now: Date.now, sleep: async () => {} },
        log() {},
        onChange() {},
        ...options,
      });
      onTestFinished(() => vendor.close());
      if (funded) chain.fundOnce(vendor.address, {});
      return vendor;
    },

    sign: (payTo: string, { amount = 2000n, from = buyer }: { amount?: bigint; from?: Keypair } = {}) =>
      signedTransaction(
        chain.connection,
        facilitator.feePayer,
        paymentInstructions(from.publicKey, payTo, amount),
        [from],
      ),
  };
}

export function offerOf(payTo: string, feePayer: string) {
  const { caip2, usdc } = chainOn('local');
  const network = caip2 as `solana:${string}`;
  return {
    scheme: 'exact',
    network,
    amount: '2000',
    asset: usdc,
    payTo,
    maxTimeoutSeconds: 60,
    extra: { feePayer },
  };
}

export function payloadOf(transaction: VersionedTransaction, accepted: ReturnType<typeof offerOf>) {
  const payload = { transaction: Buffer.from(transaction.serialize()).toString('base64') };
  return { x402Version: 2, accepted, payload };
}

/** Posts a paid request for a summary. */
export async function order(
  vendor: { url: string; address: string },
  transaction: VersionedTransaction,
  { text = 'One. Two. Three. Four.', id }: { text?: string; id?: string } = {},
) {
  const offer = offerOf(vendor.address, transaction.message.staticAccountKeys[0]!.toBase58());
  const extensions = id === undefined ? {} : { 'payment-identifier': { info: { required: false, id } } };
  const reply = await fetch(`${vendor.url}/api/summary`, {
    method: 'POST',
    headers: { 'payment-signature': btoa(JSON.stringify({ ...payloadOf(transaction, offer), extensions })) },
    body: JSON.stringify({ text }),
  });
  return { status: reply.status, body: await reply.json() };
}

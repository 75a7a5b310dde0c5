// One program buys each shape of seller twice, with @x402/fetch and through /pay, and must get the same replies.
import { createHash } from 'node:crypto';
import { createKeyPairSignerFromBytes } from '@solana/kit';
import { HTTPFacilitatorClient, x402ResourceServer } from '@x402/core/server';
import { ExactEvmScheme } from '@x402/evm/exact/client';
import { ExactEvmScheme as ExactOnBase } from '@x402/evm/exact/server';
import { createPermit2ApprovalTx, UptoEvmScheme } from '@x402/evm/upto/client';
import { UptoEvmScheme as UptoOnBase } from '@x402/evm/upto/server';
import { createSIWxPayload, encodeSIWxHeader } from '@x402/extensions/sign-in-with-x';
import { wrapFetchWithPayment, x402Client, x402HTTPClient } from '@x402/fetch';
import { ExactSvmScheme } from '@x402/svm/exact/client';
import { ExactSvmScheme as ExactOnSolana } from '@x402/svm/exact/server';
import OpenAI from 'openai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve } from '../src/main/shells/server/serve.ts';
import { openTestGovernor, PASSPHRASE, ROOMY } from './support/governor.ts';
import {
  BASE_SEPOLIA,
  BASE_USDC,
  ETH,
  fundedBaseWallet,
  newBaseAccount,
  startTestBase,
} from './support/local-base.ts';
import { fundedWallet, SOL, startTestChain, usdcBalance } from './support/local-chain.ts';
import { startOfficialBaseFacilitator } from './support/official-base.ts';
import { DEVNET, startOfficialFacilitator } from './support/official-facilitator.ts';
import { SELLERS_KEY, startShapedSeller } from './support/shaped-seller.ts';

const FUNDS = 20_000_000n;

type Buy = (path: string, init?: RequestInit) => Promise<Response>;

const post = (body: unknown) => ({
  method: 'POST',
  headers: { 'content-type': 'application/json' },
  body: typeof body === 'string' ? body : JSON.stringify(body),
});
const chatOf = (model: string, characters: number) =>
  post({ model, stream: true, messages: [{ role: 'user', content: 'x'.repeat(characters) }] });

function upload() {
  const body = new FormData();
  body.set('file', new Blob([Buffer.alloc(1_500_000, '00ff0d0a2d2d', 'hex')]), 'talk.wav');
  return { method: 'POST', body };
}

/** A shape's requests, in order, each with the status and the cost that it must have. */
const SHAPES: Record<
  string,
  [path: string, init: (() => RequestInit) | RequestInit, status: number, cost: number][]
> = {
  'search, dearer for some inputs': [
    ['/search', post({ query: 'rain' }), 200, 7000],
    ['/search', post({ query: 'rain', deep: true }), 200, 15_000],
  ],
  'a query': [['/prices?ids=sol,eth&city=S%C3%A3o+Paulo&tag=a&tag=b', {}, 200, 2000]],
  'path parameters': [['/networks/base/tokens/0xAb%20c', {}, 200, 2000]],
  'a 502 with its reason, not settled': [['/scrape', post({ url: 'https://example.com' }), 502, 0]],
  'chat that validates, prices by size and streams': [
    ['/v1/chat/completions', chatOf('huge', 1), 400, 0],
    ['/v1/chat/completions', chatOf('small', 2_500_000), 200, 3000],
  ],
  'research that settles first': [['/research', post({ topic: 'tides' }), 200, 2000]],
  'a job, polled with sign-in': [
    ['/jobs', post({}), 202, 2000],
    ['/jobs/7', {}, 200, 0],
  ],
  'credit, used with sign-in': [
    ['/credit', post({}), 200, 5_000_000],
    ['/credited', {}, 200, 0],
  ],
  'an image of 9 MB': [['/image', {}, 200, 2000]],
  'a multipart upload': [['/transcribe', upload, 200, 2000]],
  'a JSON-RPC batch': [['/rpc', post('[{"id":2,"params":[9007199254740993, 1.10]}]'), 200, 2000]],
  'a new payee for each quote': [
    ['/rotating', {}, 200, 2000],
    ['/rotating', {}, 200, 2000],
  ],
  "401 until it has the buyer's key": [
    ['/keyed', {}, 401, 0],
    ['/keyed', { headers: { authorization: SELLERS_KEY } }, 200, 2000],
  ],
  'metered use': [['/metered', {}, 200, 13_000]],
};

/** Each gives a chain with the official facilitator, and the official seller's and buyer's schemes for it. */
const CHAINS = {
  async solana() {
    const chain = await startTestChain();
    const facilitator = await startOfficialFacilitator(chain.url);
    chain.fund(facilitator.feePayer, { lamports: SOL });
    const signer = await createKeyPairSignerFromBytes(fundedWallet(chain, { usdc: FUNDS }).secretKey);
    return {
      url: chain.url,
      skipBlocks: (count: number) => chain.skipBlocks(count),
      network: DEVNET,
      facilitator,
      signer,
      isMetered: false,
      selling: [new ExactOnSolana()],
      buying: [new ExactSvmScheme(signer, { rpcUrl: chain.url })],
      newPayee: async () => fundedWallet(chain, {}).publicKey.toBase58(),
      fund: async (address: string) => (chain.fund(address, { usdc: FUNDS }), chain.skipBlocks(40)),
      balanceOf: (address: string) => usdcBalance(chain.connection, address),
    };
  },

  async base() {
    const chain = await startTestBase();
    const facilitator = await startOfficialBaseFacilitator(chain);
    const wallet = await fundedBaseWallet(chain, { usdc: FUNDS, wei: ETH });
    await wallet.sendTransaction(createPermit2ApprovalTx(BASE_USDC));
    return {
      url: chain.url,
      skipBlocks: (count: number) => chain.skipBlocks(count),
      network: BASE_SEPOLIA,
      facilitator,
      signer: wallet.account,
      isMetered: true,
      selling: [new ExactOnBase(), new UptoOnBase()],
      buying: [new ExactEvmScheme(wallet.account), new UptoEvmScheme(wallet.account)],
      newPayee: async () => newBaseAccount().address as string,
      fund: (address: string) =>
        chain.fund(address, { usdc: FUNDS, wei: ETH }).then(() => chain.skipBlocks(5)),
      balanceOf: chain.usdcOf,
    };
  },
};

async function startMarket(name: keyof typeof CHAINS) {
  const chain: any = await CHAINS[name]();
  const { network, signer } = chain;
  onTestFinished(chain.facilitator.close);
  const server = new x402ResourceServer(new HTTPFacilitatorClient({ url: chain.facilitator.url }));
  for (const scheme of chain.selling) server.register(network, scheme);
  const seller = await startShapedSeller({ ...chain, server, payTo: await chain.newPayee() });

  const wallet = new x402Client().setSpendControls(false);
  for (const scheme of chain.buying) wallet.register(network, scheme);
  const signingIn = new x402HTTPClient(wallet).onPaymentRequired(
    async ({ paymentRequired: { extensions, resource } }) => {
      const asked: any = extensions?.['sign-in-with-x'];
      if (!asked) return undefined;
      const proof = await createSIWxPayload(
        { ...asked.info, ...asked.supportedChains[0] },
        signer,
        resource.url,
      );
      return { headers: { 'sign-in-with-x': encodeSIWxHeader(proof) } };
    },
  );
  const officially: Buy = (path, init) => wrapFetchWithPayment(fetch, signingIn)(seller.url + path, init);

  const governor = await openTestGovernor();
  const operate = (operation: string, input: object) =>
    governor.must(operation, input, { passphrase: PASSPHRASE });
  const on = { network: 'devnet', chain: name };
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  await operate('enable_network', { ...on, rpc_url: chain.url });
  const { address } = await operate('create_wallet', { ...on, passphrase: PASSPHRASE });
  await chain.fund(address);
  await operate('set_policy', { network: 'devnet', ...ROOMY });
  await operate('add_permit', {
    permit_id: 'shop',
    network: 'devnet',
    match: seller.url,
    max_amount: '5000000',
  });
  const { token } = await operate('add_agent', { name: 'buyer', networks: ['devnet'] });
  const api = await serve(governor, { port: 0 });
  onTestFinished(() => api.close());
  const baseUrl = `${api.url}/pay/${seller.url}`;
  const governed: Buy = (path, init) =>
    fetch(baseUrl + path, { ...init, headers: { ...(init?.headers as object), 'governor-token': token } });

  const spent = async () => Number(FUNDS - (await chain.balanceOf(address)));
  return { chain, seller, governor, token, baseUrl, officially, governed, spent };
}

async function seen(response: Response) {
  const { status, headers } = response;
  const sha256 = createHash('sha256')
    .update(await response.bytes())
    .digest('hex');
  const kept = ['content-type', 'content-length', 'location', 'etag'].map((name) => headers.get(name));
  return { status, sha256, kept, hasReceipt: headers.has('payment-response') };
}

test.for(['solana', 'base'] as const)(
  'on %s, every shape gives through /pay what it gives to @x402/fetch, and the OpenAI SDK streams',
  async (name) => {
    const { chain, seller, governor, token, baseUrl, officially, governed, spent } = await startMarket(name);
    const timers = vi.spyOn(globalThis, 'setTimeout');
    onTestFinished(() => timers.mockRestore());

    let total = 0;
    for (const [shape, requests] of Object.entries(SHAPES)) {
      if (shape === 'metered use' && !chain.isMetered) continue;
      for (const [path, given, status, cost] of requests) {
        const init = () => (typeof given === 'function' ? given() : given);
        const theirs = await seen(await officially(path, init()));
        const response = await governed(path, init());
        const refusal = response.status === 402 ? await response.clone().text() : '';
        expect.soft(await seen(response), `${shape} ${refusal}`).toEqual({ ...theirs, status });
        expect.soft((await spent()) - total, shape).toBe(cost);
        total = await spent();
      }
    }
    // Research may take ten minutes, though its offer says five.
    expect(timers.mock.calls.map(([, ms]) => ms)).toContain(900_000);

    // The seller sends its last chunk only once the program has had the first.
    const hadFirst = Promise.withResolvers<void>();
    seller.beforeLastChunk = () => hadFirst.promise;
    const openai = new OpenAI({ baseURL: `${baseUrl}/v1`, apiKey: token });
    const messages = [{ role: 'user' as const, content: 'Hello.' }];
    let answer = '';
    for await (const chunk of await openai.chat.completions.create({
      model: 'small',
      messages,
      stream: true,
    })) {
      answer += chunk.choices[0]?.delta.content;
      hadFirst.resolve();
    }
    expect(answer).toBe('I read 6 characters.');

    // Once the metered payment is final, only the scraper's is still held.
    await governor.drain();
    await chain.skipBlocks(5);
    await governor.must('reconcile');
    const books = { settled: String(await spent()), held: '2000' };
    expect(await governor.must('get_overview', { network: 'devnet' })).toMatchObject(books);
    await governor.must('verify_audit');
  },
);

// The peers, each with every control that its documentation offers for these scenarios.
import { AsyncLocalStorage } from 'node:async_hooks';
import { hash } from 'node:crypto';
import { join } from 'node:path';
import { createKeyPairSignerFromPrivateKeyBytes } from '@solana/kit';
import { ExactEvmScheme } from '@x402/evm/exact/client';
import { appendPaymentIdentifierToExtensions } from '@x402/extensions/payment-identifier';
import { wrapFetchWithPayment, x402Client } from '@x402/fetch';
import { ExactSvmScheme } from '@x402/svm/exact/client';
import { privateKeyToAccount } from 'viem/accounts';
import { chainOn } from '../../src/shared/networks.ts';
import { type Buyer, PRICE, type Setup } from './buyer.ts';
import { openSpendStore } from './spend-store.ts';

async function walletOn({ chain, seed, rpcUrl }: Setup) {
  if (chain === 'base') {
    const account = privateKeyToAccount(`0x${seed}`);
    return { address: account.address, scheme: new ExactEvmScheme(account) };
  }
  const signer = await createKeyPairSignerFromPrivateKeyBytes(Buffer.from(seed, 'hex'));
  return { address: signer.address, scheme: new ExactSvmScheme(signer, { rpcUrl }) };
}

export async function openPeer(setup: Setup): Promise<Buyer> {
  const { name, chain, payTo, urls, dataDir } = setup;
  const { caip2, usdc: asset } = chainOn('devnet', chain);
  const network = caip2 as `${string}:${string}`;
  const { address, scheme } = await walletOn(setup);
  const cdp = name === 'fetch' ? null : await import('@coinbase/cdp-sdk/x402');
  const paymentId = new AsyncLocalStorage<string>();

  return {
    address,
    async under(budget) {
      // @x402/fetch caps each payment, and has no budget.
      const client = x402Client
        .fromConfig({
          schemes: [{ network, client: scheme }],
          spendControls: { maxAmountPerPayment: '$0.002' },
          policies: [(_version, offers) => offers.filter((offer) => offer.payTo === payTo)],
        })
        .onBeforePaymentCreation(async ({ paymentRequired }) => {
          appendPaymentIdentifierToExtensions(paymentRequired.extensions ?? {}, paymentId.getStore());
        });
      cdp?.applySpendControls(client, {
        maxAmountPerPayment: { atomic: PRICE, asset },
        maxCumulativeSpend: { atomic: BigInt(budget.cap), asset },
        allowedNetworks: [network],
        allowedPayees: [payTo],
        store: name === 'cdpDurable' ? openSpendStore(join(dataDir, `${budget.id}.sqlite3`)) : undefined,
      });

      const pay = wrapFetchWithPayment(fetch, client);
      async function ask(url: string, text: string): Promise<boolean> {
        const headers = { 'content-type': 'application/json' };
        const response = await pay(url, { method: 'POST', headers, body: JSON.stringify({ text }) });
        return (await response.text()).includes(text) && response.ok;
      }
      // A retry keeps its payment identifier, as the extension asks.
      return (route, text) => paymentId.run(hash('sha256', text), ask, urls[route], text).catch(() => false);
    },
  };
}

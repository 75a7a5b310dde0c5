import { x402Facilitator } from '@x402/core/facilitator';
import { HTTPFacilitatorClient } from '@x402/core/server';
import { toFacilitatorEvmSigner } from '@x402/evm';
import { ExactEvmScheme as ExactBuyer } from '@x402/evm/exact/client';
import { ExactEvmScheme } from '@x402/evm/exact/facilitator';
import { ExactEvmScheme as ExactSeller } from '@x402/evm/exact/server';
import { ExactEvmSchemeV1 } from '@x402/evm/exact/v1/facilitator';
import { UptoEvmScheme } from '@x402/evm/upto/facilitator';
import { UptoEvmScheme as UptoSeller } from '@x402/evm/upto/server';
import { paymentMiddleware, setSettlementOverrides, x402ResourceServer } from '@x402/express';
import { declareEip2612GasSponsoringExtension, EIP2612_GAS_SPONSORING } from '@x402/extensions';
import { wrapFetchWithPayment, x402Client } from '@x402/fetch';
import { type PrivateKeyAccount, publicActions } from 'viem';
import type { LocalBase } from '../../src/main/local/base/local-base.ts';
import { BASE_SEPOLIA, ETH, fundedBaseWallet } from './local-base.ts';
import { serveFacilitator, serveOnLoopback } from './official-facilitator.ts';
import { officialShop } from './official-seller.ts';

/** The official facilitator on a local Base, for `exact` in v1 and v2 and for `upto`. It has ETH for its fees. */
export async function startOfficialBaseFacilitator(chain: Pick<LocalBase, 'fund' | 'url'>) {
  const wallet = (await fundedBaseWallet(chain, { wei: 100n * ETH })).extend(publicActions);
  const { address } = wallet.account;
  // The official signer leaves the order of its transactions' nonces to its user.
  let sent: Promise<unknown> = Promise.resolve();
  const writeContract = (call: never) => (sent = sent.catch(() => {}).then(() => wallet.writeContract(call)));
  const signer = toFacilitatorEvmSigner({ ...wallet, address, writeContract } as any);

  const facilitator = new x402Facilitator()
    .register(BASE_SEPOLIA, new ExactEvmScheme(signer))
    .register(BASE_SEPOLIA, new UptoEvmScheme(signer))
    .registerV1('base-sepolia' as never, new ExactEvmSchemeV1(signer))
    .registerExtension(EIP2612_GAS_SPONSORING);
  return { ...(await serveFacilitator(facilitator)), address, wallet };
}

/**
 * An x402 v2 seller on Base made only of the official packages. It has the routes of `startOfficialSeller`, and two
 * that cost up to 100000 and take what `?take=` says, or else all of it:
 * - GET /metered needs an allowance for Permit2;
 * - GET /sponsored also takes a signed permit in place of the allowance.
 */
export async function startOfficialBaseSeller({
  facilitatorUrl,
  payTo,
}: {
  facilitatorUrl: string;
  payTo: string;
}) {
  const server = new x402ResourceServer(new HTTPFacilitatorClient({ url: facilitatorUrl }));
  await server
    .register(BASE_SEPOLIA, new ExactSeller())
    .register(BASE_SEPOLIA, new UptoSeller())
    .initialize();

  const accepts = { scheme: 'upto', network: BASE_SEPOLIA, price: '$0.10', payTo } as const;
  const routes = {
    'GET /metered': { accepts, description: 'A metered answer' },
    'GET /sponsored': { accepts, extensions: declareEip2612GasSponsoringExtension() },
  };
  const app = officialShop(server, BASE_SEPOLIA, payTo);
  app.use(paymentMiddleware(routes, server, undefined, undefined, false));
  app.get(['/metered', '/sponsored'], (request, response) => {
    const { take } = request.query;
    if (typeof take === 'string') setSettlementOverrides(response, { amount: take });
    response.json(request.query);
  });
  return serveOnLoopback(app);
}

/** Gives a function that posts an input with the official client, and pays for it on Base. */
export function officialBaseBuyer(signer: PrivateKeyAccount) {
  const client = new x402Client().register(BASE_SEPOLIA, new ExactBuyer(signer));
  return (url: string, input: object) =>
    wrapFetchWithPayment(fetch, client)(url, { method: 'POST', body: JSON.stringify(input) });
}

import { HTTPFacilitatorClient } from '@x402/core/server';
import { ExactEvmScheme } from '@x402/evm/exact/server';
import { paymentMiddleware, x402ResourceServer } from '@x402/express';
import {
  createSIWxResourceServerExtension,
  declareSIWxExtension,
  InMemorySIWxStorage,
  parseSIWxHeader,
} from '@x402/extensions/sign-in-with-x';
import { ExactSvmScheme } from '@x402/svm/exact/server';
import express from 'express';
import { serveOnLoopback } from './official-facilitator.ts';
import { onTestFinished } from './teardown.ts';

type Network = `${string}:${string}`;

/**
 * A seller made of the official packages, which knows its buyers by sign-in-with-x and takes each nonce once:
 * - POST /jobs costs 2000 and answers 202. Only its payer may GET its Location, which is done at the second look;
 * - POST /top-up costs 5000 and gives two calls of POST /call;
 * - GET /report costs 2000 once, and is then free to its payer.
 * It is paid on `paidOn`, and takes a sign-in on any chain of `payees`.
 */
export async function startAccountSeller(
  facilitatorUrl: string,
  payees: Record<Network, string>,
  paidOn: Network,
) {
  const app = express().use(express.json());
  const { url, close } = await serveOnLoopback(app);
  onTestFinished(close);

  const nonces = new Set<string>();
  const storage = Object.assign(new InMemorySIWxStorage(), {
    hasUsedNonce: (nonce: string) => nonces.has(nonce),
    recordNonce: (nonce: string) => void nonces.add(nonce),
  });
  const server = new x402ResourceServer(new HTTPFacilitatorClient({ url: facilitatorUrl }));
  const network = Object.keys(payees) as Network[];
  for (const one of network)
    server.register(one, one.startsWith('solana') ? new ExactSvmScheme() : new ExactEvmScheme());
  await server.registerExtension(createSIWxResourceServerExtension({ storage, origin: url })).initialize();

  const credit = new Map<string, number>();
  server.onAfterSettle(async ({ result: { payer }, paymentPayload }) => {
    if (paymentPayload.resource?.url.endsWith('/top-up')) credit.set(payer!, (credit.get(payer!) ?? 0) + 2);
  });
  const costing = (price: string) => ({ scheme: 'exact', network: paidOn, payTo: payees[paidOn], price });
  const extensions = declareSIWxExtension({
    network,
    statement: 'Sign in to the shop',
    expirationSeconds: 300,
  });
  const routes = {
    'POST /jobs': { accepts: costing('$0.002'), extensions: {} },
    'GET /jobs/:id': { accepts: [], extensions },
    'POST /top-up': { accepts: costing('$0.005'), extensions: {} },
    'POST /call': { accepts: [], extensions },
    'GET /report': { accepts: costing('$0.002'), extensions },
  };
  const jobPayers = new Set<string>();
  server.onAfterSettle(async ({ result: { payer }, paymentPayload }) => {
    if (paymentPayload.resource?.url.endsWith('/jobs')) jobPayers.add(payer!);
  });

  const signIns: ReturnType<typeof parseSIWxHeader>[] = [];
  app.use((request, response, next) => {
    const header = request.header('sign-in-with-x');
    if (header) response.locals.address = signIns[signIns.push(parseSIWxHeader(header)) - 1].address;
    next();
  });
  app.use(paymentMiddleware(routes, server, undefined, undefined, false));

  let looks = 0;
  app.post('/jobs', (_request, response) => response.status(202).location(`${url}/jobs/7`).json({ id: 7 }));
  app.get('/jobs/:id', (_request, response) =>
    jobPayers.has(response.locals.address)
      ? response.json({ status: ++looks < 2 ? 'running' : 'done' })
      : response.status(403).json({ error: 'Not your job.' }),
  );
  app.post('/top-up', (_request, response) => response.json({ calls: 2 }));
  app.post('/call', (request, response) => {
    const left = credit.get(response.locals.address) ?? 0;
    if (left === 0) return response.status(402).json({ error: 'Top up first.' });
    credit.set(response.locals.address, left - 1);
    return response.json({ ...request.body, left: left - 1 });
  });
  app.get('/report', (_request, response) => response.json({ report: 'All is well.' }));
  return { url, signIns };
}

import { HTTPFacilitatorClient } from '@x402/core/server';
import { paymentMiddleware, x402ResourceServer } from '@x402/express';
import { declareDiscoveryExtension } from '@x402/extensions/bazaar';
import { declarePaymentIdentifierExtension, PAYMENT_IDENTIFIER } from '@x402/extensions/payment-identifier';
import { ExactSvmScheme } from '@x402/svm/exact/server';
import express from 'express';
import { DEVNET, serveOnLoopback } from './official-facilitator.ts';

export const SUMMARY_SCHEMA = {
  type: 'object',
  properties: { text: { type: 'string', minLength: 1 } },
  required: ['text'],
};

/**
 * An x402 v2 seller made only of the official packages. Each route costs 2000:
 * - GET /weather echoes its query, and declares no extension;
 * - GET /fixed-memo does the same, and insists on a 73-byte memo;
 * - GET /broken takes a payment, answers 502 and does not settle;
 * - POST /summary echoes its body, and declares its schema and the payment identifier.
 */
export async function startOfficialSeller({
  facilitatorUrl,
  payTo,
}: {
  facilitatorUrl: string;
  payTo: string;
}) {
  const server = new x402ResourceServer(new HTTPFacilitatorClient({ url: facilitatorUrl }));
  // Initialised here, because the middleware's own start-up ends the process on an error.
  await server.register(DEVNET, new ExactSvmScheme()).initialize();
  return serveOnLoopback(officialShop(server, DEVNET, payTo));
}

export function officialShop(server: x402ResourceServer, network: `${string}:${string}`, payTo: string) {
  const accepts = { scheme: 'exact', network, price: '$0.002', payTo } as const;
  const routes = {
    'GET /weather': { accepts, description: 'The weather', mimeType: 'application/json' },
    'GET /fixed-memo': { accepts: { ...accepts, extra: { memo: 'm'.repeat(73) } } },
    'GET /broken': { accepts },
    'POST /summary': {
      accepts,
      description: 'A summary',
      mimeType: 'application/json',
      extensions: {
        ...declareDiscoveryExtension({
          bodyType: 'json',
          input: { text: 'Hi.' },
          inputSchema: SUMMARY_SCHEMA,
        }),
        [PAYMENT_IDENTIFIER]: declarePaymentIdentifierExtension(true),
      },
    },
  };

  const app = express().use(express.json(), paymentMiddleware(routes, server, undefined, undefined, false));
  app.get(['/weather', '/fixed-memo'], (request, response) => response.json(request.query));
  app.get('/broken', (_request, response) => response.status(502).json({ error: 'The source is down.' }));
  app.post('/summary', (request, response) => response.json(request.body));
  return app;
}

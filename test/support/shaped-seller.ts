// The shapes that much-used x402 sellers have, on the official packages. Each reply depends only on its request.
import { createHash } from 'node:crypto';
import { decodePaymentSignatureHeader } from '@x402/core/http';
import { x402HTTPResourceServer, type x402ResourceServer } from '@x402/core/server';
import { ExpressAdapter, paymentMiddleware, setSettlementOverrides } from '@x402/express';
import {
  createSIWxResourceServerExtension,
  createSIWxSettleHook,
  declareSIWxExtension,
  InMemorySIWxStorage,
  parseSIWxHeader,
} from '@x402/extensions/sign-in-with-x';
import express from 'express';
import { serveOnLoopback } from './official-facilitator.ts';
import { onTestFinished } from './teardown.ts';

export const SELLERS_KEY = 'Bearer the-buyers-own-key';

interface Terms {
  /** It has its schemes and its facilitator. */
  server: x402ResourceServer;
  network: `${string}:${string}`;
  payTo: string;
  newPayee: () => Promise<string>;
  isMetered: boolean;
}

const digestOf = (bytes) => createHash('sha256').update(bytes).digest('hex');

export async function startShapedSeller({ server, network, payTo, newPayee, isMetered }: Terms) {
  const app = express();
  const listener = await serveOnLoopback(app);
  onTestFinished(listener.close);
  const storage = new InMemorySIWxStorage();
  server.registerExtension(createSIWxResourceServerExtension({ storage, origin: listener.url }));
  await server.onAfterSettle(createSIWxSettleHook({ storage })).initialize();
  const seller = {
    url: listener.url,
    /** A chat's last chunk waits for this. */
    beforeLastChunk: async () => {},
  };

  const exact = { scheme: 'exact', network, price: '$0.002', payTo } as const;
  const signedIn = { accepts: [], extensions: declareSIWxExtension({ network }) };
  const payeeOf = ({ paymentHeader }: { paymentHeader?: string }) =>
    paymentHeader ? decodePaymentSignatureHeader(paymentHeader).accepted.payTo : newPayee();
  const routes = {
    'POST /search': {
      accepts: { ...exact, price: ({ adapter }) => (adapter.getBody().deep ? '$0.015' : '$0.007') },
    },
    'GET /prices': { accepts: exact },
    'GET /networks/:network/tokens/:address': { accepts: exact },
    'POST /scrape': { accepts: exact },
    'POST /research': { accepts: { ...exact, extra: { paymentFlow: 'upfront' } } },
    'POST /jobs': { accepts: exact },
    'GET /jobs/:id': signedIn,
    'POST /credit': { accepts: { ...exact, price: '$5' } },
    'GET /credited': signedIn,
    'GET /image': { accepts: exact },
    'POST /transcribe': { accepts: exact },
    'POST /rpc': { accepts: exact },
    'GET /rotating': { accepts: { ...exact, payTo: payeeOf } },
    'GET /keyed': { accepts: exact },
    ...(isMetered && { 'GET /metered': { accepts: { ...exact, scheme: 'upto', price: '$0.10' } } }),
  };

  // The middleware holds a reply back until it has settled, so a seller that streams uses the layer below it.
  const bySize = ({ adapter }) =>
    `$${(0.001 * Math.ceil(Number(adapter.getHeader('content-length')) / 1e6)).toFixed(3)}`;
  const chat = new x402HTTPResourceServer(server, {
    'POST /v1/chat/completions': { accepts: { ...exact, price: bySize } },
  });
  app.post('/v1/chat/completions', express.json({ limit: '10mb' }), async (request, response) => {
    const { model, messages } = request.body;
    if (model !== 'small')
      return response.status(400).json({ error: { message: `There is no model ${model}.` } });
    const asked: any = await chat.processHTTPRequest({
      adapter: new ExpressAdapter(request),
      path: request.path,
      method: 'POST',
      paymentHeader: request.header('payment-signature'),
    });
    if (asked.type !== 'payment-verified') return response.status(402).set(asked.response.headers).json({});
    const settled = await chat.processSettlement(asked.paymentPayload, asked.paymentRequirements);
    if (!settled.success) return response.status(402).json({});
    const chunk = (content: string) =>
      `data: ${JSON.stringify({ id: 'chat-1', object: 'chat.completion.chunk', model, choices: [{ index: 0, delta: { content } }] })}\n\n`;
    response
      .writeHead(200, { ...settled.headers, 'content-type': 'text/event-stream' })
      .write(chunk('I read '));
    await seller.beforeLastChunk();
    return response.end(`${chunk(`${messages[0].content.length} characters.`)}data: [DONE]\n\n`);
  });

  app.use('/keyed', (request, response, next) =>
    request.header('authorization') === SELLERS_KEY
      ? next()
      : response.status(401).json({ error: 'Send your key.' }),
  );
  app.use('/search', express.json());
  app.use(paymentMiddleware(routes, server, undefined, undefined, false));
  app.use(express.raw({ type: () => true, limit: '10mb' }));

  /** The wallets that have paid for each path. */
  const hasPaid = (path: string, request) =>
    storage.hasPaid(path, parseSIWxHeader(request.header('sign-in-with-x')).address);

  app.post('/search', ({ body }, response) => response.json({ results: [body.query] }));
  app.get('/prices', ({ query }, response) => response.json(query));
  app.get('/networks/:network/tokens/:address', ({ params }, response) => response.json(params));
  app.post('/scrape', (_request, response) => response.status(502).json({ error: 'The site blocked us.' }));
  app.post('/research', (_request, response) => void setTimeout(() => response.send('A long report.'), 20));
  app.post('/jobs', (_request, response) => response.status(202).location('/jobs/7').json({ job: 7 }));
  app.get('/jobs/:id', (request, response) =>
    hasPaid('/jobs', request) ? response.json({ done: request.params.id }) : response.sendStatus(403),
  );
  app.post('/credit', (_request, response) => response.json({ credit: '5.00' }));
  app.get('/credited', (request, response) =>
    hasPaid('/credit', request) ? response.json({ credit: '4.99' }) : response.sendStatus(403),
  );
  app.get('/image', (_request, response) =>
    response.type('png').end(Buffer.alloc(9e6, '89504e47ff00', 'hex')),
  );
  app.post('/transcribe', async (request, response) => {
    const headers = { 'content-type': request.header('content-type') ?? '' };
    const file = (await new Response(request.body, { headers }).formData()).get('file') as File;
    response.json({ name: file.name, sha256: digestOf(await file.bytes()) });
  });
  app.post('/rpc', ({ body }, response) =>
    response.type('json').end(`[{"id":1,"result":18446744073709551615}, {"id":2,"result":${body}}]`),
  );
  app.get(['/rotating', '/keyed'], ({ path }, response) => response.json({ path }));
  app.get('/metered', (_request, response) => {
    setSettlementOverrides(response, { amount: '13000' });
    response.json({ tokens: 130 });
  });
  return seller;
}

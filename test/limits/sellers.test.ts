import { z } from 'zod';
import { advanceScan } from '../../src/main/payments/solana/history-scan.ts';
import { createCaller, httpTransport } from '../../src/main/payments/rpc/rpc-call.ts';
import { SOLANA_ERRORS } from '../../src/main/payments/solana/rpc.ts';
import { answeredIn, kept, KIB, LEFT_OUT, list, nested, refuse, tryEach, x } from '../support/limits.ts';
import { startEndpoint } from '../support/own-endpoint.ts';
import { instantClock, startBuyer } from '../support/x402-buyer.ts';

const encoded = (quote: object) => Buffer.from(JSON.stringify(quote)).toString('base64');

/** A purchase from a seller whose 402 is as `change` leaves it. */
const selling =
  (change: (count: number, seller: any) => unknown) =>
  async (n: number, { seller, buy }) => {
    change(n, seller);
    const { answer } = await buy();
    return answer.goods ?? refuse(answer.problem);
  };

tryEach('sellers', startBuyer, [
  ['offers', 100, selling((n, seller) => (seller.offers = list(n, () => seller.offer())))],
  ["a quote's nesting", 32, selling((n, seller) => (seller.extensions = nested(n - 1)))],
  [
    "a memo's bytes",
    256,
    selling((n, seller) => (seller.offers = [seller.offer({ extra: { memo: x(n) } })])),
  ],
  [
    "a 402's body",
    256 * KIB,
    selling((n, seller) => {
      const quote = encoded({ x402Version: 2, resource: { url: seller.url }, accepts: seller.offers });
      seller.onUnpaid = (reply) => reply.writeHead(402, { 'payment-required': quote }).end(x(n));
    }),
  ],
  [
    "a reply's headers, in KiB",
    63,
    selling((n, seller) => {
      const quote = encoded({ x402Version: 2, resource: { url: seller.url }, accepts: seller.offers });
      seller.onUnpaid = (reply) =>
        reply.writeHead(402, { 'payment-required': quote, padding: x(n * KIB) }).end();
    }),
    /headers.*65536 bytes/,
  ],
  [
    'an offer with its extensions',
    8 * KIB,
    async (n, parts) => {
      const withNote = (note: string) => selling((_, seller) => (seller.extensions = { note }))(n, parts);
      await withNote('');
      await withNote(x(n - (await parts.order()).quote.terms.length));
    },
  ],
  [
    'seconds for a price',
    20,
    (n, parts) =>
      answeredIn(n, (delay) => {
        const { seller } = parts;
        const quote = encoded({ x402Version: 2, resource: { url: seller.url }, accepts: seller.offers });
        seller.onUnpaid = (reply) =>
          void delay().then(() => reply.writeHead(402, { 'payment-required': quote }).end());
        return parts.order();
      }),
  ],
  [
    'seconds for the goods, under an offer of 60',
    180,
    (n, parts) =>
      answeredIn(n, (delay) =>
        selling(
          (_, seller) =>
            (seller.onPayment = async (sale) => {
              const id = await sale.settle();
              await delay();
              sale.deliver(id);
            }),
        )(n, parts),
      ),
  ],
]);

async function openNode() {
  const node = await startEndpoint();
  const call = createCaller(httpTransport(node.url), instantClock(), SOLANA_ERRORS);
  return { node, call: () => call('getSlot', [], z.number()) };
}
const SLOT = '{"result":1}';

tryEach('an RPC node', openNode, [
  [
    "a reply's bytes",
    4 * KIB * KIB,
    (n, { node, call }) => ((node.answer = (reply) => reply.end(SLOT.padEnd(n))), call()),
  ],
  [
    'seconds for a try',
    12,
    (n, { node, call }) =>
      answeredIn(n, (delay) => ((node.answer = (reply) => delay().then(() => reply.end(SLOT))), call())),
  ],
  [
    'tries',
    3,
    (n, { node, call }) => {
      let tries = 0;
      node.answer = (reply) => (++tries < n ? reply.writeHead(503).end() : reply.end(SLOT));
      return call();
    },
    /HTTP 503/,
  ],
]);

/** Whether one pass gets back to a payment, through so many entries. A page after the first has one that is new. */
async function passReaches(count: number, onFirstPage: number, isCandidate: boolean) {
  const entries = list(count + 1, (at) => ({ signature: String(at), slot: count - at, err: null }));
  const pending = [{ digest: 'a', payment: { earliestSlot: 1 } }];
  const page = { entries: entries.slice(0, onFirstPage), next: { before: '-1', overlap: '0' } };
  const scan: any = {
    pending,
    page,
    tip: { absoluteSlot: count },
    coveredFromSlot: Infinity,
    found: new Map(),
    withheld: new Set(),
  };
  const rpc = {
    getSignaturesForAddress: async (_, { before }) => entries.slice(Number(before) + 1, Number(before) + 3),
  };
  const matcher = { match: () => ({ mayBe: isCandidate ? pending : [] }), fetch: async () => null };
  await advanceScan({ rpc, matcher } as any, scan);
  return scan.coveredFromSlot <= 1;
}

tryEach("one pass through a wallet's history", () => null, [
  ['pages, with the first', 20, async (n) => kept(await passReaches(n - 1, 1, false)), LEFT_OUT],
  ['transactions', 200, async (n) => kept(await passReaches(n - 1, n, true)), LEFT_OUT],
]);

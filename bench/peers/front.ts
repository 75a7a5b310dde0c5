// Stands before the seller, to lose a reply and to give the seller a memory.
import { text } from 'node:stream/consumers';
import { decodePaymentSignatureHeader } from '@x402/core/http';
import { extractPaymentIdentifier } from '@x402/extensions/payment-identifier';
import { HEADERS } from '../../src/main/payments/x402/wire.ts';
import { serveOnLoopback } from '../../test/support/official-facilitator.ts';

export type Front = Awaited<ReturnType<typeof startFront>>;

export async function startFront(cleanup: AsyncDisposableStack, sellerUrl: string) {
  const kept = new Map<string, { status: number; headers: Record<string, string>; body: string }>();
  let loss: { isKept: boolean } | null = null;

  async function forward(path: string, body: string, payment: string | undefined) {
    const headers = { 'content-type': 'application/json', ...(payment && { [HEADERS[2].payment]: payment }) };
    const reply = await fetch(sellerUrl + path, { method: 'POST', headers, body });
    return { status: reply.status, headers: Object.fromEntries(reply.headers), body: await reply.text() };
  }

  const server = await serveOnLoopback(async (request, response) => {
    const payment = request.headers[HEADERS[2].payment]?.toString();
    const id = (payment && extractPaymentIdentifier(decodePaymentSignatureHeader(payment))) ?? '';
    const body = await text(request);
    const reply = kept.get(id) ?? (await forward(request.url ?? '', body, payment));
    if (!loss || reply.status !== 200) return response.writeHead(reply.status, reply.headers).end(reply.body);
    if (loss.isKept) kept.set(id, reply);
    loss = null;
    return response.destroy();
  });
  cleanup.defer(server.close);

  return {
    url: server.url,
    /**
     * Breaks the connection once the next payment has settled. A kept reply is given for the same payment identifier
     * with no charge, even under a new signature: kinder to the peers than the specification, which says 409.
     */
    loseNextReply: (how: { isKept: boolean }) => void (loss = how),
  };
}

import { StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { endpointFor } from '../../payments/x402/endpoint.ts';
import { guardedConnections } from '../../payments/x402/seller-client.ts';
import { fetchOn } from '../../platform/http/client.ts';
import { unmarking, withMarkedBody } from '../../platform/mcp-numbers.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { MOST_MESSAGE_BYTES, throttled, TOO_LARGE } from './throttle.ts';

/** Every request from the server causes a POST from us, so their number must be bounded. */
const MOST_UNANSWERED = 256;
const TERMINATE_WAIT_MS = 1_000;

export interface Remote {
  url: string;
  headers: Record<string, string>;
  /** The cause completes "The server …". */
  onBroken: (cause: string) => void;
}

/** Connects only to addresses that are allowed for sellers, and limits the size of responses. */
export function httpTransport({ url, headers, onBroken }: Remote): Transport {
  const dispatcher = guardedConnections(endpointFor(url, 'POST').allowPrivate);
  const send = fetchOn(dispatcher);
  let unanswered = 0;

  async function* bounded(body: AsyncIterable<Uint8Array>, onTooLarge: () => void) {
    let received = 0;
    for await (const bytes of throttled(body)) {
      received += bytes.length;
      if (received > MOST_MESSAGE_BYTES) return onTooLarge();
      yield bytes;
    }
  }

  async function fetch(target: string | URL, { method, body, signal, ...init }: RequestInit = {}) {
    if (unanswered >= MOST_UNANSWERED) throw new Error('too many requests are waiting for it');
    const request = { method, signal, headers: init.headers };
    unanswered += 1;
    // The SDK follows a redirect itself, and only within the origin.
    const reply = await send(target, {
      ...request,
      body: typeof body === 'string' ? body : null,
      redirect: 'manual',
    }).finally(() => (unanswered -= 1));
    // The notification stream is endless, so reaching the limit only closes it, and the SDK opens another.
    const onTooLarge = () => (method === 'GET' ? undefined : onBroken(TOO_LARGE));
    return withMarkedBody(reply, reply.body && bounded(reply.body, onTooLarge));
  }

  const transport = new (class extends StreamableHTTPClientTransport {
    override async close() {
      // Otherwise the server keeps the session in memory until it restarts.
      await waitAtMost(
        TERMINATE_WAIT_MS,
        this.terminateSession().catch(() => {}),
      );
      await super.close();
      await dispatcher.destroy();
    }
  })(new URL(url), { fetch, requestInit: { headers } });
  return unmarking(transport);
}

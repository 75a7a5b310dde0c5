// An MCP server whose tools ask for x402 payment, as the MCP transport of x402 specifies. The official resource
// server builds its quotes and matches, verifies and settles its payments; the official SDK speaks for it.
import { getRequestListener } from '@hono/node-server';
import { createMcpHandler, McpServer, ProtocolError } from '@modelcontextprotocol/server';
import { HTTPFacilitatorClient, x402ResourceServer } from '@x402/core/server';
import { ExactSvmScheme } from '@x402/svm/exact/server';
import { DEVNET, serveOnLoopback } from './official-facilitator.ts';
import { onTestFinished } from './teardown.ts';

export const UPSTREAM_TOKEN = 'Bearer upstream-token-0123456789';

const text = (value) => [{ type: 'text' as const, text: JSON.stringify(value) }];

const QUOTE_FORMS = {
  bare: (quote) => ({ isError: true, structuredContent: quote, content: text(quote) }),
  text: (quote) => ({ isError: true, content: text(quote) }),
  wrapped: (data) => ({
    isError: true,
    content: text({ 'x402/error': { code: 402, message: 'Pay', data } }),
  }),
  thrown(quote) {
    throw new ProtocolError(402, 'Payment required', quote);
  },
  named(x402) {
    throw new ProtocolError(402, 'Payment required', { x402 });
  },
  afterProse: (quote) => ({
    isError: true,
    content: [{ type: 'text', text: 'Please pay.' }, ...text(quote)],
  }),
};

export async function startPaidMcpServer({
  facilitatorUrl,
  payTo,
}: {
  facilitatorUrl: string;
  payTo: string;
}) {
  const seller = new x402ResourceServer(new HTTPFacilitatorClient({ url: facilitatorUrl }));
  await seller.register(DEVNET, new ExactSvmScheme()).initialize();

  const state = {
    price: '$0.002' as string | null,
    payTo,
    form: 'bare' as keyof typeof QUOTE_FORMS,
    /** What goes wrong with a paid call. */
    fault: null as null | 'lose the reply' | 'fail' | 'tell the payment',
    /** Each signed transaction that it was sent. */
    payments: [] as string[],
    runs: 0,
  };
  let cutOff = () => {};

  async function forecast(input, payment) {
    const run = () => ({
      content: text({ sky: 'clear', ...input }),
      structuredContent: { run: ++state.runs },
    });
    if (state.price === null) return run();
    const terms = { scheme: 'exact', network: DEVNET, payTo: state.payTo, price: state.price } as const;
    const accepts = await seller.buildPaymentRequirements(terms);
    const resource = { url: 'mcp://tool/forecast', description: 'A forecast', mimeType: 'application/json' };
    const ask = async (why) =>
      QUOTE_FORMS[state.form](await seller.createPaymentRequiredResponse(accepts, resource, why));
    if (!payment) return ask('Payment required');

    state.payments.push(payment.payload.transaction);
    const matched = seller.findMatchingRequirements(accepts, payment);
    if (!matched) return ask('No offer matches');
    const verified = await seller.verifyPayment(payment, matched).catch(() => null);
    if (!verified?.isValid) return ask(verified?.invalidReason ?? 'The payment is not valid');
    if (state.fault === 'fail') return { isError: true, content: text({ broke: payment.payload }) };

    const result =
      state.fault === 'tell the payment' ? { content: text(payment), structuredContent: payment } : run();
    const receipt = await seller.settlePayment(payment, matched);
    if (state.fault === 'lose the reply') cutOff();
    return { ...result, _meta: { 'x402/payment-response': receipt } };
  }

  const handler = createMcpHandler(() => {
    const mcp = new McpServer({ name: 'weather', version: '1' });
    const inputSchema = {
      type: 'object' as const,
      properties: { city: { type: 'string' } },
      required: ['city'],
    };
    mcp.server.registerCapabilities({ tools: {} });
    mcp.server.setRequestHandler('tools/list', () => ({
      tools: [
        { name: 'forecast', description: "Tomorrow's weather in a city.", inputSchema },
        { name: 'atlas', description: 'Every map at once.', inputSchema: { type: 'object' } },
      ],
    }));
    mcp.server.setRequestHandler('tools/call', ({ params }) =>
      params.name === 'atlas'
        ? { content: text('x'.repeat(9 * 1024 * 1024)) }
        : forecast(params.arguments, params._meta?.['x402/payment']),
    );
    return mcp;
  });
  const listener = getRequestListener((request) => handler.fetch(request));
  const { url, close } = await serveOnLoopback((request, response) => {
    if (request.headers.authorization !== UPSTREAM_TOKEN) return response.writeHead(401).end();
    cutOff = () => void response.destroy();
    return listener(request, response);
  });
  let closing: Promise<void> | undefined;
  const stop = () => (closing ??= close());
  onTestFinished(stop);

  const registration = {
    name: 'weather',
    url: `${url}/mcp?key=in-the-url`,
    headers: { Authorization: UPSTREAM_TOKEN },
  };
  return Object.assign(state, { registration, stop });
}

import type { Payment, Verdict } from '../../../shared/commerce.ts';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { DEFAULT_CHAIN } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';
import { uncertain } from '../../core/chain/uncertain.ts';
import type { Rail, Seller } from '../../core/gate/rail.ts';
import { HttpFailure } from '../../platform/http/client.ts';
import { quoteFrom, type Standing } from './choice.ts';
import { compileInputSchema } from './input-schema.ts';
import { overMcp } from './mcp-transport.ts';
import type { PaymentMethod, SchemeBuyer } from './scheme.ts';
import { createSellerClient, type SellerClient } from './seller-client.ts';
import type { SellerEndpoint } from './seller-request.ts';
import { paymentPayload, readTerms, waitFor } from './terms.ts';
import type { CallTool } from './tool-call.ts';
import { toolAt } from './tool-url.ts';
import { overHttp } from './transport.ts';
import { namesChain } from './wire.ts';

/** A payment method, and the wallet that pays by it. */
export interface WalletMethod extends PaymentMethod {
  /** Left out for a chain that has no wallet. */
  payer?: string;
  buyer: SchemeBuyer;
  standing?: () => Standing;
}

interface Transports {
  sellers?: SellerClient;
  /** For the sellers that are tools of an MCP server. */
  callTool?: CallTool;
}

const NO_METHOD = 'No wallet here pays on the chain and in the scheme of this payment.';
const UNRESOLVED = uncertain(NO_METHOD);

/** Pays x402 sellers in USDC, by whichever of the methods their offers allow. */
export function createX402Rail(
  methods: readonly WalletMethod[],
  { sellers = createSellerClient(), callTool }: Transports = {},
): Rail {
  const [http, mcp] = [overHttp(sellers), callTool && overMcp(callTool)];
  const transportTo = ({ url }: SellerEndpoint) => (mcp && toolAt(url) ? mcp : http);

  /** A payment of format 1 names no chain and no scheme. */
  const methodOf = ({ chain = DEFAULT_CHAIN, scheme = 'exact' }: Payment) =>
    methods.find((method) => method.chain.name === chain && method.scheme.name === scheme);

  return {
    async quote(service, input, channel) {
      if (service.inputSchema) compileInputSchema(service.inputSchema)(input);
      const endpoint = endpointOf(service);
      const challenge = await transportTo(endpoint).challenge(endpoint, input, channel);
      return quoteFrom(challenge, methods, service);
    },

    async prepare(order) {
      const terms = readTerms(order.quote.terms);
      const offer = terms.envelope.x402Version === 1 ? terms.envelope : terms.envelope.accepted;
      // A retry keeps the chain and the scheme of its first try.
      const usable = order.earlier ? [required(methodOf(order.earlier))] : methods;
      const { chain, scheme, buyer } = required(
        usable.find(
          (method) => namesChain(offer.network, method.chain) && method.scheme.name === offer.scheme,
        ),
      );
      return { ...(await buyer.prepare(order, terms)), chain: chain.name, scheme: scheme.name };
    },

    sign: (payment, key) => required(methodOf(payment)).buyer.sign(payment, key),

    async send({ attemptId, service, input, quote }, payment, signature, channel) {
      try {
        const endpoint = endpointOf(service);
        const terms = readTerms(quote.terms);
        const signed = await required(methodOf(payment)).buyer.payload(payment, signature);
        const paid = { payload: paymentPayload(terms, attemptId, signed), waitMs: waitFor(terms) };
        return await transportTo(endpoint).pay(endpoint, input, paid, channel);
      } catch (error) {
        const problem =
          error instanceof HttpFailure
            ? `The seller ${error.message}.`
            : `The payment could not be sent: ${quoted(messageOf(error))}.`;
        return { goods: null, claimedReceipt: null, problem };
      }
    },

    confirm: async (payment, { goods, claimedReceipt }) =>
      methodOf(payment)?.buyer.confirm(payment, claimedReceipt, goods !== null || claimedReceipt !== null) ??
      UNRESOLVED,

    async resolve(payments) {
      const verdicts = new Map<Payment, Verdict | undefined>();
      await Promise.all(
        [...Map.groupBy(payments, methodOf)].map(async ([method, group]) => {
          const found = await method?.buyer.resolve(group);
          for (const [index, payment] of group.entries()) verdicts.set(payment, found?.[index]);
        }),
      );
      return payments.map((payment) => verdicts.get(payment) ?? UNRESOLVED);
    },
  };
}

function required(method: WalletMethod | undefined): WalletMethod {
  if (method) return method;
  throw new GovernorError('PAYMENT_SETUP_REQUIRED', NO_METHOD);
}

function endpointOf(service: Seller): SellerEndpoint {
  if (service.endpoint) return service.endpoint;
  throw new GovernorError(
    'QUOTE_UNAVAILABLE',
    `The service ${service.id} has no URL. Approve it again with one.`,
  );
}

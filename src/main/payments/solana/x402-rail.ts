import { hash } from 'node:crypto';
import type { Endpoint, Service } from '../../../shared/commerce.ts';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { CLUSTERS, type ChainNetwork } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';
import { systemClock, type Clock } from '../../platform/timing/clock.ts';
import type { Rpc } from './rpc.ts';
import { createHistorySearch } from './search.ts';
import { confirmPayment, verdictOf } from './verdict.ts';
import { wireOf } from './wire-transaction.ts';
import { toolAt } from '../../core/ledger/rules/upstreams.ts';
import { HttpFailure } from '../../platform/http/client.ts';
import { compileInputSchema } from '../x402/input-schema.ts';
import { createSellerClient, type SellerClient } from '../x402/seller-client.ts';
import type { Rail } from '../../core/gate/rail.ts';
import { overMcp } from '../x402/mcp-transport.ts';
import { chooseOffer } from '../x402/offer.ts';
import { createMessageBuilder } from './payment-message.ts';
import { createPreflight } from './preflight.ts';
import { paymentPayload, readTerms, waitFor, writeTerms } from '../x402/terms.ts';
import type { CallTool } from '../x402/tool-call.ts';
import { overHttp } from '../x402/transport.ts';

export interface X402RailOptions {
  network: ChainNetwork;
  /** The wallet's address. */
  payer: string;
  rpc: Rpc;
  sellers?: SellerClient;
  /** For the sellers that are tools of an MCP server. */
  callTool?: CallTool;
  clock?: Clock;
  /** From 0 up to 1. It keeps messages apart, and guards no secret. */
  random?: () => number;
}

/** Pays x402 sellers in USDC on Solana. */
export function createX402Rail(options: X402RailOptions): Rail {
  const {
    network,
    payer,
    rpc,
    sellers = createSellerClient(),
    clock = systemClock,
    random = Math.random,
  } = options;
  const preflight = createPreflight(rpc, network, payer, clock);
  const buildMessage = createMessageBuilder(CLUSTERS[network].usdcMint, payer, random);
  const search = createHistorySearch(rpc, network);
  const [http, mcp] = [overHttp(sellers), options.callTool && overMcp(options.callTool)];
  const transportTo = ({ url }: Endpoint) => (mcp && toolAt(url) ? mcp : http);

  return {
    async quote(service, input) {
      if (service.inputSchema) compileInputSchema(service.inputSchema)(input);
      const endpoint = endpointOf(service);
      const challenge = await transportTo(endpoint).challenge(endpoint, input);
      const offer = chooseOffer(challenge, { network, payTo: service.payTo, payer });
      return Object.freeze({ amount: offer.amount, payTo: offer.payTo, terms: writeTerms(challenge, offer) });
    },

    async prepare({ attemptId, quote, ...order }) {
      const { feePayer, memo: fixed } = readTerms(quote.terms);
      const { blockhash, ...span } = await preflight.clear(quote);
      const { payTo, amount } = quote;
      const memo = fixed ?? order.memo ?? memoFor(attemptId);
      const message = buildMessage({ feePayer, payTo, amount, memo, isMemoFixed: fixed !== null, blockhash });
      return { ...span, payer, message };
    },

    async send({ attemptId, service, input, quote }, payment, signature) {
      try {
        const endpoint = endpointOf(service);
        // The fee payer signs first, and later.
        const wire = wireOf(payment.message, [null, signature]);
        const terms = readTerms(quote.terms);
        const paid = { payload: paymentPayload(terms, attemptId, wire), waitMs: waitFor(terms) };
        return await transportTo(endpoint).pay(endpoint, input, paid);
      } catch (error) {
        const problem =
          error instanceof HttpFailure
            ? `The seller ${error.message}.`
            : `The payment could not be sent: ${quoted(messageOf(error))}.`;
        return { goods: null, claimedReceipt: null, problem };
      }
    },

    async confirm(payment, answer) {
      const verdict = await confirmPayment({ rpc, search, clock }, payment, answer.claimedReceipt);
      if (verdict.state !== 'settled') preflight.forget();
      return verdict;
    },

    async resolve(payments) {
      const verdicts = (await search.fatesOf(payments)).map(verdictOf);
      if (verdicts.some(({ state }) => state === 'released')) preflight.forget();
      return verdicts;
    },
  };
}

/** The chain is public, and the attempt's id is what a seller takes as proof of who may have the goods. */
function memoFor(attemptId: string): string {
  return hash('sha256', attemptId, 'hex').slice(0, 32);
}

function endpointOf(service: Service): Endpoint {
  if (service.endpoint) return service.endpoint;
  throw new GovernorError(
    'QUOTE_UNAVAILABLE',
    `The service ${service.id} has no URL. Approve it again with one.`,
  );
}

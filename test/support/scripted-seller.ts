import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { Connection, Keypair, VersionedTransaction } from '@solana/web3.js';
import { PaymentPayloadV2Schema } from '@x402/core/schemas';
import type { LocalChain } from '../../src/main/local/solana/local-chain.ts';
import { chainOn } from '../../src/shared/networks.ts';
import { fundedWallet, SOL } from './local-chain.ts';
import { DEVNET, serveOnLoopback } from './official-facilitator.ts';
import { onTestFinished } from './teardown.ts';

export interface Sale {
  request: IncomingMessage;
  response: ServerResponse;
  /** The decoded payment header. */
  payment: any;
  /** Pays the fee and broadcasts, now or long after the reply. Gives the transaction's id. `taken` is for `upto`. */
  settle(taken?: bigint): Promise<string>;
  /** Answers 200 with goods, and with a receipt if given an id. */
  deliver(id?: string, goods?: { type: string; body: string | Buffer }): void;
  /** Answers with a fresh 402. */
  askAgain(): void;
}

/** Ways to treat a payment, for `seller.onPayment`. */
export const conduct = {
  honest: async (sale) => sale.deliver(await sale.settle()),
  givesNoReceipt: (sale) => sale.settle().then(() => sale.deliver()),
  losesReply: (sale) => sale.settle().then(() => sale.response.destroy()),
  settlesThen402: (sale) => sale.settle().then(() => sale.askAgain()),
  settlesThen500: (sale) => sale.settle().then(() => sale.response.writeHead(500).end()),
  neverBroadcasts402: (sale) => sale.askAgain(),
  neverBroadcasts500: (sale) => sale.response.writeHead(500).end(),
} satisfies Record<string, (sale: Sale) => unknown>;

const encode = (value: unknown) => Buffer.from(JSON.stringify(value)).toString('base64');

export function startScriptedSeller(chain: LocalChain, { hasTokenAccount = true } = {}) {
  const connection = new Connection(chain.url, 'confirmed');
  const feePayer = fundedWallet(chain, { lamports: SOL });
  const payTo = (hasTokenAccount ? fundedWallet(chain, {}) : Keypair.generate()).publicKey.toBase58();
  return serveScriptedSeller({
    payTo,
    terms: {
      network: DEVNET,
      asset: chainOn('local').usdc,
      extra: { feePayer: feePayer.publicKey.toBase58() },
    },
    settle(payload) {
      const transaction = VersionedTransaction.deserialize(Buffer.from(payload.transaction, 'base64'));
      transaction.sign([feePayer]);
      return connection.sendRawTransaction(transaction.serialize(), { skipPreflight: true });
    },
  });
}

interface Till {
  payTo: string;
  terms: { network: string; asset: string; extra: object };
  settle(payload: any, taken?: bigint): Promise<string>;
}

/** An x402 v2 seller that is its own facilitator. Assign to its fields to change how it behaves. */
export async function serveScriptedSeller({ payTo, terms, ...till }: Till) {
  const { network } = terms;

  /** A good offer at 2000, with any changes. */
  const offer = ({ extra = {}, ...changes }: Record<string, any> = {}) => ({
    scheme: 'exact',
    ...terms,
    amount: '2000',
    payTo,
    maxTimeoutSeconds: 60,
    extra: { ...terms.extra, ...extra },
    ...changes,
  });

  const server = await serveOnLoopback(async (request, response) => {
    seller.requests.push({ method: request.method, url: request.url, body: await text(request) });
    const header = request.headers['payment-signature'];
    if (typeof header !== 'string') return seller.onUnpaid(response);

    const payment = JSON.parse(Buffer.from(header, 'base64').toString());
    // Short network names are among the faults that this seller can play.
    PaymentPayloadV2Schema.parse({ ...payment, accepted: { ...payment.accepted, network } });
    const sale: Sale = {
      request,
      response,
      payment,
      settle: (taken) => till.settle(payment.payload, taken),
      deliver(id, { type, body } = { type: 'application/json; charset=utf-8', body: '{"sold":true}' }) {
        if (id) response.setHeader('payment-response', encode({ success: true, transaction: id, network }));
        response.writeHead(200, { 'content-type': type }).end(body);
      },
      askAgain: () => askPrice(response),
    };
    seller.sales.push(sale);
    await seller.onPayment(sale);
  });
  onTestFinished(() => server.close());

  function askPrice(response: ServerResponse) {
    const { offers: accepts, extensions } = seller;
    const quote = { x402Version: 2, resource: { url: seller.url }, accepts, extensions };
    response.writeHead(402, { 'payment-required': encode(quote) }).end('{}');
  }

  const seller = {
    url: `${server.url}/goods`,
    payTo,
    offer,
    offers: [offer()] as object[],
    extensions: undefined as object | undefined,
    onUnpaid: askPrice,
    onPayment: conduct.honest as (sale: Sale) => unknown,
    requests: [] as { method?: string; url?: string; body: string }[],
    sales: [] as Sale[],
  };
  return seller;
}

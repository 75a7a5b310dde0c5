// x402 sellers that are their own facilitators, and may do anything with a payment.
import { HttpFailure, type HttpReply, type HttpRequest } from '../../src/main/platform/http/client.ts';
import { isSignedBy } from '../../src/main/core/custody/key.ts';
import {
  addressOf,
  BLOCKHASH_LIFE_BLOCKS,
  type Chain,
  FEE_PAYER,
  type Party,
  partyAt,
  transactionIdOf,
  USDC_MINT,
} from './chain.ts';
import type { Fault } from './events.ts';
import type { World } from './world.ts';

const NETWORKS = { 1: 'solana-devnet', 2: 'solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1' };
const THIEF = partyAt(addressOf('thief'));
const [FIRST, SECOND] = [partyAt(addressOf('first payee')), partyAt(addressOf('second payee'))];

/** One that `redelivers` gives the goods again for a payment that it has taken. The official middleware does not. */
export const SELLERS = [
  { id: 'plain', price: 2000, payee: FIRST, version: 2, memo: undefined, redelivers: true },
  { id: 'memo', price: 1000, payee: FIRST, version: 2, memo: 'always the same', redelivers: true },
  { id: 'old', price: 3000, payee: SECOND, version: 1, memo: undefined, redelivers: false },
] as const;
export const PAYEES = [FIRST, SECOND, THIEF];
type Seller = (typeof SELLERS)[number];

export const sellerNamed = (id: string) => SELLERS.find((seller) => seller.id === id)!;
export const isPayment = ({ headers }: HttpRequest) =>
  'payment-signature' in headers || 'x-payment' in headers;

const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64');
const reply = (status: number, headers = {}, body = {}): HttpReply => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body: Buffer.from(JSON.stringify(body)),
});
const hangUp = () => Promise.reject(new HttpFailure('connection', 'closed the connection'));

export function createSellers(
  world: World,
  chain: Chain,
  wallet: Party,
  onDelivery: (message: string) => void,
) {
  const { time, between } = world;

  function quote({ version, memo, ...seller }: Seller, url: URL): HttpReply {
    let price: number = seller.price;
    if (world.strikes('quote: rises', seller.id)) price += 500;
    else if (world.strikes('quote: falls', seller.id)) price -= 500;
    const { address: payTo } = world.strikes('quote: names another payee', seller.id) ? THIEF : seller.payee;
    const offer = {
      scheme: 'exact',
      network: NETWORKS[version],
      asset: USDC_MINT,
      payTo,
      maxTimeoutSeconds: 60,
      extra: { feePayer: FEE_PAYER.address, memo },
    };
    if (version === 1) {
      return reply(
        402,
        {},
        { x402Version: 1, accepts: [{ ...offer, maxAmountRequired: `${price}`, resource: url.href }] },
      );
    }
    const accepts = [{ ...offer, amount: `${price}` }];
    return reply(402, {
      'payment-required': encode({ x402Version: 2, resource: { url: url.href }, accepts }),
    });
  }

  function paymentIn(seller: Seller, { headers }: HttpRequest) {
    const header = headers[seller.version === 1 ? 'x-payment' : 'payment-signature'] ?? '';
    const { x402Version, payload } = JSON.parse(Buffer.from(header, 'base64').toString());
    // A count of two signatures, the fee payer's blank one, the wallet's, and the message.
    const wire = Buffer.from(payload.transaction, 'base64');
    const message = wire.toString('base64', 129);
    const isValid =
      x402Version === seller.version &&
      wire[0] === 2 &&
      isSignedBy(wallet.address, wire.subarray(129), wire.subarray(65, 129)) &&
      (seller.memo === undefined || chain.read(message).memo === seller.memo);
    world.require(isValid, 'every payment is one that a real seller takes', () => header);
    return { wire, message };
  }

  async function sell(seller: Seller, request: HttpRequest): Promise<HttpReply> {
    const { wire, message } = paymentIn(seller, request);
    const askAgain = () => quote(seller, request.url);
    const deliver = (transaction?: string) => {
      onDelivery(message);
      const receipt =
        transaction && encode({ success: true, transaction, network: NETWORKS[seller.version] });
      const name = seller.version === 1 ? 'x-payment-response' : 'payment-response';
      return reply(200, { [name]: receipt }, { seller: seller.id, ...JSON.parse(request.body ?? '') });
    };

    async function settle(options = {}): Promise<string | null> {
      if (world.strikes('chain: a stranger copies a memo'))
        chain.includeStranger({ memo: chain.read(message).memo });
      const transaction = chain.broadcast(wire, message, options);
      await time.sleep(chain.slotMs * between(1, 4));
      return transaction?.failed === false ? transaction.id : null;
    }

    async function honestly(): Promise<HttpReply> {
      const isRepeat = chain.receiptOf(message) !== undefined;
      const id = await settle();
      if (id === null || (isRepeat && !seller.redelivers)) return askAgain();
      if (isRepeat) world.count('sold: again, for the same payment');
      if (seller.version === 1) world.count('sold: in x402 v1');
      if (seller.memo) world.count('sold: with a fixed memo');
      return deliver(id);
    }

    const misconduct = {
      'seller: never gets the payment': hangUp,
      'seller: loses its reply': () => settle().then(hangUp),
      'seller: replies too late': async () => {
        await Promise.all([settle(), time.sleep(request.timeoutMs)]);
        throw new HttpFailure('timeout', 'took too long');
      },
      'seller: gives no receipt': () => settle().then(() => deliver()),
      'seller: answers 402 after settling': () => settle().then(askAgain),
      'seller: answers 500 after settling': () => settle().then(() => reply(500)),
      'seller: broadcasts late': () => {
        // Half are aimed at the last blocks in which they can land.
        const lastMoment = chain.read(message).lastHeight - between(0, 2);
        const height = world.pick([chain.height() + between(10, 2 * BLOCKHASH_LIFE_BLOCKS), lastMoment]);
        time.after((chain.slotOf(height) - chain.slotOf(chain.height())) * chain.slotMs, () => void settle());
        return world.pick([askAgain, deliver, hangUp])();
      },
      'seller: never broadcasts': () => world.pick([askAgain, () => reply(500)])(),
      'seller: gives a false receipt': async () => {
        const other = chain.history.at(-1)?.id ?? transactionIdOf('nothing');
        if (world.pick([true, false, false])) await settle();
        return deliver(world.pick([other, other, transactionIdOf(message)]));
      },
      'seller: makes the transfer fail': () =>
        settle({ sabotaged: true }).then(() => deliver(chain.receiptOf(message))),
    } satisfies Partial<Record<Fault, () => HttpReply | Promise<HttpReply>>>;

    const fault = (Object.keys(misconduct) as (keyof typeof misconduct)[]).find((name) =>
      world.strikes(name, seller.id),
    );
    return fault ? misconduct[fault]() : honestly();
  }

  return async (request: HttpRequest): Promise<HttpReply> => {
    const seller = sellerNamed(request.url.pathname.slice(1));
    await time.sleep(between(5, 300));
    if (isPayment(request)) return sell(seller, request);
    return world.strikes('quote: is unavailable', seller.id) ? reply(503) : quote(seller, request.url);
  };
}

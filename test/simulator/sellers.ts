// x402 sellers that are their own facilitators, and may do anything with a payment.
import { HttpFailure, type HttpReply, type HttpRequest } from '../../src/main/platform/http/client.ts';
import { PAYEES as BASE_PAYEES } from './base/facilitator.ts';
import type { ChainName } from './chain.ts';
import type { Fault } from './events.ts';
import { PAYEES as SOLANA_PAYEES } from './solana/chain.ts';
import type { World } from './world.ts';

type Payee = 'first' | 'second' | 'thief';

export interface Seller {
  id: string;
  price: number;
  payee: Payee;
  version: 1 | 2;
  offers: [ChainName, 'exact' | 'upto'][];
  memo?: string;
  /** It gives the goods again for a payment that it has taken. The official middleware does not. */
  redelivers: boolean;
  /** It is no approved service, so only plain HTTP requests reach it. */
  needsPermit?: true;
}

/** A payment in a seller's hands. */
interface Accepted {
  message: string;
  isMetered: boolean;
  /** The chain has had it before. */
  isRepeat: boolean;
  /** Null if it has expired. */
  submit(options?: { sabotaged?: boolean }): { id: string; failed: boolean } | null;
  msToLand(): number;
  /** Half are aimed at the last blocks in which they can land. */
  msUntilLate(): number;
  falseReceipt(): string;
}

export interface Facilitator {
  extensions: object;
  offer: (seller: Seller, scheme: string, payee: Payee) => { network: string } & Record<string, unknown>;
  /** Null for a payment that a real one would refuse. */
  accept(seller: Seller, payment: any): Accepted | null;
}

const [SOLANA, EXACT, UPTO]: Seller['offers'] = [
  ['solana', 'exact'],
  ['base', 'exact'],
  ['base', 'upto'],
];
const USUAL = { payee: 'first', version: 2, redelivers: true } as const;
const OLD = { payee: 'second', version: 1, redelivers: false } as const;

const SELLERS: Seller[] = [
  { ...USUAL, id: 'plain', price: 2000, offers: [SOLANA!] },
  { ...USUAL, id: 'memo', price: 1000, offers: [SOLANA!], memo: 'always the same' },
  { ...OLD, id: 'old', price: 3000, offers: [SOLANA!] },
  { ...USUAL, id: 'fixed', price: 2000, offers: [EXACT!] },
  { ...USUAL, id: 'metered', price: 2500, offers: [UPTO!] },
  { ...OLD, id: 'older', price: 1000, offers: [EXACT!] },
  { ...USUAL, id: 'both', price: 1500, offers: [SOLANA!, EXACT!, UPTO!] },
  { ...USUAL, id: 'market', price: 2000, offers: [SOLANA!, EXACT!, UPTO!], needsPermit: true },
];

export const sellerNamed = (id: string) => SELLERS.find((seller) => seller.id === id)!;
export const sellersIn = ({ chains }: World) =>
  SELLERS.filter(({ offers }) => offers.some(([chain]) => chains.includes(chain)));
/** Metered purchases have the most ways to go wrong, so they are wanted more often. */
export function anySeller(world: World, among = sellersIn(world)): Seller {
  return world.chains.includes('base') && world.random() < 0.3 ? sellerNamed('metered') : world.pick(among);
}
/** One with a fixed price, whose payments have Governor's own memo. */
export const usualSeller = ({ pick, chains }: World) =>
  sellerNamed({ solana: 'plain', base: 'fixed' }[pick(chains)]);
export const urlOf = (id: string) => `https://${id}.invalid/${id}`;
export const payeeOf = ({ payee }: Seller, chain: ChainName) =>
  chain === 'base' ? BASE_PAYEES[payee] : SOLANA_PAYEES[payee].address;
export const isPayment = ({ headers }: HttpRequest) =>
  'payment-signature' in headers || 'x-payment' in headers;

export const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64');
export const decode = (header: unknown) => JSON.parse(Buffer.from(String(header), 'base64').toString());
const reply = (status: number, headers = {}, body = {}): HttpReply => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body: Buffer.from(JSON.stringify(body)),
});
const hangUp = () => Promise.reject(new HttpFailure('connection', 'closed the connection'));

export function createSellers(
  world: World,
  facilitators: Record<ChainName, Facilitator>,
  onDelivery: (message: string) => void,
) {
  const { time, between } = world;

  function quote(seller: Seller, url: URL): HttpReply {
    const { id, version, offers } = seller;
    const cheapest = offers.length > 1 ? world.pick(offers) : null;
    const accepts = offers.map((offer) => {
      const [chain, scheme] = offer;
      let price = offer === cheapest ? seller.price - 100 : seller.price;
      if (world.strikes('quote: rises', id)) price += 500;
      else if (world.strikes('quote: falls', id)) price -= 500;
      const payee = world.strikes('quote: names another payee', id) ? 'thief' : seller.payee;
      const priced =
        version === 1 ? { maxAmountRequired: `${price}`, resource: url.href } : { amount: `${price}` };
      return { scheme, ...facilitators[chain].offer(seller, scheme, payee), ...priced };
    });
    if (version === 1) return reply(402, {}, { x402Version: 1, accepts });
    const extensions = Object.assign({}, ...offers.map(([chain]) => facilitators[chain].extensions));
    const challenge = { x402Version: 2, resource: { url: url.href }, accepts, extensions };
    return reply(402, { 'payment-required': encode(challenge) });
  }

  async function sell(seller: Seller, request: HttpRequest): Promise<HttpReply> {
    const sent = decode(request.headers[seller.version === 1 ? 'x-payment' : 'payment-signature']);
    const { network } = sent.accepted ?? sent;
    const payment = facilitators[network.startsWith('solana') ? 'solana' : 'base'].accept(seller, sent);
    const isValid = payment !== null && sent.x402Version === seller.version;
    world.require(isValid, 'every payment is one that a real seller takes', () => JSON.stringify(sent));
    if (!payment) return reply(400);

    const askAgain = () => quote(seller, request.url);
    const deliver = (transaction?: string, more = {}) => {
      onDelivery(payment.message);
      const receipt =
        transaction === undefined ? undefined : encode({ success: true, transaction, network, ...more });
      const name = seller.version === 1 ? 'x-payment-response' : 'payment-response';
      const order = JSON.parse(Buffer.from(request.body as string).toString());
      return reply(200, receipt && { [name]: receipt }, { seller: seller.id, ...order });
    };
    const chargeNothing = () => deliver('', { amount: '0' });

    async function settle(options = {}) {
      const transaction = payment!.submit(options);
      await time.sleep(payment!.msToLand());
      return transaction;
    }
    const settleLate = () => time.after(payment.msUntilLate(), () => void settle());

    async function honestly(): Promise<HttpReply> {
      const transaction = await settle();
      if (transaction?.failed !== false || (payment!.isRepeat && !seller.redelivers)) return askAgain();
      if (payment!.isRepeat) world.count('sold: again, for the same payment');
      if (seller.version === 1) world.count('sold: in x402 v1');
      if (seller.memo) world.count('sold: with a fixed memo');
      return deliver(transaction.id);
    }

    const misconduct = {
      ...(payment.isMetered && {
        'seller: charges nothing': chargeNothing,
        'seller: charges nothing, and settles later': () => {
          settleLate();
          return chargeNothing();
        },
      }),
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
        settleLate();
        return world.pick([askAgain, deliver, hangUp])();
      },
      'seller: never broadcasts': () => world.pick([askAgain, () => reply(500)])(),
      'seller: gives a false receipt': async () => {
        const receipt = payment.falseReceipt();
        if (world.pick([true, false, false])) await settle();
        return deliver(receipt);
      },
      'seller: makes the transfer fail': () =>
        settle({ sabotaged: true }).then((failed) => deliver(failed?.id)),
    } satisfies Partial<Record<Fault, () => HttpReply | Promise<HttpReply>>>;

    const fault = (Object.keys(misconduct) as (keyof typeof misconduct)[]).find((name) =>
      world.strikes(name, seller.id),
    );
    return fault ? misconduct[fault]!() : honestly();
  }

  return async (request: HttpRequest): Promise<HttpReply> => {
    const seller = sellerNamed(request.url.pathname.slice(1));
    await time.sleep(between(5, 300));
    if (isPayment(request)) return sell(seller, request);
    return world.strikes('quote: is unavailable', seller.id) ? reply(503) : quote(seller, request.url);
  };
}

// A payment as the model knows it: what was asked for, what was signed, and what its chain says of that.
import type { Chain, Fate, Terms } from './chain.ts';
import type { Request } from './model.ts';

export interface Payment extends Request, Terms {
  request: Request;
  attempt: string;
  chain: Chain;
  /** A retry on Base signs another, with a later window. */
  messages: string[];
  builtAtMs: number;
  /** By true time, which is how the chain dates it. */
  trulyBuiltAtMs: number;
  /** What the guard allowed when it was built. */
  mostHolds: number;
  /** It was signed after a backup, and the ledger was then lost. */
  isForgotten?: boolean;
}

export function fateOf({ chain, messages }: Payment): Fate {
  const fates = messages.map(chain.fateOf);
  return fates.includes('paid') ? 'paid' : fates.includes('open') ? 'open' : 'void';
}

export const landingsOf = ({ chain, messages }: Payment) => messages.flatMap(chain.landingsOf);
export const owedFor = ({ chain, messages }: Payment) => Math.max(...messages.map(chain.owedFor));
export const mostShownFor = (payment: Payment) =>
  Math.max(0, ...landingsOf(payment).map(({ amount }) => amount));
export const showsMemo = ({ chain, messages }: Payment) => messages.every(chain.showsMemo);
/** One that a reorg has undone may be open again, and yet be settled in the ledger. */
export const isUnresolved = (payment: Payment) => fateOf(payment) === 'open' && mostShownFor(payment) === 0;

export const isSameThing = (one: Request, other: Request) =>
  one.agent === other.agent &&
  one.service === other.service &&
  one.text === other.text &&
  !one.isHttp === !other.isHttp;
export const isSameOffer = (one: Terms, other: Terms) =>
  one.identity === other.identity && one.payee === other.payee && one.amount === other.amount;

export const sumOf = (payments: Payment[], amountOf: (payment: Payment) => number) =>
  payments.reduce((sum, payment) => sum + amountOf(payment), 0);
export const short = (attempt: string) => `#${attempt.replace(/^0+/, '').slice(0, 8)}`;
export const listed = (payments: Payment[]) =>
  payments.map((payment) => `${short(payment.attempt)} (${owedFor(payment)})`).join(', ');

// A seller may offer several chains, and only building a payment shows whether a wallet can make it.
import type { Payment, Quote } from '../../../shared/commerce.ts';
import { GovernorError } from '../../../shared/errors.ts';
import { chainsOn } from '../../../shared/networks.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import type { Order, Rail } from './rail.ts';

/** How long one chain's node may keep the next offer from being tried. */
const PATIENCE_MS = 10_000;

/** The wallet seems to have the amount, but has just promised it to other purchases. */
export class FundsPromised extends Error {}

/** Builds the payment of the order's quote, or else of its first alternative that can be paid. Throws as `prepare` does. */
export async function firstPayable(rail: Rail, order: Order): Promise<{ quote: Quote; payment: Payment }> {
  const quotes = [order.quote, ...(order.quote.alternatives ?? [])];
  const prepare = async (quote: Quote, hasFallback = false) => ({
    quote,
    payment: await rail.prepare({ ...order, quote: hasFallback ? { ...quote, hasFallback } : quote }),
  });
  if (quotes.length === 1) return prepare(order.quote);

  const tries: [Quote, ReturnType<typeof prepare>][] = [];
  for (const quote of quotes) {
    const trying = prepare(quote, quote !== quotes.at(-1));
    tries.push([quote, trying]);
    const prepared = await waitAtMost(
      PATIENCE_MS,
      trying.catch(() => undefined),
    );
    if (prepared) return prepared;
  }
  // What was promised may never be paid, so it is no reason to refuse.
  const lastTries = tries.map(([quote, trying]) =>
    trying.catch((error: unknown) =>
      error instanceof FundsPromised ? prepare(quote) : Promise.reject(error),
    ),
  );
  return Promise.any(lastTries).catch(({ errors }: AggregateError) => {
    throw everyReason(order, quotes, errors);
  });
}

function everyReason({ service }: Order, quotes: Quote[], errors: unknown[]): unknown {
  const refusals = errors.filter((error) => error instanceof GovernorError);
  const [first] = refusals;
  if (!first || refusals.length < errors.length)
    return errors.find((error) => !(error instanceof GovernorError));
  // A freeze or a lock is not one chain's.
  if (first.code !== 'PAYMENT_SETUP_REQUIRED' || refusals.every(({ message }) => message === first.message))
    return first;
  const reasons = refusals.map(({ message }, index) => {
    const chain = chainsOn(service.network).find(({ name }) => name === quotes[index]?.chain);
    return `On ${chain?.title}: ${message.replace(/\.?$/, '.')}`;
  });
  return new GovernorError(first.code, ['No wallet can pay this.', ...new Set(reasons)].join(' '));
}

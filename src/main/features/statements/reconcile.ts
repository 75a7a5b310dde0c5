// Compares one wallet's books with its chain. Both balances are the chain's own, so that the sum is a real check.
import { formatUnits } from '../../../shared/amount.ts';
import { GovernorError } from '../../../shared/errors.ts';
import type { Difference, WalletStatement } from '../../../shared/statement.ts';
import type { Listing, Movement, WalletHistory } from '../../core/chain/history.ts';
import type { ReportProgress } from '../../platform/operations/long-jobs.ts';
import type { Period } from './period.ts';
import { asProblem, type Line, type SourceWallet, type StatementSource } from './source.ts';

/** Past this many, the books are compared with the balances only, so that memory stays flat. */
const MOST_RECEIPTS = 100_000;
const MOST_KEPT = 5_000;
const MOST_RECEIPTS_NAMED = 5;
const LISTING_MS = 90_000;
/** How far our clock and a chain's may differ, with the time that a payment takes to land. */
export const CLOCK_MARGIN_MS = 120_000;

const REASONS: Record<Difference['cause'], string> = {
  timing: 'On the chain in this period, and booked just outside it',
  open_hold: 'On the chain in this period, and still an open hold in the books',
  not_on_chain: 'Booked in this period, but the chain does not show it in this period',
  unknown_outflow: 'Left the wallet in transactions that the books do not have',
  unlisted: 'The net of deposits and any other transfers that could not be listed one by one',
  unexplained: 'The balance changed by this much more than the listed transactions did',
};

export const magnitude = (amount: bigint) => (amount < 0n ? -amount : amount);

export type WalletBooks = ReturnType<typeof openBooks>;

/** Collects what the books say of one wallet. */
export function openBooks() {
  return {
    sums: { sale: 0n, purchase: 0n, refund: 0n, withdrawal: 0n, fee: 0n, model_call: 0n },
    held: 0n,
    /** What each transaction of the period should have moved. Null if there are too many. */
    receipts: new Map<string, bigint>() as Map<string, bigint> | null,
    /** Those that were booked outside the period or not yet, and may have landed in it. */
    nearby: new Map<string, 'timing' | 'open_hold'>(),
    /** Lines with no receipt, which can be matched only by party and amount. */
    unconfirmed: [] as Line[],
    ownTransactions: [] as Line[],
  };
}

export function book(books: WalletBooks, line: Line, isInPeriod: boolean, isOpen: boolean): void {
  const { receipt, amount } = line;
  if (isOpen) books.held += line.held;
  if (isInPeriod) books.sums[line.type] += amount;
  if (isInPeriod && line.coinSent !== undefined) books.ownTransactions.push(line);
  if (receipt === null) {
    if ((isOpen || (isInPeriod && amount !== 0n)) && books.unconfirmed.length < MOST_KEPT)
      books.unconfirmed.push(line);
  } else if (!isInPeriod) {
    if (books.nearby.size < MOST_RECEIPTS)
      books.nearby.set(receipt, line.endedAt === null ? 'open_hold' : 'timing');
  } else if (amount !== 0n && books.receipts) {
    books.receipts.set(receipt, (books.receipts.get(receipt) ?? 0n) + amount);
    if (books.receipts.size > MOST_RECEIPTS) books.receipts = null;
  }
}

/** Sorts what the chain has and the books lack, and the reverse, into deposits and named differences. */
function explain(books: WalletBooks, { found, others, isWhole }: Listing) {
  const deposits: Movement[] = [];
  const differences = new Map<Difference['cause'], Difference>();
  function differ(cause: Difference['cause'], amount: bigint, receipt?: string): void {
    const one = differences.get(cause) ?? { cause, reason: REASONS[cause], amount: '0', receipts: [] };
    if (receipt && one.receipts.length < MOST_RECEIPTS_NAMED) one.receipts.push(receipt);
    differences.set(cause, { ...one, amount: String(BigInt(one.amount) + amount) });
  }

  const unconfirmed = [...books.unconfirmed];
  for (const movement of others) {
    const { receipt, amount, counterparty } = movement;
    const fits = (line: Line) =>
      line.counterparty === counterparty &&
      amount > 0n === (line.type === 'sale') &&
      (line.isPaid ? line.amount === amount : magnitude(amount) <= line.held);
    const nearby = books.nearby.get(receipt);
    const index = nearby ? -1 : unconfirmed.findIndex(fits);
    const [line] = index < 0 ? [] : unconfirmed.splice(index, 1);
    if (line) {
      if (!line.isPaid) differ('open_hold', amount, receipt);
    } else if (nearby) differ(nearby, amount, receipt);
    else if (amount > 0n) deposits.push(movement);
    else differ('unknown_outflow', amount, receipt);
  }
  if (isWhole) {
    for (const [receipt, amount] of books.receipts ?? [])
      if (!found.has(receipt)) differ('not_on_chain', -amount, receipt);
    for (const { isPaid, amount } of unconfirmed) if (isPaid) differ('not_on_chain', -amount);
  }
  return { deposits, differences, differ };
}

async function feesOf(history: WalletHistory, lines: Line[], mayGoOn: () => Promise<boolean>) {
  const fees = new Map<string, bigint>();
  for (const { id, receipt, coinSent = 0n } of lines) {
    const fee = receipt !== null && (await mayGoOn()) ? await history.feeOf(receipt, coinSent) : null;
    if (fee !== null) fees.set(id, fee);
  }
  return fees;
}

interface Check {
  wallet: SourceWallet;
  books: WalletBooks;
  source: StatementSource;
  period: Period;
  reportProgress: ReportProgress;
}

async function askChain({ wallet, books, source, period, reportProgress }: Check) {
  const { history } = wallet;
  if (history instanceof GovernorError) throw history;
  let deadline = performance.now() + LISTING_MS;
  async function mayGoOn(): Promise<boolean> {
    await reportProgress(`Checking against ${wallet.chain.title}`);
    return performance.now() < deadline;
  }
  const receipts = books.receipts && new Set(books.receipts.keys());
  const receiptAfter = (at: number) => source.receiptAfter(wallet.chain.name, at + CLOCK_MARGIN_MS);
  const read = await history.read({
    since: period.since,
    until: period.until,
    receipts,
    receiptAfter,
    mayGoOn,
  });
  deadline = performance.now() + LISTING_MS;
  return { ...read, fees: await feesOf(history, books.ownTransactions, mayGoOn) };
}

const NOTHING_READ = {
  opening: null,
  closing: null,
  listing: { found: new Set<string>(), others: [], isWhole: false },
  fees: new Map<string, bigint>(),
};

export async function reconcile(check: Check) {
  const { wallet, books, period } = check;
  const answer = await askChain(check).catch(asProblem);
  const { opening, closing, listing, fees } = answer instanceof GovernorError ? NOTHING_READ : answer;
  const { deposits, differences, differ } = explain(books, listing);
  const sum = (amounts: Iterable<bigint>) => [...amounts].reduce((all, one) => all + one, 0n);
  const deposited = () => sum(deposits.map(({ amount }) => amount));
  const differing = () => sum(differences.values().map(({ amount }) => BigInt(amount)));

  const isChecked = opening !== null && closing !== null;
  const rest = isChecked
    ? closing - opening - sum(Object.values(books.sums)) - deposited() - differing()
    : 0n;
  // Play money is written straight into an account, with no transaction.
  if (rest > 0n && listing.isWhole)
    deposits.push({ receipt: '', at: period.since, amount: rest, counterparty: null });
  else if (rest !== 0n) differ(listing.isWhole ? 'unexplained' : 'unlisted', rest);

  const { name, title, coin } = wallet.chain;
  const { sale, purchase, refund, withdrawal } = books.sums;
  const inCoins = (amounts: Iterable<bigint>) => formatUnits(sum(amounts), coin.decimals, 1);
  const unlisted = listing.isWhole || (isChecked && rest === 0n) ? '' : ' Some deposits may be missing.';
  const view: WalletStatement = {
    chain: name,
    title,
    address: wallet.address,
    opening_balance: opening?.toString() ?? null,
    deposits: String(deposited()),
    sales: String(sale),
    purchases: String(-purchase),
    refunds: String(magnitude(refund)),
    withdrawals: String(-withdrawal),
    difference: String(differing()),
    closing_balance: closing?.toString() ?? null,
    open_holds: String(books.held),
    coin: coin.symbol,
    fees: fees.size === books.ownTransactions.length ? inCoins(fees.values()) : null,
    coin_withdrawals: inCoins(books.ownTransactions.map(({ coinSent = 0n }) => coinSent)),
    status: !isChecked ? 'unchecked' : differences.size > 0 ? 'differs' : 'agrees',
    differences: [...differences.values()],
    note:
      answer instanceof GovernorError
        ? `${answer.message} Deposits and balances are missing.`
        : isChecked
          ? null
          : `The node no longer has the balances of this period, which an archive node would.${unlisted}`,
  };
  return { view, deposits, fees };
}

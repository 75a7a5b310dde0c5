// Builds a statement. It reads the payments twice, once to sum them and once to list them, and keeps none.
import { formatUnits } from '../../../shared/amount.ts';
import { hasCode } from '../../../shared/errors.ts';
import { GROUPINGS, type Grouping, type Row, type Statement } from '../../../shared/statement.ts';
import type { ReportProgress } from '../../platform/operations/long-jobs.ts';
import { timeTextIn, type Period } from './period.ts';
import { book, CLOCK_MARGIN_MS, magnitude, openBooks, reconcile } from './reconcile.ts';
import {
  type Line,
  NO_DETAILS,
  noSums,
  type StatementSource,
  type Sums,
  sumsFor,
  totalsOf,
  viewTotal,
} from './source.ts';

export interface Drawn {
  statement: Statement;
  /** Oldest first, a page at a time. */
  rows(): AsyncGenerator<Row[]>;
}

function addLine(sums: Sums, { type, amount }: Line): void {
  if (type !== 'refund') sums.count += 1;
  sums[type === 'refund' ? 'refunded' : type === 'model_call' ? 'models' : 'paid'] += magnitude(amount);
}

export async function drawUp(
  source: StatementSource,
  period: Period,
  { now, by, reportProgress }: { now: number; by?: Grouping; reportProgress: ReportProgress },
): Promise<Drawn> {
  const { since, zone } = period;
  const until = period.until ?? Infinity;
  const isInPeriod = ({ isPaid, endedAt }: Line) =>
    isPaid && endedAt !== null && endedAt >= since && endedAt < until;
  const isOpen = ({ startedAt, endedAt }: Line) =>
    startedAt < until && (endedAt === null || endedAt >= until);

  const wallets = source.wallets.map((wallet) => ({ wallet, books: openBooks() }));
  const booksOf = new Map(wallets.map(({ wallet, books }) => [wallet.chain.name, books]));
  const groups = GROUPINGS[source.side].flatMap((name) => {
    const keyOf = source.groups[name];
    return keyOf ? { name, keyOf, sums: new Map<string, Sums>() } : [];
  });
  const all = noSums();
  const used = new Set<string | null>();
  let held = 0n;

  function add(line: Line): void {
    const [isBooked, isHeld] = [isInPeriod(line), isOpen(line)];
    const books = line.chain === null ? undefined : booksOf.get(line.chain);
    if (books) book(books, line, isBooked, isHeld);
    used.add(line.chain);
    if (isHeld) held += line.held;
    if (!isBooked || line.type === 'withdrawal' || line.type === 'fee') return;
    addLine(all, line);
    for (const { keyOf, sums } of groups) {
      const key = keyOf(line);
      if (key !== null) addLine(sumsFor(sums, key), line);
    }
  }

  const margins = [
    since - CLOCK_MARGIN_MS,
    Math.min(until + CLOCK_MARGIN_MS, Number.MAX_SAFE_INTEGER),
  ] as const;
  const transfers = await source.transfers(...margins);
  transfers.forEach(add);
  for await (const { lines, share } of source.payments(...margins)) {
    lines.forEach(add);
    await reportProgress('Adding up the statement', share, 1);
  }
  // A local chain that cannot run on this machine has no wallet to show, unless the books have used it.
  const shown = wallets.filter(
    ({ wallet }) => used.has(wallet.chain.name) || !hasCode(wallet.history, 'LOCAL_CHAIN_UNAVAILABLE'),
  );
  const checks = await Promise.all(shown.map((one) => reconcile({ ...one, source, period, reportProgress })));

  const totals: Statement['totals'] = {
    ...Object.fromEntries(groups.map(({ name, sums }) => [name, totalsOf(sums)])),
    ...(await source.regroup?.(Object.fromEntries(groups.map(({ name, sums }) => [name, sums])))),
  };
  const timeText = timeTextIn(zone);
  const statement: Statement = {
    side: source.side,
    network: source.network,
    period: period.words,
    time_zone: zone,
    since: timeText(since),
    until: timeText(period.until ?? now),
    wallets: checks.map(({ view }) => view),
    total: viewTotal('Total', all),
    open_holds: String(held),
    totals: by ? { [by]: totals[by] } : totals,
  };

  function coinsSpentBy({ id, chain, coinSent }: Line): string | null {
    if (coinSent === undefined) return null;
    const index = shown.findIndex(({ wallet }) => wallet.chain.name === chain);
    const [fee, coin] = [checks[index]?.fees.get(id), shown[index]?.wallet.chain.coin];
    if (!coin || (fee === undefined && coinSent === 0n)) return null;
    return `${formatUnits(coinSent + (fee ?? 0n), coin.decimals, 1)} ${coin.symbol}`;
  }

  function rowOf(
    line: Omit<Line, 'type' | 'id'> & Pick<Row, 'type' | 'id'>,
    coin_amount: string | null = null,
  ): Row {
    const isHold = line.type === 'open_hold';
    return {
      time: timeText(isHold ? line.startedAt : (line.endedAt ?? line.startedAt)),
      type: line.type,
      chain: line.chain,
      amount: isHold ? '0' : String(line.amount),
      held: isHold ? String(line.held) : null,
      coin_amount,
      agent: line.agent,
      session_id: line.sessionId,
      task: line.task,
      seller: line.seller,
      item: line.item,
      counterparty: line.counterparty,
      receipt: isHold ? null : line.receipt,
      id: line.id,
      note: line.note,
    };
  }
  function listed(line: Line): Row | null {
    if (isInPeriod(line)) return rowOf(line, coinsSpentBy(line));
    return isOpen(line) ? rowOf({ ...line, type: 'open_hold' }) : null;
  }

  async function* rows(): AsyncGenerator<Row[]> {
    const deposits = checks.flatMap(({ view: { chain }, deposits }) =>
      deposits.map(({ receipt, at, amount, counterparty }) => {
        const note = receipt ? null : 'Added with no transaction, at some time in the period';
        const times = { startedAt: at, endedAt: at, isPaid: true, held: 0n };
        const deposit = { chain, amount, counterparty, note, receipt: receipt || null };
        return { at, row: rowOf({ ...NO_DETAILS, ...times, ...deposit, type: 'deposit', id: null }) };
      }),
    );
    const others = [...deposits, ...transfers.map((line) => ({ at: line.startedAt, row: listed(line) }))];
    others.sort((one, other) => other.at - one.at);
    function takeUpTo(at: number, page: Row[]): Row[] {
      for (let next = others.at(-1); next && next.at <= at; next = others.at(-1)) {
        if (next.row) page.push(next.row);
        others.pop();
      }
      return page;
    }
    for await (const { lines, share } of source.payments(since, margins[1])) {
      const page: Row[] = [];
      for (const line of lines) {
        const row = listed(line);
        if (row) takeUpTo(line.startedAt, page).push(row);
      }
      yield page;
      await reportProgress('Writing the statement', share, 1);
    }
    yield takeUpTo(Infinity, []);
  }

  return { statement, rows };
}

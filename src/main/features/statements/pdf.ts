// A statement on A4 pages. It has the first rows only, since a file of more pages is of use to nobody.
import { buffer } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { formatUsdc } from '../../../shared/amount.ts';
import { isRealMoney } from '../../../shared/networks.ts';
import {
  asidesOf,
  formatSigned,
  linesOf,
  overallOf,
  type Row,
  ROW_TYPES,
  type Statement,
  totalColumns,
  totalsIn,
  VERDICTS,
  type WalletStatement,
} from '../../../shared/statement.ts';
import { PLACES } from '../../../shared/words.ts';
import { type Cell, createPages, type Pages } from './pdf-pages.ts';
import type { Drawn } from './statement.ts';

const MOST_ROWS = 5_000;
const MOST_TOTALS = 300;

const figure = (text: string, width = 66): Cell => ({ text, width, align: 'right' });
const sentence = (text: string) => `${text[0]?.toUpperCase()}${text.slice(1)}`;
const wallClock = (time: string) => time.slice(0, 19).replace('T', ' ');

function writeWallet(pages: Pages, wallet: WalletStatement, { side }: Statement): void {
  const lines = linesOf(wallet, side);
  pages.heading(`${wallet.title} wallet`, 170);
  pages.line([{ text: wallet.address }, figure(VERDICTS[wallet.status], 180)], {
    isMuted: true,
    hasRule: true,
  });
  for (const [index, [text, atomic]] of lines.entries()) {
    const isBold = index === 0 || index === lines.length - 1;
    pages.line([{ text }, figure(atomic === null ? 'Not known' : `${formatSigned(atomic)} USDC`, 180)], {
      isBold,
      hasRule: true,
    });
  }
  for (const [text, value] of asidesOf(wallet)) pages.line([{ text }, figure(value, 180)], { hasRule: true });
  for (const { amount, reason, receipts } of wallet.differences) {
    pages.paragraph(`Difference of ${formatSigned(amount)} USDC: ${reason}.`);
    for (const text of receipts) pages.line([{ text }], { isSmall: true, isMuted: true });
  }
  if (wallet.note) pages.paragraph(wallet.note);
}

function writeTotals(pages: Pages, statement: Statement): void {
  const { side } = statement;
  pages.heading(side === 'buyer' ? 'Spending' : 'Sales', 100);
  for (const [text, atomic] of overallOf(statement))
    pages.line([{ text }, figure(`${formatSigned(atomic)} USDC`, 180)], {
      hasRule: true,
      isBold: text === 'Total',
    });

  for (const [grouping, totals] of totalsIn(statement)) {
    const columns = totalColumns(side, grouping);
    pages.heading(`By ${grouping}, in USDC`);
    pages.header([{ text: sentence(grouping) }, ...columns.map(([title]) => figure(title))]);
    for (const one of totals.slice(0, MOST_TOTALS)) {
      const name = { text: one.name, indent: 8 * (one.depth ?? 0) };
      pages.line([name, ...columns.map(([, cell]) => figure(cell(one)))], { hasRule: true });
    }
    if (totals.length > MOST_TOTALS)
      pages.paragraph(`There are ${totals.length - MOST_TOTALS} more, which the CSV and JSON files have.`);
  }
}

const rowCells = (time: string, type: string, who: string, what: string, amount: string): Cell[] => [
  { text: time, width: 99 },
  { text: type, width: 56 },
  { text: who, width: 100 },
  { text: what },
  figure(amount, 80),
];

function writeRow(pages: Pages, row: Row): void {
  const { time, type, agent, seller, item, counterparty, held, coin_amount, receipt, chain } = row;
  const amount = held === null ? formatSigned(row.amount) : `${formatUsdc(held)} held`;
  const what = type === 'model_call' ? `${seller}/${item}` : (seller ?? '');
  const party =
    seller === null &&
    counterparty &&
    `${type === 'open_hold' ? 'With' : BigInt(row.amount) > 0n ? 'From' : 'To'} ${counterparty}`;
  const details = [party, row.task, row.note, coin_amount && `${coin_amount} left the wallet`]
    .filter(Boolean)
    .join(' · ');
  const below = [details, receipt && `${chain ?? 'sandbox'} ${receipt}`].flatMap((text) =>
    text ? [text] : [],
  );
  pages.keepTogether(14 + 10 * below.length);
  const cells = rowCells(wallClock(time), ROW_TYPES[type], agent ?? item ?? '', what, amount);
  pages.line(cells, { hasRule: below.length === 0 });
  for (const [index, text] of below.entries())
    pages.line([{ text, indent: 99 }], { isSmall: true, isMuted: true, hasRule: index === below.length - 1 });
}

export async function* statementPdf(drawn: Drawn): AsyncGenerator<Uint8Array> {
  const { statement } = drawn;
  const { side, network, period, time_zone, since, until } = statement;
  const title = `${side === 'buyer' ? 'Statement' : "Vendor's statement"} for ${period}`;
  const pages = createPages(title);
  const file = buffer(pages.document);

  pages.paragraph(`From ${wallClock(since)} up to ${wallClock(until)}, ${time_zone} time.`);
  pages.paragraph(
    `Amounts are USDC ${PLACES[network]}${isRealMoney(network) ? '' : ', and not real money'}.`,
  );
  for (const wallet of statement.wallets) writeWallet(pages, wallet, statement);
  writeTotals(pages, statement);

  pages.heading('Transactions');
  const [who, what] = side === 'buyer' ? ['Agent', 'Seller'] : ['Product', ''];
  pages.header(rowCells('Time', 'Type', who, what, 'USDC'));
  let count = 0;
  for await (const page of drawn.rows()) {
    for (const row of page.slice(0, MOST_ROWS - count)) {
      writeRow(pages, row);
      // Laying out a row takes a while, and payments must not wait for a page of them.
      if (++count % 50 === 0) await setImmediate();
    }
    if (count < MOST_ROWS) continue;
    pages.paragraph(
      `This list stops at ${MOST_ROWS} rows. The figures above count them all, and the CSV and JSON files list them all.`,
    );
    break;
  }
  if (count === 0) pages.paragraph('There were none.');
  pages.document.end();
  yield await file;
}

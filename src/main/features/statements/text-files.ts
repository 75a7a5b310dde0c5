// A statement as JSON or CSV, a page at a time.
import { ExactNumber } from '../../../shared/json.ts';
import { explorerUrl, type Network } from '../../../shared/networks.ts';
import {
  formatSigned,
  type Grouping,
  type Row,
  type Statement,
  type Total,
  type WalletStatement,
} from '../../../shared/statement.ts';
import { csvText } from '../../platform/operations/csv-text.ts';
import { jsonArray } from '../../platform/operations/json-text.ts';
import type { Drawn } from './statement.ts';

export async function* statementJson(drawn: Drawn): AsyncGenerator<string> {
  yield `${JSON.stringify(drawn.statement).slice(0, -1)},\n"rows":`;
  yield* jsonArray(drawn.rows());
  yield '}\n';
}

/** A negative amount is a number, and must not be escaped as a formula. */
const usdc = (atomic: string | null | undefined) => {
  const text = atomic ? formatSigned(atomic) : null;
  return text?.startsWith('-') ? new ExactNumber(text) : text;
};

/** Each column's name, with its cell. */
type Columns<Item> = Record<string, (item: Item) => unknown>;

/** The byte order mark tells a spreadsheet that names in other scripts are UTF-8. */
const headerOf = (columns: object) => csvText([Object.keys(columns)], { bom: true });

function linesOf<Item>(columns: Columns<Item>, items: Item[]): string {
  const cells = Object.values(columns);
  return csvText(items.map((item) => cells.map((cell) => cell(item))));
}

type CsvRow = Partial<Omit<Row, 'type' | 'amount'>> & { type: string; amount: string | null };

const rowColumns = (network: Network): Columns<CsvRow> => ({
  time: (row) => row.time,
  type: (row) => row.type,
  network: () => network,
  chain: (row) => row.chain,
  amount_usdc: (row) => usdc(row.amount),
  held_usdc: (row) => usdc(row.held),
  paid_in_coin: (row) => row.coin_amount,
  agent: (row) => row.agent,
  session_id: (row) => row.session_id,
  task: (row) => row.task,
  seller: (row) => row.seller,
  item: (row) => row.item,
  counterparty: (row) => row.counterparty,
  receipt: (row) => row.receipt,
  explorer_url: ({ receipt, chain = null }) => receipt && explorerUrl(network, 'tx', receipt, chain),
  id: (row) => row.id,
  note: (row) => row.note,
});

function openingRow({ chain, address: id, opening_balance: amount }: WalletStatement, time: string): CsvRow {
  return { time, type: 'opening_balance', chain, amount, id };
}

function closingRows(wallet: WalletStatement, time: string): CsvRow[] {
  const { chain, address: id, differences, closing_balance: amount, open_holds: held, note } = wallet;
  return [
    ...differences.map(({ amount, reason, receipts }) => ({
      time,
      type: 'difference',
      chain,
      amount,
      note: [`${reason}.`, ...receipts].join(' '),
    })),
    { time, type: 'closing_balance', chain, amount, held, id, note },
  ];
}

/** For each chain, the amounts from its opening balance on add up to its closing balance. */
export async function* statementCsv(drawn: Drawn): AsyncGenerator<string> {
  const { network, wallets, since, until } = drawn.statement;
  const columns = rowColumns(network);
  const opening = wallets.map((wallet) => openingRow(wallet, since));
  const closing = wallets.flatMap((wallet) => closingRows(wallet, until));
  yield headerOf(columns) + linesOf(columns, opening);
  for await (const page of drawn.rows()) yield linesOf(columns, page);
  yield linesOf(columns, closing);
}

export function* totalsCsv({ totals }: Statement, by: Grouping): Generator<string> {
  const columns: Columns<Total> = {
    [by]: ({ name }) => name,
    count: ({ count }) => count,
    paid_usdc: ({ paid }) => usdc(paid),
    models_usdc: ({ models }) => usdc(models),
    refunded_usdc: ({ refunded }) => usdc(refunded),
    total_usdc: ({ total }) => usdc(total),
    ...(by === 'agent' && { own_usdc: ({ own }) => usdc(own), parent: ({ parent }) => parent }),
  };
  yield headerOf(columns) + linesOf(columns, totals[by] ?? []);
}

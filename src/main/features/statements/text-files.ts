// A statement as JSON or CSV, a page at a time.
import { ExactNumber } from '../../../shared/json.ts';
import { explorerUrl } from '../../../shared/networks.ts';
import {
  formatSigned,
  type Grouping,
  type Row,
  type Statement,
  type WalletStatement,
} from '../../../shared/statement.ts';
import { csvText } from '../../platform/operations/csv-text.ts';
import type { Drawn } from './statement.ts';

export async function* statementJson(drawn: Drawn): AsyncGenerator<string> {
  yield `${JSON.stringify(drawn.statement).slice(0, -1)},\n"rows":[`;
  let separator = '\n';
  for await (const page of drawn.rows()) {
    if (page.length === 0) continue;
    yield separator + page.map((row) => JSON.stringify(row)).join(',\n');
    separator = ',\n';
  }
  yield ']}\n';
}

/** A negative amount is a number, and must not be escaped as a formula. */
const usdc = (atomic: string | null | undefined) => {
  const text = atomic ? formatSigned(atomic) : null;
  return text?.startsWith('-') ? new ExactNumber(text) : text;
};

type CsvRow = Partial<Omit<Row, 'type' | 'amount'>> & { type: string; amount: string | null };

// prettier-ignore
const HEADER = [
  'time', 'type', 'network', 'chain', 'amount_usdc', 'held_usdc', 'paid_in_coin', 'agent', 'session_id', 'task',
  'seller', 'item', 'counterparty', 'receipt', 'explorer_url', 'id', 'note',
];

function cellsOf(row: CsvRow, { network }: Statement): unknown[] {
  const { time, type, chain = null, coin_amount, agent, session_id, task, seller, item, receipt } = row;
  const link = receipt && explorerUrl(network, 'tx', receipt, chain);
  const amounts = [usdc(row.amount), usdc(row.held), coin_amount];
  return [
    time,
    type,
    network,
    chain,
    ...amounts,
    agent,
    session_id,
    task,
    seller,
    item,
    row.counterparty,
    receipt,
    link,
    row.id,
    row.note,
  ];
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
  const { statement } = drawn;
  const { wallets, since, until } = statement;
  const write = (rows: CsvRow[]) => csvText(rows.map((row) => cellsOf(row, statement)));
  // The mark tells a spreadsheet that names in other scripts are UTF-8.
  yield csvText([HEADER], { bom: true });
  yield write(
    wallets.map(({ chain, address: id, opening_balance: amount }) => ({
      time: since,
      type: 'opening_balance',
      chain,
      amount,
      id,
    })),
  );
  for await (const page of drawn.rows()) yield write(page);
  yield write(wallets.flatMap((wallet) => closingRows(wallet, until)));
}

export function* totalsCsv({ totals }: Statement, by: Grouping): Generator<string> {
  const ofAgents = <Cell>(...cells: Cell[]) => (by === 'agent' ? cells : []);
  const header = [
    by,
    'count',
    'paid_usdc',
    'models_usdc',
    'refunded_usdc',
    'total_usdc',
    ...ofAgents('own_usdc', 'parent'),
  ];
  const rows = (totals[by] ?? []).map(({ name, count, paid, models, refunded, total, own, parent }) => [
    name,
    count,
    ...[paid, models, refunded, total].map(usdc),
    ...ofAgents<unknown>(usdc(own), parent),
  ]);
  yield csvText([header, ...rows], { bom: true });
}

import {
  asidesOf,
  formatSigned,
  type Grouping,
  linesOf,
  overallOf,
  type Row,
  ROW_TYPES,
  type Side,
  type Statement,
  type Total,
  totalColumns,
  VERDICTS,
  type WalletStatement,
} from '../../../shared/statement.ts';
import { shortAddress } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { Badge } from '../badge.tsx';
import { Card, Facts } from '../layout.tsx';
import { Notice } from '../notice.tsx';
import { Receipt } from '../receipt.tsx';
import { Empty } from '../states.tsx';
import { type Column, Table } from '../table.tsx';

type WindowStatement = Output<'get_statement' | 'vendor_statement'>;

const MOST_TOTALS = 50;
const TONES = { agrees: 'good', differs: 'warning', unchecked: 'neutral' } as const;
const STRONG = ['Opening balance', 'Closing balance', 'Total'];

const inUsdc = (lines: [string, string | null][]) =>
  lines.map(([label, atomic]): [string, string] => [
    label,
    atomic === null ? 'Not known' : `${formatSigned(atomic)} USDC`,
  ]);

function Figures({ label, lines }: { label: string; lines: [string, string][] }) {
  return (
    <table className="table figures" aria-label={label}>
      <tbody>
        {lines.map(([name, value]) => (
          <tr key={name} className={STRONG.includes(name) ? 'strong' : undefined}>
            <th scope="row">{name}</th>
            <td className="number">{value}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function WalletCard({ wallet, side }: { wallet: WalletStatement; side: Side }) {
  const { title, address, status, differences, note } = wallet;
  return (
    <Card title={`${title} wallet`} actions={<Badge tone={TONES[status]}>{VERDICTS[status]}</Badge>}>
      <p className="muted one-line">{address}</p>
      <Figures label={`${title} balance`} lines={[...inUsdc(linesOf(wallet, side)), ...asidesOf(wallet)]} />
      {differences.map(({ cause, amount, reason, receipts }) => (
        <Notice
          key={cause}
          tone={cause === 'unknown_outflow' ? 'bad' : 'warning'}
          title={`${formatSigned(amount)} USDC`}
        >
          <p>{reason}.</p>
          {receipts.map((receipt) => (
            <p key={receipt} className="muted one-line" title={receipt}>
              {receipt}
            </p>
          ))}
        </Notice>
      ))}
      {note && <Notice tone="warning">{note}</Notice>}
    </Card>
  );
}

export function OverallCard({ statement }: { statement: Statement }) {
  return (
    <Card title="In all">
      <Figures label="In all" lines={inUsdc(overallOf(statement))} />
    </Card>
  );
}

export function TotalsCard({ side, grouping, totals }: { side: Side; grouping: Grouping; totals: Total[] }) {
  const columns: Column<Total>[] = [
    {
      title: 'Name',
      kind: 'wide',
      cell: ({ name, depth = 0 }) => (depth ? `${'\u00a0'.repeat(2 * depth - 2)}└ ${name}` : name),
    },
    ...totalColumns(side, grouping).map(([title, cell]) => ({ title, cell, kind: 'number' as const })),
  ];
  const more = totals.length - MOST_TOTALS;
  const remark =
    more > 0
      ? `${more} more are in the files`
      : grouping === 'agent'
        ? 'USDC, each with its sub-agents'
        : 'USDC';
  return (
    <Card title={`By ${grouping}`} flush actions={<span className="muted">{remark}</span>}>
      <Table
        label={`By ${grouping}`}
        columns={columns}
        rows={totals.slice(0, MOST_TOTALS)}
        keyOf={({ name }) => name}
      />
    </Card>
  );
}

export function RowsCard({
  statement: { network, side, rows, has_more_rows },
}: {
  statement: WindowStatement;
}) {
  const party = ({ seller, counterparty }: Row) => seller ?? (counterparty && shortAddress(counterparty));
  const columns: Column<Row>[] = [
    { title: 'Time', cell: ({ time }) => time.slice(0, 16).replace('T', ' ') },
    { title: 'Type', cell: ({ type }) => ROW_TYPES[type] },
    {
      title: 'What',
      kind: 'wide',
      cell: (row) => (
        <>
          {[side === 'buyer' ? row.agent : row.item, party(row)].filter(Boolean).join(' · ')}
          <span className="muted one-line">{row.task ?? row.note}</span>
        </>
      ),
    },
    {
      title: 'USDC',
      kind: 'number',
      cell: ({ amount, held }) => (held ? `${formatSigned(held)} held` : formatSigned(amount)),
    },
  ];

  function details({ time, chain, item, counterparty, task, coin_amount, receipt, note }: Row) {
    return (
      <Facts
        facts={{
          Time: time,
          Chain: chain,
          For: item,
          Task: task,
          Address: counterparty,
          'Also left': coin_amount,
          Receipt: receipt && <Receipt network={network} chain={chain} receipt={receipt} />,
          Note: note,
        }}
      />
    );
  }

  return (
    <Card
      title="Transactions"
      flush
      actions={
        has_more_rows && <span className="muted">The first {rows.length}. CSV and JSON have them all</span>
      }
    >
      <Table
        label="Transactions"
        columns={columns}
        rows={rows}
        keyOf={({ type, id, receipt, chain, amount }) => `${type} ${id} ${receipt} ${chain} ${amount}`}
        details={details}
        empty={<Empty title="No money moved in this period" />}
      />
    </Card>
  );
}

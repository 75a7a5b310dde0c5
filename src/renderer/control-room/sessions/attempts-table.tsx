import { Time, Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { Receipt } from '../../ui/receipt.tsx';
import { Empty } from '../../ui/states.tsx';
import { Table, type Column } from '../../ui/table.tsx';
import { DeliveredGoods } from '../purchases/goods.tsx';
import { findingFacts } from '../purchases/guard-finding.tsx';
import { purchaseName } from '../purchases/names.ts';
import { OutcomeBadge, reasonFor, type Attempt } from '../purchases/outcome.tsx';

function AttemptDetails({ attempt }: { attempt: Attempt }) {
  return (
    <Facts
      facts={{
        ...findingFacts(attempt),
        Input: attempt.input_preview,
        Goods: attempt.delivered ? <DeliveredGoods attempt={attempt} /> : null,
        Payee: attempt.pay_to,
        Receipt: attempt.receipt && <Receipt {...attempt} />,
        'Atomic USDC': attempt.amount,
        Code: attempt.code,
        State: attempt.status,
        Attempt: attempt.attempt_id,
      }}
    />
  );
}

const COLUMNS: Column<Attempt>[] = [
  { title: 'Time', cell: (attempt) => <Time at={attempt.created_at} /> },
  {
    title: 'Service',
    cell: ({ service_id, attempt_id }) => (
      <a className="clipped" title={service_id} href={`#purchases/${attempt_id}`}>
        {purchaseName({ service_id })}
      </a>
    ),
  },
  // Zero stands for a refusal that came before the seller named a price.
  {
    title: 'USDC',
    kind: 'number',
    cell: ({ amount }) => (amount === '0' ? '–' : <Usdc bare atomic={amount} />),
  },
  {
    title: 'Outcome',
    kind: 'wide',
    cell: (attempt) => (
      <>
        <OutcomeBadge attempt={attempt} /> {reasonFor(attempt)}
      </>
    ),
  },
];

export function AttemptsTable({ attempts }: { attempts: Attempt[] }) {
  return (
    <Table
      label="Purchases"
      columns={COLUMNS}
      rows={attempts}
      keyOf={(attempt) => attempt.attempt_id}
      details={(attempt) => <AttemptDetails attempt={attempt} />}
      empty={
        <Empty title="No purchases here">Each purchase that the agent asks for is listed, paid or not.</Empty>
      }
    />
  );
}

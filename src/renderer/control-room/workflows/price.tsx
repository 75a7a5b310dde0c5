import type { Output } from '../../client/operations.ts';
import { Usdc } from '../../ui/figures.tsx';
import { Notice } from '../../ui/notice.tsx';
import { type Column, Table } from '../../ui/table.tsx';

type Priced = Output<'workflow_price'>;

const amountOf = (atomic: string | null) => (atomic === null ? 'Not known' : <Usdc bare atomic={atomic} />);

const COLUMNS: Column<Priced['steps'][number]>[] = [
  { title: 'Step', kind: 'wide', cell: ({ id }) => id },
  { title: 'Calls', kind: 'number', cell: ({ calls }) => calls?.toLocaleString() ?? 'Not known' },
  { title: 'USDC at most', kind: 'number', cell: ({ amount }) => amountOf(amount) },
];

export function Price({ price: { steps, total, is_complete, session_cap, warnings } }: { price: Priced }) {
  return (
    <>
      <Table label="Price" columns={COLUMNS} rows={steps} keyOf={({ id }) => id} />
      <Notice tone={warnings.length > 0 ? 'warning' : 'good'}>
        <strong>
          It should cost at most <Usdc atomic={total} />
          {!is_complete && ' for the steps that are known'}, and cannot spend more than its budget of{' '}
          <Usdc atomic={session_cap} />. Nothing has been paid yet.
        </strong>
        {warnings.map((warning) => (
          <p key={warning}>{warning}</p>
        ))}
      </Notice>
    </>
  );
}

import { count } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { FactList } from '../prolog/code.tsx';

type Result = Output<'backtest_guard'>;

const VERDICTS = {
  deny: <Badge tone="bad">Refused</Badge>,
  require_approval: <Badge tone="warning">Asked you</Badge>,
  error: <Badge tone="bad">Failed</Badge>,
};

const COLUMNS: Column<Result['findings'][number]>[] = [
  { title: 'Time', cell: ({ attempt }) => <Time at={attempt.created_at} /> },
  { title: 'Would have', cell: ({ verdict }) => VERDICTS[verdict] },
  {
    title: 'Purchase',
    kind: 'wide',
    cell: ({ attempt: { amount, service_id, session_id, agent_id, network }, reason }) => (
      <>
        <Usdc atomic={amount} /> for {service_id} <a href={`#sessions/${session_id}`}>by {agent_id}</a> ·{' '}
        <NetworkName network={network} />
        <p className="muted">{reason}</p>
      </>
    ),
  },
];

/** The result appears below the form, where it could be out of sight. */
const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: 'center' });

export function Backtest({
  result,
  isLatest,
  onOlder,
}: {
  result: Result;
  isLatest: boolean;
  onOlder: (before: number) => void;
}) {
  const { checked, complete, findings, next } = result;
  const older = next !== null && (
    <Button small onClick={() => onOlder(next)}>
      Try older purchases
    </Button>
  );
  return (
    <Card title="What it would have blocked" actions={older} flush>
      <output ref={reveal} className="filters">
        {checked === 0 ? (
          'There are no purchases here to try it on.'
        ) : (
          <>
            <strong>
              {findings.length} of{' '}
              {isLatest ? `the last ${count(checked, 'purchase')}` : count(checked, 'older purchase')}.
            </strong>{' '}
            Each was judged by the ledger as it stood just before. Nothing was changed.
          </>
        )}
      </output>
      {!complete && (
        <Notice tone="warning">
          It stopped early, because the guard kept failing. A guard that fails refuses.
        </Notice>
      )}
      <Table
        label="Purchases that it would have stopped"
        columns={COLUMNS}
        rows={findings}
        keyOf={({ attempt }) => attempt.attempt_id}
        details={({ facts }) => (facts.length > 0 ? <FactList facts={facts} /> : 'No fact is behind this.')}
      />
    </Card>
  );
}

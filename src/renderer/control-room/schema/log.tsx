import { useState } from 'react';
import type { Output } from '../../client/operations.ts';
import { Select } from '../../ui/choice.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Comparison, shortHash } from './changes.tsx';
import { type Context, DriftSummary } from './drift.tsx';

type Report = Output<'latest_drift_reports'>['reports'][number];

const PAGE_SIZE = 10;

const COLUMNS: Column<Report>[] = [
  { title: 'Time', cell: ({ captured_at }) => <Time at={captured_at} /> },
  { title: 'Found', kind: 'wide', cell: (report) => <DriftSummary drift={report} /> },
  { title: 'Version', cell: ({ version_hash }) => shortHash(version_hash) },
];

function Details({ report }: { report: Report }) {
  const { declared_diff: diff } = report;
  const facts = {
    'Undeclared types': report.drifted_entity_types.join(', ') || 'None',
    'Undeclared relationships': report.drifted_relationship_types.join(', ') || 'None',
    'Not listed': report.truncated ? 'There were more names than a report keeps.' : null,
    'Since the last sweep': diff && <Comparison from={diff.from_version_hash} to={diff.to_version_hash} />,
  };
  return <Facts facts={facts} />;
}

function Reports({ contextId }: { contextId: string }) {
  const how = contextId ? 'Check, beside this context,' : 'Check all, or a scheduled check,';
  return (
    <Paged
      operation={contextId ? 'drift_reports_in_context' : 'latest_drift_reports'}
      input={{ limit: PAGE_SIZE, ...(contextId && { context_id: contextId }) }}
    >
      {({ reports }) => (
        <Table
          label="Drift log"
          columns={COLUMNS}
          rows={reports}
          keyOf={(report) => `${report.captured_at} ${reports.indexOf(report)}`}
          details={(report) => <Details report={report} />}
          empty={<Empty title="No reports">{how} writes one.</Empty>}
        />
      )}
    </Paged>
  );
}

export function DriftLog({ contexts }: { contexts: Context[] }) {
  const [contextId, setContextId] = useState('');
  const choice = (
    <Select
      label="Checks of"
      inline
      options={['', ...contexts.map(({ context_id }) => context_id)]}
      nameOf={(id) => id || 'Every context'}
      value={contextId}
      onChange={setContextId}
    />
  );
  return (
    <Card title="Drift log" actions={choice} flush>
      <Reports contextId={contextId} />
    </Card>
  );
}

import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { type Output, saveAs, useOperation } from '../../client/operations.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { Select } from '../../ui/choice.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { Pager } from '../../ui/pager.tsx';
import { FormatButtons, SaveOutcome } from '../../ui/save-file.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { sentenceCase } from '../../ui/words.ts';
import { Scroller } from '../../ui/scroller.tsx';

const PAGE = 50;
const MOST_SHOWN_CHARACTERS = 20_000;

type Result = Output<'workflow_results'>['results'][number];

const TONES: Record<Result['status'], Tone> = {
  done: 'good',
  fallback: 'warning',
  skipped: 'neutral',
  failed: 'bad',
  pending: 'warning',
};
const FILTERS = ['all', 'done', 'fallback', 'skipped', 'failed', 'pending'] as const;

const textOf = (value: unknown, indent?: number) =>
  typeof value === 'string' ? value : JSON.stringify(value, null, indent);

export function Value({ label, value }: { label: string; value: unknown }) {
  const text = textOf(value, 2);
  return (
    <Scroller label={label}>
      <pre className="workflow-value">
        {text.slice(0, MOST_SHOWN_CHARACTERS)}
        {text.length > MOST_SHOWN_CHARACTERS && '\n… The export has the rest.'}
      </pre>
    </Scroller>
  );
}

const COLUMNS: Column<Result>[] = [
  { title: 'Step', cell: ({ step }) => <span className="clipped">{step}</span> },
  {
    title: 'Item',
    cell: ({ item, label }) => item !== null && <span className="clipped">{`${item}. ${label}`}</span>,
  },
  { title: 'Status', cell: ({ status }) => <Badge tone={TONES[status]}>{sentenceCase(status)}</Badge> },
  {
    title: 'Result',
    kind: 'wide',
    cell: ({ value, message }) => (
      <span className="one-line">{value === null ? message : textOf(value).slice(0, 300)}</span>
    ),
  },
  { title: 'USDC', kind: 'number', cell: ({ amount }) => amount !== '0' && <Usdc bare atomic={amount} /> },
];

const details = ({ step, item, value, code, message, attempt_id }: Result) => (
  <div className="stack">
    {value !== null && <Value label={`Result of ${step} ${item ?? ''}`} value={value} />}
    <Facts
      facts={{ Code: code ?? 'None: its condition did not hold', Reason: message, Attempt: attempt_id }}
    />
  </div>
);

export function Results({ runId: run_id }: { runId: string }) {
  const [filter, setFilter] = useState<(typeof FILTERS)[number]>('all');
  const [cursors, setCursors] = useState<string[]>([]);
  const asked = { run_id, status: filter === 'all' ? undefined : filter, from: cursors.at(-1), limit: PAGE };
  const query = useOperation('workflow_results', asked, { keepPrevious: true });
  const save = useMutation({
    mutationFn: (format: 'json' | 'csv') =>
      saveAs('export_workflow_run', { run_id, format }, `${run_id}.${format}`),
  });
  const actions = (
    <>
      <Select
        inline
        label="Show"
        options={FILTERS}
        nameOf={sentenceCase}
        value={filter}
        onChange={(chosen) => {
          setFilter(chosen);
          setCursors([]);
        }}
      />
      <Pager
        cursors={cursors}
        setCursors={setCursors}
        next={query.data?.next ?? null}
        words={['Previous', 'Next']}
      />
      <FormatButtons small save={save} />
    </>
  );
  return (
    <>
      <SaveOutcome save={save} />
      <Card flush title="Results" actions={actions}>
        <Loaded query={query}>
          {({ results }) => (
            <Table
              label="Results"
              columns={COLUMNS}
              rows={results}
              keyOf={({ step, item }) => `${step}/${item}`}
              details={details}
              empty={<Empty title={filter === 'all' ? 'No results yet' : 'No such results'} />}
            />
          )}
        </Loaded>
      </Card>
    </>
  );
}

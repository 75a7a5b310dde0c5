import { useState } from 'react';
import { count } from '../../../shared/words.ts';
import { type Output, useAction } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Select } from '../../ui/choice.tsx';
import { DialogHost } from '../../ui/dialog.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { type Context, DriftSummary } from './drift.tsx';
import { FACTS_PREVIEWED, SweepDialog } from './sweep.tsx';

const INTERVALS = new Map([
  ['', 'Never'],
  ['15', 'Every 15 minutes'],
  ['60', 'Every hour'],
  ['1440', 'Every day'],
]);

type Minutes = number | null;

function Schedule({ minutes, onChange }: { minutes: Minutes; onChange: (minutes: Minutes) => void }) {
  const value = String(minutes ?? '');
  return (
    <Select
      label="Scheduled checks"
      inline
      options={[...new Set([...INTERVALS.keys(), value])]}
      nameOf={(one) => INTERVALS.get(one) ?? `Every ${count(Number(one), 'minute')}`}
      value={value}
      onChange={(chosen) => onChange(chosen ? Number(chosen) : null)}
    />
  );
}

function SweepState({ context, hash }: { context: Context; hash: string | null }) {
  if (context.sweep_unfinished) return <Badge tone="warning">Sweep unfinished</Badge>;
  if (context.swept_version_hash === null || context.swept_version_hash === hash) return null;
  return <Badge>Schema changed</Badge>;
}

export function Contexts({ governance }: { governance: Output<'get_governance'> }) {
  const [shown, setShown] = useState<Output<'preview_sweep'>>();
  const schedule = useAction('schedule_drift_checks');
  // A preview reads every fact, so it runs only on request.
  const preview = useAction('preview_sweep', setShown);
  const previewSweep = (context_id: string) => preview.mutate({ context_id, limit: FACTS_PREVIEWED });

  const columns: Column<Context>[] = [
    {
      title: 'Context',
      cell: (context) => (
        <div className="schema-context">
          <strong>{context.context_id}</strong>{' '}
          <SweepState context={context} hash={governance.content_hash} />
          <div className="muted">
            {count(context.facts, 'fact')}
            {context.quarantined > 0 && `, ${context.quarantined.toLocaleString()} quarantined`}
          </div>
        </div>
      ),
    },
    {
      title: 'Drift',
      kind: 'wide',
      cell: (context) =>
        context.checked_at ? (
          <DriftSummary drift={context} isStale={context.changed_since_check} />
        ) : (
          <Badge>Not checked</Badge>
        ),
    },
    {
      title: 'Actions',
      cell: ({ context_id }) => (
        <>
          <OperationButton small about={context_id} operation="run_drift_check" input={{ context_id }}>
            Check
          </OperationButton>{' '}
          <Button
            about={context_id}
            small
            busy={preview.isPending && preview.variables.context_id === context_id}
            aria-haspopup="dialog"
            onClick={() => previewSweep(context_id)}
          >
            Preview sweep
          </Button>
        </>
      ),
    },
  ];
  const actions = (
    <>
      <Schedule
        minutes={governance.check_every_minutes}
        onChange={(every_minutes) => schedule.mutate({ every_minutes })}
      />
      <OperationButton look="primary" operation="run_drift_check" input={{}}>
        Check all
      </OperationButton>
    </>
  );
  return (
    <Card title="Contexts" actions={actions} flush>
      <ErrorNotice error={preview.error ?? schedule.error} />
      <Table
        label="Contexts"
        columns={columns}
        rows={governance.contexts}
        keyOf={({ context_id }) => context_id}
        empty={
          <Empty title="No facts yet">
            Each namespace that holds facts is a context, and is listed here.
          </Empty>
        }
      />
      {shown && (
        <DialogHost onClose={() => setShown(undefined)}>
          <SweepDialog preview={shown} onPinned={() => previewSweep(shown.context_id)} />
        </DialogHost>
      )}
    </Card>
  );
}

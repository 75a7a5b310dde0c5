import { count } from '../../../shared/words.ts';
import { type Output, useAction } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { DialogHost, DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';

type Held = Output<'list_quarantined'>['facts'][number];

const PAGE_SIZE = 10;

export function Quarantine({ holdsAny }: { holdsAny: boolean }) {
  // Counting reads every fact, so it runs only on request.
  const preview = useAction('release_fitting_facts');
  const { fitting = 0, still_held = 0 } = preview.data ?? {};
  const columns: Column<Held>[] = [
    {
      title: 'Fact',
      kind: 'wide',
      cell: ({ text, context_id, reason }) => (
        <>
          <code>{text}</code>
          <div className="muted">
            {context_id} · {reason}
          </div>
        </>
      ),
    },
    { title: 'Since', cell: ({ held_at }) => <Time at={held_at} /> },
    {
      title: 'Action',
      cell: ({ context_id, proposition_id, text }) => (
        <OperationButton
          small
          about={text}
          operation="release_quarantined_proposition"
          input={{ context_id, proposition_id }}
        >
          Release
        </OperationButton>
      ),
    },
  ];
  const actions = holdsAny && (
    <Button small busy={preview.isPending} onClick={() => preview.mutate({ preview: true })}>
      Release all that now fit
    </Button>
  );
  return (
    <Card title="Quarantine" actions={actions} flush>
      <ErrorNotice error={preview.error} />
      <DialogHost onClose={preview.reset}>
        {preview.data && fitting === 0 && (
          <DoneDialog title="No quarantined fact fits yet">
            <p>Declare what the reasons name, or release facts one at a time.</p>
          </DoneDialog>
        )}
        {fitting > 0 && (
          <OperationDialog
            title={`Release ${count(fitting, 'fact')}?`}
            does="Release"
            operation="release_fitting_facts"
            input={{}}
          >
            <p>
              Rules, guards and triggers will read what is released, so a trigger may fire and buy.
              {still_held > 0 && ` That leaves ${count(still_held, 'fact')} in quarantine.`}
            </p>
          </OperationDialog>
        )}
      </DialogHost>
      <Paged operation="list_quarantined" input={{ limit: PAGE_SIZE }}>
        {({ facts }) => (
          <Table
            label="Quarantine"
            columns={columns}
            rows={facts}
            keyOf={({ proposition_id }) => proposition_id}
            empty={
              <Empty title="No quarantined facts">
                Those that a sweep quarantines are listed here, with the reason.
              </Empty>
            }
          />
        )}
      </Paged>
    </Card>
  );
}

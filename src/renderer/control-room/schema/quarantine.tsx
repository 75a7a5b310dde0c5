import { type Output, useAction } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { Paged } from '../../ui/pager.tsx';
import { Empty } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';

type Held = Output<'list_quarantined'>['facts'][number];

const PAGE_SIZE = 10;

export function Quarantine() {
  const release = useAction('release_quarantined_proposition');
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
    { title: 'Held', cell: ({ held_at }) => <Time at={held_at} /> },
    {
      title: 'Action',
      cell: ({ context_id, proposition_id, text }) => (
        <Button
          small
          aria-label={`Release ${text}`}
          busy={release.isPending}
          // The next row moves under the pointer, so a double click would release two.
          onClick={({ detail }) => detail < 2 && release.mutate({ context_id, proposition_id })}
        >
          Release
        </Button>
      ),
    },
  ];
  return (
    <Card title="Quarantine" flush>
      <ErrorNotice error={release.error} />
      <Paged operation="list_quarantined" input={{ limit: PAGE_SIZE }}>
        {({ facts }) => (
          <Table
            label="Quarantine"
            columns={columns}
            rows={facts}
            keyOf={({ proposition_id }) => proposition_id}
            empty={
              <Empty title="No held facts">Those that a sweep holds are listed here, with the reason.</Empty>
            }
          />
        )}
      </Paged>
    </Card>
  );
}

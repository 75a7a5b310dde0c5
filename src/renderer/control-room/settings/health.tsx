import { Fragment } from 'react';
import { useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { Explained } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';

const BADGES = {
  ok: <Badge tone="good">OK</Badge>,
  warning: <Badge tone="warning">Warning</Badge>,
  problem: <Badge tone="bad">Problem</Badge>,
};
const ORDER = ['problem', 'warning', 'ok'];

export function Health() {
  // The check calls outside nodes, so it runs only when the page opens and on request.
  const query = useOperation('diagnose', {}, { staleTime: 'static', gcTime: 0 });
  const again = (
    <Button busy={query.isFetching} onClick={() => void query.refetch()}>
      Check again
    </Button>
  );
  return (
    <Card title="Health" actions={again}>
      <Loaded query={query}>
        {({ findings }) => (
          <Facts
            facts={Object.fromEntries(
              findings
                .toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status))
                .map(({ check, status, message }) => [
                  check,
                  <Fragment key={check}>
                    {BADGES[status]} <Explained message={message} />
                  </Fragment>,
                ]),
            )}
          />
        )}
      </Loaded>
      <p className="muted">
        In a terminal, <code>governor doctor</code> also checks every database and replays the journal.
      </p>
    </Card>
  );
}

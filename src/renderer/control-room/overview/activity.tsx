import type { Network } from '../../../shared/networks.ts';
import { writeRoute } from '../../../shared/routes.ts';
import { useOperation } from '../../client/operations.ts';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { purchaseName } from '../purchases/names.ts';
import { type Attempt, OutcomeBadge, reasonFor } from '../purchases/outcome.tsx';

const MOST_SHOWN = 8;

function Line({ attempt }: { attempt: Attempt }) {
  const { amount, attempt_id, agent_id, reason, created_at } = attempt;
  return (
    <li>
      <OutcomeBadge attempt={attempt} />
      <div>
        {amount !== '0' && (
          <>
            <Usdc atomic={amount} /> for{' '}
          </>
        )}
        <a href={`#purchases/${attempt_id}`}>{purchaseName(attempt)}</a>{' '}
        <span className="muted">by {agent_id}</span>
        {reason && <p className="muted">{reasonFor(attempt)}</p>}
      </div>
      <Time at={created_at} />
    </li>
  );
}

export function Activity({ network }: { network: Network }) {
  const query = useOperation('search_purchases', { network, limit: MOST_SHOWN, budget_ms: 40 });
  return (
    <Card
      title="Live activity"
      actions={<a href={`#${writeRoute('purchases', { network })}`}>See all</a>}
      flush
    >
      <Loaded query={query}>
        {({ rows: attempts }) =>
          attempts.length === 0 ? (
            <Empty title="No recent purchases">
              Each payment and refusal on this network appears here as it happens.
            </Empty>
          ) : (
            <ol className="activity divided">
              {attempts.map((attempt) => (
                <Line key={attempt.attempt_id} attempt={attempt} />
              ))}
            </ol>
          )
        }
      </Loaded>
    </Card>
  );
}

import { count } from '../../../shared/words.ts';
import { useOperation, type Output } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Notice } from '../../ui/notice.tsx';

export type Context = Output<'get_governance'>['contexts'][number];
type Drift = Pick<Context, 'drifted_entity_types' | 'drifted_relationship_types'>;

const MOST_NAMED = 3;

const hasDrift = (drift: Drift) =>
  drift.drifted_entity_types.length + drift.drifted_relationship_types.length > 0;

function listed(names: string[]): string {
  const more = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

/** `isStale` means that the facts or the schema have changed since this was found. */
export function DriftSummary({ drift, isStale = false }: { drift: Drift; isStale?: boolean }) {
  const stale = isStale && <Badge>Changed since the check</Badge>;
  if (!hasDrift(drift)) return stale || <Badge tone="good">No drift</Badge>;
  const kinds = { Types: drift.drifted_entity_types, Relationships: drift.drifted_relationship_types };
  return (
    <>
      <Badge tone="warning">Undeclared</Badge> {stale}
      {Object.entries(kinds).map(
        ([kind, names]) =>
          names.length > 0 && (
            <div key={kind} title={names.join(', ')}>
              <span className="muted">{kind}:</span> {listed(names)}
            </div>
          ),
      )}
    </>
  );
}

/** One notice for all the contexts, or none. */
export function driftNotices(drifted: Drift[]) {
  if (drifted.length === 0) return [];
  const names = drifted.flatMap((one) => [...one.drifted_entity_types, ...one.drifted_relationship_types]);
  return [
    <Notice
      key="drift"
      tone="warning"
      title={`Facts have drifted from the schema in ${count(drifted.length, 'context')}`}
      action={<a href="#schema">Review</a>}
    >
      Not declared: {listed([...new Set(names)])}. Rules may be missing these facts.
    </Notice>,
  ];
}

export function useDrifted() {
  return useOperation('get_governance', {}, { throttleMs: 2000 }).data?.contexts.filter(hasDrift) ?? [];
}

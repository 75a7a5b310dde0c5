import { costInWords } from '../../../shared/model-calls.ts';
import { count } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Listing } from './listing.tsx';

export type Search = Output<'get_service_search'>;

const STAGES: Record<Search['status'], { tone: Tone; name: string; isUnderWay?: true }> = {
  IDLE: { tone: 'neutral', name: 'Not searched' },
  PLANNING: { tone: 'neutral', name: 'Planning queries', isUnderWay: true },
  SEARCHING: { tone: 'neutral', name: 'Asking the registry', isUnderWay: true },
  RANKING: { tone: 'neutral', name: 'Judging the listings', isUnderWay: true },
  COMPLETED: { tone: 'good', name: 'Done' },
  NO_MATCH: { tone: 'warning', name: 'No match' },
  FAILED: { tone: 'bad', name: 'Failed' },
  CANCELLED: { tone: 'neutral', name: 'Cancelled' },
};

export function SearchStage({ status }: Pick<Search, 'status'>) {
  const { tone, name, isUnderWay } = STAGES[status];
  return (
    <output>
      {isUnderWay ? <span className="working">{name}</span> : <Badge tone={tone}>{name}</Badge>}
    </output>
  );
}

function Query({ query: { text, status, found } }: { query: Search['queries'][number] }) {
  return (
    <li>
      <q>{text}</q> {status === 'RUNNING' && <span className="muted working">asking</span>}
      {status === 'DONE' && <span className="muted">{found} found</span>}
      {status === 'FAILED' && <span className="field-error">failed</span>}
    </li>
  );
}

function Caveats({ search: { status, candidates, ranked, partial_results, errors } }: { search: Search }) {
  const reasons = errors.map((error) => <p key={error}>{error}</p>);
  if (status === 'FAILED') {
    return (
      <Notice tone="bad" title="The search failed">
        {reasons}
      </Notice>
    );
  }
  return (
    <>
      {status === 'NO_MATCH' && candidates.length === 0 && (
        <Notice title="No listing matched">Try other words.</Notice>
      )}
      {status === 'NO_MATCH' && ranked && (
        <Notice tone="warning" title="None fits both the task and the cap" />
      )}
      {candidates.length > 0 && !ranked && (
        <Notice title="Unranked">
          No model has judged these, so their order means nothing. {!partial_results && reasons}
        </Notice>
      )}
      {partial_results && (
        <Notice tone="warning" title="Partial results">
          There may be sellers that this search did not see. {reasons}
        </Notice>
      )}
    </>
  );
}

/** Shows a search so far: its queries, and then its listings. */
export function Findings({ search }: { search: Search }) {
  const { status, queries, candidates, selected_id, left_out, usage } = search;
  const isOver = !STAGES[status].isUnderWay;
  return (
    <>
      {queries.length > 0 && (
        <ul className="row queries" aria-label="Queries sent to the registry">
          {queries.map((query) => (
            <Query key={query.text} query={query} />
          ))}
        </ul>
      )}
      {isOver && <Caveats search={search} />}
      {candidates.length > 0 && (
        <ol className="listings" aria-label="Listings">
          {candidates.map((candidate) => (
            <Listing key={candidate.id} candidate={candidate} isRecommended={candidate.id === selected_id} />
          ))}
        </ol>
      )}
      {isOver && status !== 'FAILED' && (
        <p className="muted">
          {candidates.length > 0 &&
            'Descriptions and prices come from the sellers, and are not checked. Nothing can be bought until you approve or permit it. '}
          {left_out > 0 &&
            `Left out: ${count(left_out, 'listing')} with another network, currency or scheme, or an unsafe URL. `}
          {usage.total_tokens > 0 &&
            `The search took ${count(usage.total_tokens, 'token')}: ${costInWords(usage)}.`}
        </p>
      )}
    </>
  );
}

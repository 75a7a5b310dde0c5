import { useCallback, useEffect, useEffectEvent, useState, type ReactNode } from 'react';
import type { Input } from '../../client/operations.ts';
import { useSearch, type RowOf, type SearchName } from '../../client/search.ts';
import { useDebounced } from '../../client/debounced.ts';
import { Button } from '../../ui/button.tsx';
import { Time } from '../../ui/figures.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { VirtualTable, type SizedColumn } from '../../ui/virtual-table.tsx';
import type { Filters } from './filters.tsx';

interface ResultsProps<Name extends SearchName> {
  label: string;
  name: Name;
  input: Input<Name>;
  filters: Filters;
  columns: SizedColumn<RowOf<Name>>[];
  lines: 1 | 2;
  /** Shown when there are no rows at all, even without filters. */
  empty: ReactNode;
}

/** More rows are fetched when the end of the list is this close. */
const ROWS_AHEAD = 30;

/** Shows a search's rows, and keeps searching while there is room on screen for more. */
export function Results<Name extends SearchName>({
  name,
  input,
  filters,
  empty,
  ...table
}: ResultsProps<Name>) {
  const [range, setRange] = useState({ start: 0, end: 0, isAtTop: true });
  const onRange = useCallback(
    (start: number, end: number, isAtTop: boolean) => setRange({ start, end, isAtTop }),
    [],
  );
  // Rows must not move from under the pointer or the keyboard's focus.
  const [isPointedAt, setPointedAt] = useState(false);
  const [hasFocus, setHasFocus] = useState(false);
  const [restarts, setRestarts] = useState(0);
  const following = range.isAtTop && !isPointedAt && !hasFocus;

  const { query, older } = useSearch(name, input, { ...range, following });
  const { rows = [], next = null } = query.data ?? {};

  const wantsMore = !query.isPlaceholderData && !older.isError && range.end + ROWS_AHEAD > rows.length;
  const { mutate: fetchOlder } = older;
  const search = JSON.stringify(input);
  useEffect(() => {
    if (wantsMore && next !== null) fetchOlder(next);
  }, [wantsMore, next, search, fetchOlder]);

  // Rows that come into view may have changed since they were found.
  const restingAt = useDebounced(range.start);
  const refresh = useEffectEvent(() => query.isSuccess && void query.refetch({ cancelRefetch: false }));
  useEffect(() => void refresh(), [restingAt, following]);

  const showNewer = () => {
    setRestarts(restarts + 1);
    setHasFocus(false);
  };
  return (
    <Loaded query={query}>
      {({ searched_back_to, hasNewer }) => (
        <section
          className="card results replaceable"
          aria-label={table.label}
          aria-busy={query.isPlaceholderData}
        >
          <div
            onPointerMove={() => setPointedAt(true)}
            onPointerLeave={() => setPointedAt(false)}
            onFocus={() => setHasFocus(true)}
            onBlur={() => setHasFocus(false)}
          >
            <VirtualTable
              key={`${restarts} ${search}`}
              {...table}
              rows={rows}
              keyOf={({ seq }) => seq}
              isComplete={next === null}
              onRange={onRange}
            >
              {rows.length === 0 && next === null && (filters.isFiltered ? <NoMatch /> : empty)}
              <ErrorNotice
                title="The search stopped"
                error={older.error}
                action={<Button onClick={older.reset}>Go on</Button>}
              />
            </VirtualTable>
          </div>
          <div className="row results-foot">
            <p className="muted">
              <output aria-live={filters.isFiltered ? 'polite' : 'off'}>
                {next === null
                  ? `${rows.length.toLocaleString()} in all`
                  : `${rows.length.toLocaleString()} so far`}
              </output>
              {next !== null && searched_back_to && (
                <>
                  , back to <Time at={searched_back_to} />.{' '}
                  {wantsMore ? 'Searching further…' : 'Scroll for more.'}
                </>
              )}
            </p>
            {hasNewer && (
              <Button small onClick={showNewer}>
                Show newer
              </Button>
            )}
            {filters.isFiltered && (
              <Button small onClick={filters.clear}>
                Clear filters
              </Button>
            )}
          </div>
        </section>
      )}
    </Loaded>
  );
}

function NoMatch() {
  return <Empty title="Nothing matches">The whole history was searched. Try fewer words or filters.</Empty>;
}

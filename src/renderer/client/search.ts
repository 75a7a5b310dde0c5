import { keepPreviousData, useMutation, useQuery, useQueryClient } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { withFresh, withNewer, withOlder, type Found, type Listing } from './listing.ts';
import { operationQuery, type Input, type Output } from './operations.ts';

export type SearchName = 'search_purchases' | 'search_sessions' | 'search_events';
export type RowOf<Name extends SearchName> = Output<Name>['rows'][number];

/** The visible rows of a list. New rows are added at the top only while it is `following`. */
export interface View {
  start: number;
  end: number;
  following: boolean;
}

/** Each step is short, so that the first rows show at once and a long search shows its progress. */
const STEP = { limit: 100, budget_ms: 40 };
/** A purchase may come to match a filter a little after it was opened, as when it is paid. */
const LOOK_BACK = 4096;

/** A live list of any length. A change reloads only the newest rows and those on screen, and never repeats the search. */
export function useSearch<Name extends SearchName>(name: Name, filter: Input<Name>, view: View) {
  type Row = RowOf<Name>;
  const client = useQueryClient();
  const queryKey = ['search', name, filter];
  const ask = (input: object) => operationQuery<SearchName>(name, input).queryFn() as Promise<Found<Row>>;
  const listed = () => client.getQueryData<Listing<Row>>(queryKey);
  const latestView = useRef(view);
  useEffect(() => void (latestView.current = view));

  const query = useQuery({
    queryKey,
    gcTime: 0,
    placeholderData: keepPreviousData,
    async queryFn(): Promise<Listing<Row>> {
      const before = listed();
      if (!before) return ask({ ...filter, ...STEP });
      const after = Math.max(before.head - LOOK_BACK, 0);
      const { start, end } = latestView.current;
      const [newer, fresh] = await Promise.all([
        ask({ ...filter, ...STEP, after }),
        ask({ only: before.rows.slice(start, end).map(({ seq }) => seq) }),
      ]);
      return withNewer(withFresh(listed() ?? before, fresh.rows), newer, after, latestView.current.following);
    },
  });

  const older = useMutation({
    // This changes nothing, so other queries need not be refetched after it.
    meta: { isRead: true },
    async mutationFn(before: number) {
      const page = await ask({ ...filter, ...STEP, before });
      client.setQueryData<Listing<Row>>(queryKey, (list) =>
        list?.next === before ? withOlder(list, page) : list,
      );
    },
  });
  return { query, older };
}

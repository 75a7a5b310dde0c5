import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { type Input, type OperationName, type Output, useOperation } from '../client/operations.ts';
import { Button } from './button.tsx';
import { Loaded } from './states.tsx';

interface PagerProps<Cursor> {
  /** The cursor of each page that the user has turned to. */
  cursors: Cursor[];
  setCursors: (cursors: Cursor[]) => void;
  next: Cursor | null;
  words?: [back: string, forward: string];
}

export function Pager<Cursor>({ cursors, setCursors, next, words = ['Newer', 'Older'] }: PagerProps<Cursor>) {
  if (cursors.length === 0 && next === null) return null;
  return (
    <div className="row end">
      <span className="muted">Page {cursors.length + 1}</span>
      <Button small disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
        {words[0]}
      </Button>
      <Button small disabled={next === null} onClick={() => next !== null && setCursors([...cursors, next])}>
        {words[1]}
      </Button>
    </div>
  );
}

type PagedName = {
  [Name in OperationName]: Output<Name> extends { next: unknown } ? Name : never;
}[OperationName];

/** Reads the page of a list that the user has turned to. Returns its query, and the buttons that turn it. */
export function usePage<Name extends PagedName>(operation: Name, input: Input<Name>, throttleMs = 0) {
  const [cursors, setCursors] = useState<number[]>([]);
  const before = cursors.at(-1);
  const query = useOperation(operation, { ...input, before }, { keepPrevious: true, throttleMs });
  const { next = null } = (query.data ?? {}) as { next?: number | null };
  const pager = <Pager cursors={cursors} setCursors={setCursors} next={next} />;
  return { query, pager, isLatest: cursors.length === 0, showLatest: () => setCursors([]) };
}

interface PagedProps<Name extends PagedName> {
  operation: Name;
  input: Input<Name>;
  children: (page: Output<Name>, query: UseQueryResult) => ReactNode;
}

/** One page of a list, with its buttons beneath. A new input starts again from the first page. */
export function Paged<Name extends PagedName>(props: PagedProps<Name>) {
  return <PageOfList key={JSON.stringify(props.input)} {...props} />;
}

function PageOfList<Name extends PagedName>({ operation, input, children }: PagedProps<Name>) {
  const { query, pager } = usePage(operation, input);
  return (
    <Loaded query={query}>
      {(page) => (
        <>
          {children(page, query)}
          {pager}
        </>
      )}
    </Loaded>
  );
}

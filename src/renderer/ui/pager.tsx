import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { type Input, type OperationName, type Output, useOperation } from '../client/operations.ts';
import { Button } from './button.tsx';
import { Loaded } from './states.tsx';

/** Tracks the page of a list that runs newest first. Pass `before` to the operation, and the whole to `<Pager>`. */
export function usePaging() {
  const [trail, setTrail] = useState<number[]>([]);
  return { before: trail.at(-1), trail, setTrail };
}

export function Pager({ paging, next }: { paging: ReturnType<typeof usePaging>; next: number | null }) {
  const { trail, setTrail } = paging;
  if (trail.length === 0 && next === null) return null;
  return (
    <div className="row end">
      <span className="muted">Page {trail.length + 1}</span>
      <Button small disabled={trail.length === 0} onClick={() => setTrail(trail.slice(0, -1))}>
        Newer
      </Button>
      <Button small disabled={next === null} onClick={() => next !== null && setTrail([...trail, next])}>
        Older
      </Button>
    </div>
  );
}

type PagedName = {
  [Name in OperationName]: Output<Name> extends { next: unknown } ? Name : never;
}[OperationName];

/** Reads the page of a list that the user has turned to. Returns its query, and the buttons that turn it. */
export function usePage<Name extends PagedName>(operation: Name, input: Input<Name>, restMs = 0) {
  const paging = usePaging();
  const query = useOperation(operation, { ...input, before: paging.before }, { keepPrevious: true, restMs });
  const { next = null } = (query.data ?? {}) as { next?: number | null };
  const pager = <Pager paging={paging} next={next} />;
  return { query, pager, isLatest: paging.before === undefined, showLatest: () => paging.setTrail([]) };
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

import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { type Input, type OperationName, type Output, useOperation } from '../client/operations.ts';
import { Button } from './button.tsx';
import { Loaded } from './states.tsx';

interface PagerProps {
  /** The `before` of each page that the user has turned to. */
  trail: number[];
  setTrail: (trail: number[]) => void;
  next: number | null;
}

function Pager({ trail, setTrail, next }: PagerProps) {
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
export function usePage<Name extends PagedName>(operation: Name, input: Input<Name>, throttleMs = 0) {
  const [trail, setTrail] = useState<number[]>([]);
  const query = useOperation(
    operation,
    { ...input, before: trail.at(-1) },
    { keepPrevious: true, throttleMs },
  );
  const { next = null } = (query.data ?? {}) as { next?: number | null };
  const pager = <Pager trail={trail} setTrail={setTrail} next={next} />;
  return { query, pager, isLatest: trail.length === 0, showLatest: () => setTrail([]) };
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

import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Button } from './button.tsx';
import { Page } from './layout.tsx';
import { ErrorNotice } from './notice.tsx';

export function Loading() {
  return <output className="loading">Loading</output>;
}

export function LoadingPage({ title }: { title: string }) {
  return (
    <Page title={title}>
      <Loading />
    </Page>
  );
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}

/** Shows a query's data, or that it is loading, or why it failed. Figures that could not be refreshed are not shown. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>) {
  if (query.isPending) return <Loading />;
  if (!query.isError) return children(query.data);
  const retry = (
    <Button small busy={query.isFetching} onClick={() => void query.refetch()}>
      Try again
    </Button>
  );
  return <ErrorNotice title="This could not be loaded" error={query.error} action={retry} />;
}

/** For a page whose heading comes from its data. Until the data arrives, the heading is `title`. */
export function LoadedPage<Data>({ title, ...loaded }: LoadedProps<Data> & { title: string }) {
  if (loaded.query.isSuccess) return loaded.children(loaded.query.data);
  return (
    <Page title={title}>
      <Loaded {...loaded} />
    </Page>
  );
}

/** Says what will appear here, and how to make it. */
export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

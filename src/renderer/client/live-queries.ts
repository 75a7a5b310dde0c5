import { QueryClient, type Query } from '@tanstack/react-query';

/** The cache never polls. It refetches what is on screen when the main process reports a change. */
export function liveQueryClient(onChange: (listener: () => void) => void): QueryClient {
  const client = new QueryClient({
    defaultOptions: {
      // IPC works even when the machine is offline.
      queries: { networkMode: 'always', retry: false, refetchOnReconnect: false },
      // No mutation is kept once its component has gone: a reply may hold a token.
      mutations: { networkMode: 'always', gcTime: 0 },
    },
  });
  const cache = client.getQueryCache();
  const throttled = new Set<string>();
  function refetch({
    queryKey,
    queryHash,
    meta,
    state,
  }: Pick<Query, 'queryKey' | 'queryHash' | 'meta' | 'state'>) {
    if (throttled.has(queryHash)) return;
    const again = () => {
      throttled.delete(queryHash);
      void client.invalidateQueries({ queryKey, exact: true });
    };
    const throttleMs = Number(meta?.throttleMs ?? 0);
    if (Math.abs(Date.now() - state.dataUpdatedAt) >= throttleMs) return again();
    throttled.add(queryHash);
    setTimeout(again, throttleMs);
  }

  // A slow query would never finish if each change restarted it, so it is refetched once it has finished.
  const changedWhileFetching = new Set<string>();
  function refetchAll() {
    for (const query of cache.getAll()) {
      if (query.state.fetchStatus === 'fetching') changedWhileFetching.add(query.queryHash);
      else refetch(query);
    }
  }
  onChange(refetchAll);
  // The core does not announce all that an action changes, such as the keychain's state.
  client.getMutationCache().config.onSettled = (_data, _error, _input, _result, { meta }) => {
    if (!meta?.isRead) refetchAll();
  };
  cache.subscribe(({ query }) => {
    if (query.state.fetchStatus === 'idle' && changedWhileFetching.delete(query.queryHash)) {
      refetch(query as Query);
    }
  });
  return client;
}

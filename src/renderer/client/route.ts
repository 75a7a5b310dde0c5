import { useSyncExternalStore } from 'react';

interface Route {
  page: string;
  /** One thing on the page, or one of its tabs. Names and ids are safe in a URL as they are. */
  item: string | undefined;
  /** A list's filters. */
  query: Record<string, string>;
}

function onRouteChange(listener: () => void) {
  window.addEventListener('hashchange', listener);
  return () => window.removeEventListener('hashchange', listener);
}

/** The window's current page. shared/routes.ts has the format. */
export function useRoute(): Route {
  const hash = useSyncExternalStore(onRouteChange, () => window.location.hash);
  const [path = '', search] = hash.slice(1).split('?');
  const [page = '', item] = path.split('/');
  return { page, item, query: Object.fromEntries(new URLSearchParams(search)) };
}

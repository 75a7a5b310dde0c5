import { createStore } from './store.ts';
import { leavePage } from './unsaved.ts';

interface Route {
  page: string;
  /** One thing on the page, or one of its tabs. Names and ids are safe in a URL as they are. */
  item: string | undefined;
  /** A list's filters. */
  query: Record<string, string>;
}

/** The hash whose page is on screen. It lags behind the real one while the user is asked about unsaved work. */
const shown = createStore(window.location.hash);
const pathOf = (hash: string) => hash.split('?')[0];

// Links, shortcuts, Back, menus and notifications all arrive here.
window.addEventListener('hashchange', () => {
  const follow = () => shown.set(window.location.hash);
  if (pathOf(window.location.hash) === pathOf(shown.get())) follow();
  else leavePage(follow, () => window.history.replaceState(null, '', shown.get() || '#'));
});

/** Goes to a route at once, with no question about unsaved work. */
export function goTo(route: string): void {
  window.location.assign(`#${route}`);
  shown.set(window.location.hash);
}

/** The window's current page. shared/routes.ts has the format. */
export function useRoute(): Route {
  const hash = shown.useValue();
  const [path = '', search] = hash.slice(1).split('?');
  const [page = '', item] = path.split('/');
  return { page, item, query: Object.fromEntries(new URLSearchParams(search)) };
}

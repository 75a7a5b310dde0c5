export interface PageLink {
  /** The first part of its route. These are in users' links, so they outlast a change of title. */
  path: string;
  title: string;
  /** Pressing G and then this goes to the page. */
  key: string;
}

export interface Place {
  title: string;
  /** The sidebar opens the first. Where there are more, they are the place's tabs. */
  pages: readonly [PageLink, ...PageLink[]];
}

/** In the sidebar's order. The window opens on the first. */
export const PLACES = [
  { title: 'Overview', pages: [{ path: 'overview', title: 'Overview', key: 'o' }] },
  { title: 'Needs you', pages: [{ path: 'inbox', title: 'Needs you', key: 'n' }] },
  {
    title: 'Activity',
    pages: [
      { path: 'purchases', title: 'Purchases', key: 'p' },
      { path: 'sessions', title: 'Sessions', key: 's' },
      { path: 'journal', title: 'Journal', key: 'j' },
      { path: 'statement', title: 'Statements', key: 'b' },
    ],
  },
  {
    title: 'Agents',
    pages: [
      { path: 'agents', title: 'Agents and budgets', key: 'a' },
      { path: 'policy', title: 'Policy', key: 'l' },
      { path: 'rules', title: 'Rules', key: 'r' },
    ],
  },
  {
    title: 'Buying',
    pages: [
      { path: 'services', title: 'Sellers and permits', key: 'v' },
      { path: 'models', title: 'Models', key: 'd' },
      { path: 'gateway', title: 'MCP servers', key: 'm' },
    ],
  },
  { title: 'Wallets', pages: [{ path: 'wallet', title: 'Wallets', key: 'w' }] },
  {
    title: 'Automation',
    pages: [
      { path: 'run', title: 'Run a task', key: 't' },
      { path: 'workflows', title: 'Workflows', key: 'f' },
      { path: 'automation', title: 'Loop and schedules', key: 'u' },
      { path: 'schema', title: 'Schema', key: 'c' },
    ],
  },
  {
    title: 'Settings',
    pages: [
      { path: 'settings', title: 'General', key: ',' },
      { path: 'evidence', title: 'Audit and backups', key: 'e' },
    ],
  },
] as const satisfies Place[];

export const PAGES = PLACES.flatMap((place) => place.pages.map((page) => ({ ...page, place })));

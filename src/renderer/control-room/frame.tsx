import { lazy, Suspense, type ComponentType } from 'react';
import { useRoute } from '../client/route.ts';
import { ErrorBoundary } from '../ui/error-boundary.tsx';
import { JobProgress } from '../ui/job-progress.tsx';
import { LoadingPage } from '../ui/states.tsx';
import { PassphrasePrompt } from './authority/passphrase-dialogs.tsx';
import { StatusBar } from './authority/status-bar.tsx';
import { OverviewPage } from './overview/page.tsx';
import { Shortcuts } from './shortcuts.tsx';
import { Sidebar, type PageLink } from './sidebar.tsx';

/** Loads a page's code when it is first opened, which keeps start-up fast. */
function lazyPage<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, ComponentType>>,
  name: Name,
) {
  return lazy<ComponentType>(async () => ({ default: (await load())[name] }));
}

/** The pages, in the sidebar's order. The window opens on the first. Pressing G and then `key` goes to a page. */
// prettier-ignore
const PAGES = [
  { path: 'overview', title: 'Overview', key: 'o', Content: OverviewPage },
  { path: 'inbox', title: 'Needs you', key: 'n', Content: lazyPage(() => import('./inbox/page.tsx'), 'InboxPage') },

  { group: 'History', path: 'purchases', title: 'Purchases', key: 'p', Content: lazyPage(() => import('./purchases/page.tsx'), 'PurchasesPage') },
  { group: 'History', path: 'sessions', title: 'Sessions', key: 's', Content: lazyPage(() => import('./sessions/page.tsx'), 'SessionsPage') },
  { group: 'History', path: 'journal', title: 'Journal', key: 'j', Content: lazyPage(() => import('./history/journal-page.tsx'), 'JournalPage') },
  { group: 'History', path: 'statement', title: 'Statement', key: 'b', Content: lazyPage(() => import('./evidence/statement.tsx'), 'StatementPage') },
  { group: 'History', path: 'evidence', title: 'Evidence', key: 'e', Content: lazyPage(() => import('./evidence/page.tsx'), 'EvidencePage') },

  { group: 'Work', path: 'agents', title: 'Agents', key: 'a', Content: lazyPage(() => import('./agents/page.tsx'), 'AgentsPage') },
  { group: 'Work', path: 'run', title: 'Run a task', key: 't', Content: lazyPage(() => import('./runs/page.tsx'), 'RunPage') },
  { group: 'Work', path: 'workflows', title: 'Workflows', key: 'f', Content: lazyPage(() => import('./workflows/page.tsx'), 'WorkflowsPage') },
  { group: 'Work', path: 'automation', title: 'Automation', key: 'u', Content: lazyPage(() => import('./automation/page.tsx'), 'AutomationPage') },

  { group: 'Limits', path: 'policy', title: 'Policy', key: 'l', Content: lazyPage(() => import('./policy/page.tsx'), 'PolicyPage') },
  { group: 'Limits', path: 'rules', title: 'Rules', key: 'r', Content: lazyPage(() => import('./rules/page.tsx'), 'RulesPage') },
  { group: 'Limits', path: 'schema', title: 'Schema', key: 'c', Content: lazyPage(() => import('./schema/page.tsx'), 'SchemaPage') },

  { group: 'Set-up', path: 'wallet', title: 'Wallet', key: 'w', Content: lazyPage(() => import('./wallet/page.tsx'), 'WalletPage') },
  { group: 'Set-up', path: 'services', title: 'Services', key: 'v', Content: lazyPage(() => import('./services/page.tsx'), 'ServicesPage') },
  { group: 'Set-up', path: 'models', title: 'Models', key: 'd', Content: lazyPage(() => import('./models/page.tsx'), 'ModelsPage') },
  { group: 'Set-up', path: 'gateway', title: 'MCP servers', key: 'm', Content: lazyPage(() => import('./gateway/page.tsx'), 'GatewayPage') },
  { group: 'Set-up', path: 'settings', title: 'Settings', key: ',', Content: lazyPage(() => import('./settings/page.tsx'), 'SettingsPage') },
] as const satisfies (PageLink & { Content: ComponentType })[];

/** A new page takes the focus, so that Tab and Page Down go on from its top and not from the sidebar. */
const takeFocus = (main: HTMLElement | null) => main?.focus();

export function Frame() {
  const route = useRoute();
  const current = PAGES.find(({ path }) => path === route.page) ?? PAGES[0];
  return (
    <div className="frame">
      <Sidebar pages={PAGES} current={current} />
      <StatusBar>
        <Shortcuts pages={PAGES} />
      </StatusBar>
      {/* The key makes each page start at its top, with no state left over. */}
      <main key={`${current.path}/${route.item}`} ref={takeFocus} tabIndex={-1}>
        <ErrorBoundary title={current.title}>
          <Suspense fallback={<LoadingPage title={current.title} />}>
            <current.Content />
          </Suspense>
        </ErrorBoundary>
      </main>
      <JobProgress source="get_progress" />
      <PassphrasePrompt />
    </div>
  );
}

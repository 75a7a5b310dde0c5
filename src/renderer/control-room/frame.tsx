import { lazy, Suspense, type ComponentType } from 'react';
import { useRoute } from '../client/route.ts';
import { ErrorBoundary } from '../ui/error-boundary.tsx';
import { JobProgress } from '../ui/job-progress.tsx';
import { LoadingPage } from '../ui/states.tsx';
import { PassphrasePrompt } from './authority/passphrase-dialogs.tsx';
import { StatusBar } from './authority/status-bar.tsx';
import { OverviewPage } from './overview/page.tsx';
import { PAGES, PLACES } from './places.ts';
import { Shortcuts } from './shortcuts.tsx';
import { Sidebar, Tabs } from './sidebar.tsx';

/** Loads a page's code when it is first opened, which keeps start-up fast. */
function lazyPage<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, ComponentType>>,
  name: Name,
) {
  return lazy<ComponentType>(async () => ({ default: (await load())[name] }));
}

const CONTENTS: Record<(typeof PAGES)[number]['path'], ComponentType> = {
  overview: OverviewPage,
  inbox: lazyPage(() => import('./inbox/page.tsx'), 'InboxPage'),
  purchases: lazyPage(() => import('./purchases/page.tsx'), 'PurchasesPage'),
  sessions: lazyPage(() => import('./sessions/page.tsx'), 'SessionsPage'),
  journal: lazyPage(() => import('./history/journal-page.tsx'), 'JournalPage'),
  statement: lazyPage(() => import('./history/statement-page.tsx'), 'StatementPage'),
  evidence: lazyPage(() => import('./evidence/page.tsx'), 'EvidencePage'),
  agents: lazyPage(() => import('./agents/page.tsx'), 'AgentsPage'),
  run: lazyPage(() => import('./runs/page.tsx'), 'RunPage'),
  workflows: lazyPage(() => import('./workflows/page.tsx'), 'WorkflowsPage'),
  automation: lazyPage(() => import('./automation/page.tsx'), 'AutomationPage'),
  policy: lazyPage(() => import('./policy/page.tsx'), 'PolicyPage'),
  rules: lazyPage(() => import('./rules/page.tsx'), 'RulesPage'),
  schema: lazyPage(() => import('./schema/page.tsx'), 'SchemaPage'),
  wallet: lazyPage(() => import('./wallet/page.tsx'), 'WalletPage'),
  services: lazyPage(() => import('./services/page.tsx'), 'ServicesPage'),
  models: lazyPage(() => import('./models/page.tsx'), 'ModelsPage'),
  gateway: lazyPage(() => import('./gateway/page.tsx'), 'GatewayPage'),
  settings: lazyPage(() => import('./settings/page.tsx'), 'SettingsPage'),
};

/** A new page takes the focus, so that Tab and Page Down go on from its top and not from the sidebar. */
const takeFocus = (main: HTMLElement | null) => main?.focus();

export function Frame() {
  const route = useRoute();
  const current = PAGES.find(({ path }) => path === route.page) ?? {
    ...PLACES[0].pages[0],
    place: PLACES[0],
  };
  const Content = CONTENTS[current.path];
  return (
    <div className="frame">
      <Sidebar current={current.place} />
      <StatusBar>
        <Shortcuts />
      </StatusBar>
      <Tabs place={current.place} current={current.path} />
      {/* The key makes each page start at its top, with no state left over. */}
      <main key={`${current.path}/${route.item}`} ref={takeFocus} tabIndex={-1}>
        <ErrorBoundary title={current.title}>
          <Suspense fallback={<LoadingPage title={current.title} />}>
            <Content />
          </Suspense>
        </ErrorBoundary>
      </main>
      <JobProgress source="get_progress" />
      <PassphrasePrompt />
    </div>
  );
}

import { Page } from '../../ui/layout.tsx';
import { IsolationCard } from './isolation.tsx';
import { DatabaseCard } from './database.tsx';
import { Health } from './health.tsx';
import { Logs } from './logs.tsx';
import { Notifications } from './notifications.tsx';
import { ServerCard } from './server.tsx';
import { StartUp } from './start-up.tsx';
import { StorageCard } from './storage.tsx';
import { Webhooks } from './webhooks.tsx';

export function SettingsPage() {
  return (
    <Page title="Settings" summary="Alerts, storage and how Governor runs. Caps are under Agents.">
      <IsolationCard />
      <Notifications />
      <Webhooks />
      <StartUp />
      <StorageCard />
      <DatabaseCard />
      <ServerCard />
      <Health />
      <Logs />
    </Page>
  );
}

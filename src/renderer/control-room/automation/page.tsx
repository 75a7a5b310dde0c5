import { TabbedPage } from '../tabbed-page.tsx';
import { Loop } from './loop.tsx';
import { Schedules } from './schedules.tsx';

const TABS = [
  {
    name: 'Loop',
    summary: 'Triggers watch your facts at no cost, and call a tool or a model only when a rule matches.',
    Content: Loop,
  },
  {
    name: 'Schedules',
    summary:
      "Tasks run under their agent's caps and your guards, while Governor is running, even with its window closed.",
    Content: Schedules,
  },
] as const;

export function AutomationPage() {
  return <TabbedPage title="Loop and schedules" tabs={TABS} />;
}

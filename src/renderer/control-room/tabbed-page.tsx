import { type ComponentType, useState } from 'react';
import { useRoute } from '../client/route.ts';
import { leavePage } from '../client/unsaved.ts';
import { Choice } from '../ui/choice.tsx';
import { Page } from '../ui/layout.tsx';

interface Tab {
  name: string;
  summary: string;
  Content: ComponentType;
}

/** A link opens a tab by its name in lower case: `#rules/facts`. */
export function TabbedPage({ title, tabs }: { title: string; tabs: readonly [Tab, ...Tab[]] }) {
  const { item } = useRoute();
  const [chosen, setChosen] = useState(item);
  const { name, summary, Content } = tabs.find((tab) => tab.name.toLowerCase() === chosen) ?? tabs[0];
  const choice = (
    <Choice
      label={`Part of ${title}`}
      options={tabs.map((tab) => tab.name)}
      value={name}
      onChange={(next) => leavePage(() => setChosen(next.toLowerCase()))}
    />
  );
  return (
    <Page title={title} summary={summary} actions={choice}>
      <Content />
    </Page>
  );
}

import type { ReactNode } from 'react';
import { Badge } from '../../ui/badge.tsx';
import { Setting } from '../../ui/layout.tsx';

const STATES = {
  done: { tone: 'good', name: 'Done' },
  needed: { tone: 'bad', name: 'Needed' },
  advised: { tone: 'warning', name: 'Advised' },
  unknown: { tone: 'neutral', name: 'Unknown' },
  optional: { tone: 'neutral', name: 'Optional' },
  next: { tone: 'neutral', name: 'To do' },
} as const;

export interface CheckProps {
  state: keyof typeof STATES;
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}

/** One line of a checklist. */
export function Check({ state, title, actions, children }: CheckProps) {
  return (
    <Setting actions={actions}>
      <div className="check">
        <Badge tone={STATES[state].tone}>{STATES[state].name}</Badge>
        <div>
          <strong>{title}</strong>
          <div className="muted stack">{children}</div>
        </div>
      </div>
    </Setting>
  );
}

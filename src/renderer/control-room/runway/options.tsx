import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { LIMIT_NAMES } from '../../../shared/reply.ts';
import { count } from '../../../shared/words.ts';
import { useAction } from '../../client/operations.ts';
import { ActionDialog, DialogButton, useCloseDialog } from '../../ui/dialog.tsx';
import { Checkboxes } from '../../ui/fields.tsx';
import { Setting } from '../../ui/layout.tsx';
import { rememberNetwork } from '../networks.tsx';
import type { Session } from '../runs/session.ts';
import { ChangeCap } from './change-cap.tsx';
import { LimitCure } from './limit-cure.tsx';
import type { RunwayChart } from './words.ts';

const DIRECTIONS = {
  route_tasks_local: {
    title: 'Use free excerpts',
    does: 'Send to the free route',
    means: 'The agent is told to make a free excerpt of each, in place of buying. An excerpt may be worse.',
  },
  drop_tasks: {
    title: 'Drop tasks',
    does: 'Drop them',
    means: 'They leave the plan and the forecast, and the agent is told to skip them.',
  },
};

interface DirectProps {
  operation: keyof typeof DIRECTIONS;
  sessionId: string;
  tasks: RunwayChart['task_list'];
  suggested: string[];
}

function DirectTasks({ operation, sessionId, tasks, suggested }: DirectProps) {
  const { title, does, means } = DIRECTIONS[operation];
  const direct = useAction(operation, useCloseDialog());
  const [chosen, setChosen] = useState(suggested);
  const texts = new Map(tasks.map(({ id, text }) => [id, text]));
  const nameOf = (id: string) => (
    <>
      <span className="clipped">{id}</span> <span className="one-line muted">{texts.get(id)}</span>
    </>
  );
  const nothingChosen = chosen.length === 0 ? new Error('Tick at least one task.') : null;
  return (
    <ActionDialog
      readFirst
      title={title}
      does={does}
      action={{ isPending: direct.isPending, error: nothingChosen ?? direct.error }}
      onSubmit={() => nothingChosen ?? direct.mutate({ session_id: sessionId, task_ids: chosen })}
    >
      <p>{means} This cannot be undone.</p>
      <fieldset className="scroller task-picks" aria-label="Pending tasks">
        <Checkboxes options={[...texts.keys()]} nameOf={nameOf} value={chosen} onChange={setChosen} />
      </fieldset>
    </ActionDialog>
  );
}

/** What the operator can do about a warning. Each dialog starts from what the forecast suggests. */
export function Options({ session, chart }: { session: Session; chart: RunwayChart }) {
  const { forecast, task_list } = chart;
  const sessionId = session.session_id;
  const pending = task_list.filter(({ id }) => forecast.pendingTaskIds.includes(id));
  const toPay = pending.filter(({ status, route }) => status === 'PENDING' && route !== 'local');
  const beyondBudget = forecast.options.find((option) => option.id === 'reduce-scope')?.taskIds;

  const direct = (operation: DirectProps['operation'], tasks: DirectProps['tasks'], suggested: string[]) => (
    <DialogButton small dialog={<DirectTasks {...{ operation, sessionId, tasks, suggested }} />}>
      {DIRECTIONS[operation].title}
    </DialogButton>
  );

  return forecast.options.map((option) => {
    switch (option.id) {
      case 'route-local': {
        const allowed = option.taskIds;
        const wanted = allowed.length > 0 ? allowed : (beyondBudget ?? forecast.pendingTaskIds);
        const suggested = toPay.map(({ id }) => id).filter((id) => wanted.includes(id));
        const button = toPay.length > 0 && direct('route_tasks_local', toPay, suggested);
        return (
          <Setting key={option.id} actions={button}>
            {allowed.length > 0
              ? `Do ${count(allowed.length, 'task')} for free, to save ${formatUsdc(option.savings)} USDC.`
              : 'Let the agent make a free excerpt instead of buying.'}
          </Setting>
        );
      }
      case 'reduce-scope':
        return (
          <Setting key={option.id} actions={direct('drop_tasks', pending, option.taskIds)}>
            Leave out {count(option.dropCount, 'task')}, to save {formatUsdc(option.savings)} USDC.
          </Setting>
        );
      case 'raise-cap': {
        if (session.budget.limited_by !== 'session_cap') {
          return (
            <Setting key={option.id} actions={<LimitCure session={session} />}>
              Add {formatUsdc(option.needed)} USDC to the {LIMIT_NAMES[session.budget.limited_by]}.
            </Setting>
          );
        }
        const enough = (BigInt(session.budget.session_cap) + BigInt(option.needed)).toString();
        const button = (
          <DialogButton small dialog={<ChangeCap session={session} suggested={enough} />}>
            Raise the cap
          </DialogButton>
        );
        return (
          <Setting key={option.id} actions={button}>
            Add {formatUsdc(option.needed)} USDC, for a cap of {formatUsdc(enough)}.
          </Setting>
        );
      }
      case 'compare-quotes':
        return (
          <p key={option.id} className="setting last-option">
            <a href="#services" onClick={() => rememberNetwork(session.network)}>
              Look for a cheaper seller
            </a>
          </p>
        );
      // This lists the tasks that "reduce-scope" keeps, so it needs no line of its own.
      case 'prioritized-subset':
        return null;
    }
  });
}
